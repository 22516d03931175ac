#!/usr/bin/env python3
"""Time a model in onnxruntime or OpenVINO, and report as `tenon bench --json` does."""

from __future__ import annotations

import argparse
import json
import re
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import no_telemetry  # noqa: F401
import numpy as np
from model_set import Feeds

Run = Callable[[], Any]
Load = Callable[[Path, Feeds, int], Run]


def onnxruntime_loader() -> Load:
    import onnxruntime

    def load(path: Path, feeds: Feeds, threads: int) -> Run:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = threads
        session = onnxruntime.InferenceSession(path, options, ["CPUExecutionProvider"])
        return lambda: session.run(None, feeds)

    return load


def openvino_loader() -> Load:
    sys.modules["openvino_telemetry"] = None  # type: ignore[assignment]
    import openvino

    core = openvino.Core()

    def load(path: Path, feeds: Feeds, threads: int) -> Run:
        model = core.read_model(path)
        # Fixed shapes are its best case.
        model.reshape({name: list(value.shape) for name, value in feeds.items()})
        settings = {
            "INFERENCE_PRECISION_HINT": "f32",
            "INFERENCE_NUM_THREADS": threads,
            "PERFORMANCE_HINT": "LATENCY",
        }
        request = core.compile_model(model, "CPU", settings).create_infer_request()
        return lambda: request.infer(feeds, share_inputs=True, share_outputs=True).to_tuple()

    return load


LOADERS = {"onnxruntime": onnxruntime_loader, "openvino": openvino_loader}


def memory_mb(key: str) -> float:
    found = re.search(rf"{key}:\s*(\d+)", Path("/proc/self/status").read_text())
    assert found
    return int(found[1]) / 1024


def time_runs(run: Run, seconds: float, least: int) -> list[float]:
    times: list[float] = []
    end = time.perf_counter() + seconds
    while len(times) < least or time.perf_counter() < end:
        start = time.perf_counter()
        run()
        times.append((time.perf_counter() - start) * 1000)
    return sorted(times)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("engine", choices=LOADERS)
    parser.add_argument("model", type=Path)
    parser.add_argument("inputs", type=Path, help="an .npz file")
    parser.add_argument("--threads", type=int, default=1)
    parser.add_argument("--save", type=Path, help="write the outputs here, and time nothing")
    args = parser.parse_args()

    load = LOADERS[args.engine]()
    # Python and the engine's library are left out of the peak.
    before = memory_mb("VmRSS")
    feeds = dict(np.load(args.inputs))
    start = time.perf_counter()
    run = load(args.model, feeds, args.threads)
    load_ms = (time.perf_counter() - start) * 1000
    if args.save:
        np.savez(args.save, *run())
        return
    # Each line asks for a turn of so many seconds.
    for line in sys.stdin:
        time_runs(run, float(line) / 10, 1)
        times = time_runs(run, float(line), 3)
        peak = memory_mb("VmHWM") - before
        report = {"median_ms": times[len(times) // 2], "load_ms": load_ms, "peak_rss_mb": peak}
        # Until its threads stop spinning, they would slow the next engine.
        time.sleep(0.05)
        print(json.dumps(report), flush=True)


if __name__ == "__main__":
    main()
