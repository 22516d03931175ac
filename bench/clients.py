#!/usr/bin/env python3
"""Run libraries that were written for ONNX Runtime on both engines, unmodified, and compare them.

It needs the packages in tests/clients/requirements.txt.
"""

from __future__ import annotations

import argparse
import importlib.util
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path

import numpy as np
from client_tasks import TASKS

ENGINES = ("tenon", "onnxruntime")


def sherpa_on_tenon(build: Path, folder: Path) -> None:
    """Copies the package with another library in it, as a user would replace that file."""
    spec = importlib.util.find_spec("sherpa_onnx")
    assert spec is not None and spec.origin is not None
    package = shutil.copytree(Path(spec.origin).parent, folder / "sherpa_onnx")
    for libraries in Path(spec.origin).parents[1].glob("sherpa_onnx*.libs"):
        (folder / libraries.name).symlink_to(libraries)
    (theirs,) = package.rglob("libonnxruntime.so")
    shutil.copy(build / "tools/c_api/tenon_c_library/libonnxruntime.so", theirs)


def worst_error(folder: Path) -> float:
    ours, theirs = (np.load(folder / f"{engine}.npz") for engine in ENGINES)
    worst = 0.0
    for name, expected in theirs.items():
        found = ours[name]
        if expected.dtype.kind == "f" and found.shape == expected.shape:
            error = float(np.linalg.norm(found - expected) / np.linalg.norm(expected))
        else:
            error = 0 if np.array_equal(found, expected) else np.inf
        if not error <= 1e-4:
            sys.exit(f"{name} is off by {error:.1e}: {found} against {expected}")
        worst = max(worst, error)
    return worst


def compare(task: str, folder: Path, search_path: str, rounds: int) -> None:
    with ExitStack() as stack:
        pipes = []
        for engine in ENGINES:
            command = [sys.executable, str(Path(__file__).with_name("client_tasks.py"))]
            process = subprocess.Popen(
                [*command, task, engine, str(folder)],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                text=True,
                env=os.environ | ({"PYTHONPATH": search_path} if engine == "tenon" else {}),
            )
            stack.enter_context(process)
            assert process.stdin is not None and process.stdout is not None
            if "ready\n" not in process.stdout:
                sys.exit(f"{task} failed on {engine}")
            pipes.append((process.stdin, process.stdout))
        error = worst_error(folder)
        turns: list[list[float]] = [[], []]
        for _ in range(rounds):
            for times, (ask, answer) in zip(turns, pipes, strict=True):
                time.sleep(0.2)  # The other engine's threads stop spinning.
                print(file=ask, flush=True)
                times.append(float(answer.readline()))
    speed = statistics.median(theirs / ours for ours, theirs in zip(*turns, strict=True))
    ours, theirs = map(statistics.median, turns)
    print(f"| {task} | {error:.1e} | {ours:.2f} | {theirs:.2f} | {speed:.2f} |", flush=True)


def main() -> None:
    names = [task.__name__ for task in TASKS]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, default=Path("build/dev"))
    parser.add_argument("--rounds", type=int, default=7)
    parser.add_argument("--tasks", nargs="+", choices=names, default=names)
    args = parser.parse_args()
    print("| Client | Error | tenon ms | onnxruntime ms | Speed |\n|---|--:|--:|--:|--:|")
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        sherpa_on_tenon(args.build, folder / "packages")
        search_path = f"{args.build.resolve() / 'python'}:{folder / 'packages'}"
        for task in args.tasks:
            compare(task, folder, search_path, args.rounds)


if __name__ == "__main__":
    main()
