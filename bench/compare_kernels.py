#!/usr/bin/env python3
"""Compare two runs of a kernel benchmark, each saved with --benchmark_out=FILE."""

from __future__ import annotations

import argparse
import json
import math
import statistics
import sys
from pathlib import Path

MICROSECONDS = {"ns": 1e-3, "us": 1.0, "ms": 1e3, "s": 1e6}


def read_times(path: Path) -> dict[str, float]:
    """Each benchmark's microseconds: the median, if it was repeated."""
    times: dict[str, list[float]] = {}
    try:
        for row in json.loads(path.read_text())["benchmarks"]:
            if row.get("aggregate_name", "median") == "median" and "error_message" not in row:
                time = row["real_time"] * MICROSECONDS[row["time_unit"]]
                times.setdefault(row["run_name"], []).append(time)
    except (OSError, ValueError, KeyError, TypeError) as fault:
        sys.exit(f"{path}: expected Google Benchmark's JSON, but reading it gave {fault!r}")
    return {name: statistics.median(repetitions) for name, repetitions in times.items()}


def draw(speeds: dict[str, float], title: str, path: Path) -> None:
    from matplotlib.figure import Figure

    figure = Figure((9, 1.2 + 0.25 * len(speeds)), layout="constrained")
    axes = figure.subplots()
    # On a logarithmic axis, twice as fast and half as fast are bars of one length.
    bars = axes.barh(
        list(speeds),
        [math.log2(speed) for speed in speeds.values()],
        color=["tab:blue" if speed >= 1 else "tab:orange" for speed in speeds.values()],
    )
    axes.bar_label(bars, [f"{speed:.2f}" for speed in speeds.values()], padding=3)
    axes.axvline(0, color="black", linewidth=0.8)
    axes.xaxis.set_major_formatter(lambda value, _: f"{2**value:.2f}")
    axes.use_sticky_edges = False
    axes.margins(x=0.15, y=0.01)
    axes.set_xlabel(title)
    figure.savefig(path)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("before", type=Path)
    parser.add_argument("after", type=Path)
    parser.add_argument("--chart", type=Path, help="a .png, .svg or .pdf file to write")
    parser.add_argument("--bars", type=int, default=40, help="chart this many largest changes")
    args = parser.parse_args()

    before, after = read_times(args.before), read_times(args.after)
    speeds = {name: before[name] / after[name] for name in before if name in after}
    if not speeds:
        sys.exit(f"{args.before} and {args.after} have no benchmark in common")
    print("| Benchmark | Before, µs | After, µs | Speed |\n|---|--:|--:|--:|")
    for name, speed in speeds.items():
        print(f"| {name} | {before[name]:.2f} | {after[name]:.2f} | {speed:.2f} |")
    mean = statistics.geometric_mean(speeds.values())
    print(f"| Geometric mean of {len(speeds)} | | | {mean:.2f} |")
    for path, times in ((args.before, before), (args.after, after)):
        if unmatched := sorted(times.keys() - speeds.keys()):
            print(f"\nOnly in {path.name}: {', '.join(unmatched)}")
    if args.chart:
        largest = sorted(speeds, key=lambda name: -abs(math.log(speeds[name])))[: args.bars]
        ordered = {name: speeds[name] for name in sorted(largest, key=speeds.__getitem__)}
        draw(ordered, f"Speed of {args.after.name} relative to {args.before.name}", args.chart)


if __name__ == "__main__":
    main()
