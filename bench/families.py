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
from decoders import Logits, Oracle, started
from engines import relative_error
from language_models import FAMILIES, build, export
from model_set import default_folder

PROMPT, FURTHER = 21, 20
TOKENS = np.random.default_rng(0).integers(3, 256, PROMPT + FURTHER)
LIMITS = {"fp32": 1e-5, "fp16": 5e-3, "int4": 1e-5, "int8": 1e-5}
# An activation halfway between two bytes may go to either, and later layers magnify that. So where
# a model rounds, tenon's distance from the unrounded logits is held to this many times the peer's.
ROUNDING_MARGIN = 1.1


def without_rounding(path: Path) -> Path:
    model = onnx.load(path, load_external_data=False)
    for node in model.graph.node:
        for attribute in node.attribute:
            if attribute.name == "accuracy_level":
                attribute.i = 0
    onnx.save(model, path.with_name("unrounded.onnx"))
    return path.with_name("unrounded.onnx")


def logits(programs: Path, path: Path) -> list[Logits]:
    """Those of every token, and those of the prompt's last token when it is scored alone."""
    with started([programs / "bench_generation", "all", path], 2, TOKENS) as tenon:
        every = tenon.all_logits(PROMPT, FURTHER)
    with started([programs / "bench_generation", "last", path], 2, TOKENS) as tenon:
        tenon.ask(PROMPT, 0)
        return [every, tenon.last_logits()]


def peer_logits(path: Path) -> list[Logits]:
    every = Oracle(path, 32, 16).all_logits(TOKENS, PROMPT)
    return [every, every[PROMPT - 1]]


def check(programs: Path, name: str, path: Path, error: float, limit: float) -> bool:
    report = subprocess.check_output([programs / "tenon", "inspect", path], text=True)
    nodes = "\n".join(line for line in report.splitlines() if "shape only" not in line)
    is_fused = "CachedAttention" in nodes or "GroupedAttention" in nodes
    is_fused = is_fused and not any(f" {mask} " in nodes for mask in ("LessOrEqual", "Less"))
    print(f"| {name} | {error:.2e} | {limit:.2e} | {'yes' if is_fused else 'no'} |")
    return is_fused and error < limit


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--programs", type=Path, default=Path("build/dev/bin"))
    parser.add_argument("--models", type=Path, default=default_folder())
    args = parser.parse_args()

    files = [
        (f"{name} {precision}", build(name, precision, args.models), precision)
        for name, family in FAMILIES.items()
        for precision in family.precisions
    ]
    for name, attention, dynamo in product(["llama", "mistral"], ["eager", "sdpa"], [True, False]):
        path = export(name, attention, dynamo, args.models)
        files.append((path.stem, path, "fp32"))

    passed = True
    print("| Model | Relative L2 error | Limit | Attention fused, with its mask |")
    print("|---|--:|--:|---|")
    for name, path, precision in files:
        unrounded = without_rounding(path) if precision.startswith("int") else path
        exact = peer_logits(unrounded)
        error = relative_error(logits(args.programs, unrounded), exact)
        passed &= check(args.programs, name, unrounded, error, LIMITS[precision])
        if unrounded != path:
            (every, last), (peer, _) = logits(args.programs, path), peer_logits(path)
            error, theirs = (relative_error([found], exact[:1]) for found in (every, peer))
            label = f"{name}, rounding"
            passed &= check(args.programs, label, path, error, ROUNDING_MARGIN * theirs)
            # One token's error varies more than the whole's, so the peer's worst token bounds it.
            worst = max(relative_error([a], [b]) for a, b in zip(peer, exact[0], strict=True))
            error = relative_error([last], exact[1:])
            passed &= check(args.programs, f"{label}, last", path, error, ROUNDING_MARGIN * worst)
    return 0 if passed else 1


if __name__ == "__main__":
    sys.exit(main())
