#!/usr/bin/env python3
"""Write seeds for the fuzzers in a build folder, and run each for some time."""

from __future__ import annotations

import argparse
import hashlib
import io
import os
import re
import subprocess
import sys
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import onnx

ROOT = Path(__file__).resolve().parents[1]
LONGEST = 12_000


def with_inputs_inside(case: Path) -> bytes:
    """The case's model, with its inputs as their own defaults and its outputs left undeclared."""
    model = onnx.load(case / "model.onnx", load_external_data=False)
    graph = model.graph
    model.ir_version = max(model.ir_version, 4)
    stored = {tensor.name for tensor in graph.initializer}
    for i, declared in enumerate([one for one in graph.input if one.name not in stored]):
        file = case / f"test_data_set_0/input_{i}.pb"
        if declared.type.HasField("tensor_type") and file.exists():
            graph.initializer.append(onnx.load_tensor(file))
            graph.initializer[-1].name = declared.name
    for output in graph.output:
        output.ClearField("type")
    graph.ClearField("value_info")
    return bytes(model.SerializeToString())


def model_seeds(folders: list[Path]) -> Iterator[bytes]:
    for folder in folders:
        for data in sorted(folder.rglob("test_data_set_0")):
            files = [data.parent / "model.onnx", *data.glob("input_*")]
            if sum(file.stat().st_size for file in files) < LONGEST:
                yield with_inputs_inside(data.parent)


def npy_seeds() -> Iterator[bytes]:
    grid = np.arange(6).reshape(2, 3)
    arrays = [grid.astype(code) for code in ("<f4", ">f8", "?", ">c8", "<U3", "S2")]
    arrays += [np.asfortranarray(grid), grid[:0], np.array(1.0)]
    for array in arrays:
        for version in (1, 2, 3):
            np.lib.format.write_array(file := io.BytesIO(), array, (version, 0))
            yield file.getvalue()
    for save in (np.savez, np.savez_compressed):
        save(file := io.BytesIO(), grid, named=grid.T)
        yield file.getvalue()


def option_seeds() -> Iterator[bytes]:
    tables = (ROOT / "docs/options.md").read_text()
    for key, rest in re.findall(r"^\| `(\w+\.[\w.]+)` \|(.*)", tables, re.MULTILINE):
        for value in re.findall(r"`(\w+)`", rest):
            yield f"{key}={value}\nuser.real=1e-3".encode()


def seeds(name: str, cases: list[Path]) -> Iterator[bytes]:
    if name == "packed":
        return iter([(ROOT / "tests/fixtures/packed_v1.bin").read_bytes()])
    if name == "npy":
        return npy_seeds()
    if name == "options":
        return option_seeds()
    return model_seeds([Path(onnx.__file__).parent / "backend/test/data", *cases])


def fuzz(name: str, args: argparse.Namespace) -> bool:
    """The corpus stays in the build folder, so each run goes on from the one before."""
    corpus = args.build / "corpus" / name
    corpus.mkdir(parents=True, exist_ok=True)
    for seed in seeds(name, args.cases):
        (corpus / hashlib.sha1(seed).hexdigest()).write_bytes(seed)
    flags = {
        "max_total_time": args.seconds,
        "max_len": LONGEST,
        "timeout": 20,
        # With so many features, this schedule's bookkeeping takes two thirds of the time.
        "entropic": 0,
        "malloc_limit_mb": 512,
        "rss_limit_mb": 4096,
        "artifact_prefix": args.build / f"{name}-",
    }
    command = [args.build / f"bin/{name}_fuzzer", corpus]
    command += [f"-{flag}={value}" for flag, value in flags.items()]
    done = subprocess.run(command, capture_output=True, text=True, errors="replace", check=False)
    lines = done.stderr.splitlines()
    print(f"{name}:", "\n".join(lines[-1 if done.returncode == 0 else -80 :]), flush=True)
    return done.returncode == 0


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path)
    parser.add_argument("names", nargs="+", help="model, small_model, npy, packed, options")
    parser.add_argument("--seconds", type=int, required=True)
    parser.add_argument(
        "--cases", type=Path, nargs="*", default=[], help="more models to start from"
    )
    args = parser.parse_args()
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        return 0 if all(list(pool.map(lambda name: fuzz(name, args), args.names))) else 1


if __name__ == "__main__":
    sys.exit(main())
