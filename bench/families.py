#!/usr/bin/env python3
"""Check tiny models of each family against onnxruntime, over a prompt and the tokens after it."""

from __future__ import annotations

import argparse
import subprocess
import sys
from itertools import product
from pathlib import Path

import numpy as np
import onnx
from decoders import Oracle, started
from engines import relative_error
from language_models import FAMILIES, build, export
from model_set import default_folder

PROMPT, FURTHER = 21, 20
LIMITS = {"fp32": 1e-5, "fp16": 5e-3, "int4": 1e-5, "int8": 1e-5}
# An activation that lies between two bytes may go to either, and later layers magnify that.
ROUNDING_LIMIT = 5e-2


def without_rounding(path: Path) -> Path:
    model = onnx.load(path, load_external_data=False)
    for node in model.graph.node:
        for attribute in node.attribute:
            if attribute.name == "accuracy_level":
                attribute.i = 0
    onnx.save(model, path.with_name("unrounded.onnx"))
    return path.with_name("unrounded.onnx")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--programs", type=Path, default=Path("build/dev/bin"))
    parser.add_argument("--models", type=Path, default=default_folder())
    args = parser.parse_args()

    files = []
    for name, family in FAMILIES.items():
        for precision in family.precisions:
            path = build(name, precision, args.models)
            if precision.startswith("int"):
                files.append((f"{name} {precision}, rounding", path, ROUNDING_LIMIT))
                path = without_rounding(path)
            files.append((f"{name} {precision}", path, LIMITS[precision]))
    for name, attention, dynamo in product(["llama", "mistral"], ["eager", "sdpa"], [True, False]):
        path = export(name, attention, dynamo, args.models)
        files.append((path.stem, path, LIMITS["fp32"]))

    tokens = np.random.default_rng(0).integers(3, 256, PROMPT + FURTHER)
    passed = True
    print("| Model | Relative L2 error | Attention fused, with its mask |\n|---|--:|---|")
    for name, path, limit in files:
        with started([args.programs / "bench_generation", "all", path], 2, tokens) as tenon:
            found = tenon.all_logits(PROMPT, FURTHER)
        with started([args.programs / "bench_generation", "last", path], 2, tokens) as tenon:
            tenon.ask(PROMPT, 0)
            last = tenon.last_logits()
        expected = Oracle(path, 32, 16).all_logits(tokens, PROMPT)
        error = relative_error([found, last], [expected, expected[PROMPT - 1]])
        report = subprocess.check_output([args.programs / "tenon", "inspect", path], text=True)
        nodes = "\n".join(line for line in report.splitlines() if "shape only" not in line)
        is_fused = "CachedAttention" in nodes or "GroupedAttention" in nodes
        is_fused = is_fused and not any(f" {name} " in nodes for name in ("LessOrEqual", "Less"))
        print(f"| {name} | {error:.1e} | {'yes' if is_fused else 'no'} |")
        passed = passed and is_fused and error < limit
    return 0 if passed else 1


if __name__ == "__main__":
    sys.exit(main())
