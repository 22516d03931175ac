#!/usr/bin/env python3
"""Compare tenon with onnxruntime on the benchmark models: first the outputs, then the latency."""

from __future__ import annotations

import argparse
import json
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import onnxruntime
from model_set import MODELS, Feeds, Model, default_folder
from onnx import numpy_helper, save_tensor

ERROR_LIMIT = 1e-4
TEXT_SHAPES = ((1, 128), (3, 17), (8, 64), (1, 1), (2, 512), (1, 128))  # (batch, tokens)


def peer_session(path: Path, threads: int) -> onnxruntime.InferenceSession:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    return onnxruntime.InferenceSession(path, options, ["CPUExecutionProvider"])


def write_case(model: Model, path: Path, case: Path) -> None:
    """Write onnxruntime's answers as ONNX test data. The first data set is the one to time."""
    (case / "model.onnx").symlink_to(path.resolve())
    for data in path.parent.glob(f"{path.name}.data"):
        (case / data.name).symlink_to(data.resolve())
    peer = peer_session(path, 1)
    for number, shape in enumerate(TEXT_SHAPES if model.text_inputs else TEXT_SHAPES[:1]):
        feeds = model.feeds(*shape)
        folder = case / f"test_data_set_{number}"
        folder.mkdir()
        for i, (name, value) in enumerate(feeds.items()):
            save_tensor(numpy_helper.from_array(value, name), folder / f"input_{i}.pb")
        for i, value in enumerate(peer.run(None, feeds)):
            save_tensor(numpy_helper.from_array(value), folder / f"output_{i}.pb")


def run_tenon(tenon: Path, *arguments: object) -> str:
    done = subprocess.run(
        [tenon, *map(str, arguments)], capture_output=True, text=True, check=False
    )
    if done.returncode != 0:
        sys.exit(done.stdout + done.stderr)
    return done.stdout


def worst_error(tenon: Path, case: Path, threads: int) -> float:
    """One tenon session runs every data set."""
    report = run_tenon(tenon, "test", case, "--relative-l2", ERROR_LIMIT, "--threads", threads)
    return float(report.splitlines()[0].split()[-1])


def time_peer(path: Path, feeds: Feeds, threads: int, seconds: float) -> float:
    """Median milliseconds, measured as `tenon bench` does. The session ends before tenon's turn."""
    peer = peer_session(path, threads)

    def time_runs(duration: float, least: int) -> list[float]:
        times: list[float] = []
        end = time.perf_counter() + duration
        while len(times) < least or time.perf_counter() < end:
            start = time.perf_counter()
            peer.run(None, feeds)
            times.append((time.perf_counter() - start) * 1000)
        return times

    time_runs(seconds / 10, 1)
    return statistics.median(time_runs(seconds, 3))


def time_both(
    args: argparse.Namespace, model: Model, path: Path, case: Path, threads: int
) -> tuple[float, float, float]:
    """Each engine's median time, and the median of the rounds' ratios.

    The engines take short turns, so that a change in the machine's speed meets both alike.
    """
    ours, theirs = [], []
    for _ in range(args.rounds):
        report = run_tenon(
            args.tenon,
            *("bench", case / "model.onnx", "--input-dir", case / "test_data_set_0"),
            *("--threads", threads, "--seconds", args.seconds, "--json"),
        )
        ours.append(json.loads(report)["median_ms"])
        theirs.append(time_peer(path, model.feeds(), threads, args.seconds))
    ratios = [peer / own for own, peer in zip(ours, theirs, strict=True)]
    return statistics.median(ours), statistics.median(theirs), statistics.median(ratios)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tenon", type=Path, default=Path("build/release/bin/tenon"))
    parser.add_argument("--folder", type=Path, default=default_folder())
    parser.add_argument("--only", nargs="+", choices=[model.name for model in MODELS])
    parser.add_argument("--threads", nargs="+", type=int, default=[1, 2])
    parser.add_argument("--rounds", type=int, default=9, help="0 checks only the outputs")
    parser.add_argument("--seconds", type=float, default=0.4, help="per engine and round")
    args = parser.parse_args()

    print(f"onnxruntime {onnxruntime.__version__}. Speed is its time over tenon's.\n")
    print("| Model | Threads | Relative L2 error | tenon ms | onnxruntime ms | Speed |")
    print("|---|--:|--:|--:|--:|--:|")
    speeds: dict[int, list[float]] = {threads: [] for threads in args.threads}
    for model in MODELS:
        if args.only and model.name not in args.only:
            continue
        for position, path in enumerate(model.files(args.folder)):
            if not path.exists():
                sys.exit(f"{path} is missing: run bench/prepare_models.py")
            with tempfile.TemporaryDirectory() as folder:
                write_case(model, path, Path(folder))
                for threads in args.threads:
                    error = worst_error(args.tenon, Path(folder), threads)
                    timing = "| | |"
                    if args.rounds > 0:
                        ours, theirs, speed = time_both(args, model, path, Path(folder), threads)
                        timing = f"{ours:.2f} | {theirs:.2f} | {speed:.2f} |"
                        speeds[threads] += [speed] if position == 0 else []
                    print(f"| {path.stem} | {threads} | {error:.1e} | {timing}", flush=True)
    for threads, ratios in speeds.items():
        if ratios:
            mean = statistics.geometric_mean(ratios)
            print(f"| Geometric mean of {len(ratios)} | {threads} | | | | {mean:.2f} |")


if __name__ == "__main__":
    main()
