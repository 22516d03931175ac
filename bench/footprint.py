#!/usr/bin/env python3
"""Measure what tenon costs a user: program sizes, build times, and a compiled model's speed."""

from __future__ import annotations

import argparse
import os
import subprocess
import sys
import tempfile
import time
from itertools import pairwise
from pathlib import Path

import no_telemetry  # noqa: F401
import numpy as np
import onnx
from model_set import default_folder
from onnx import helper, numpy_helper

PROJECT = Path(__file__).resolve().parent / "footprint"
IMAGE = ("1", "3", "224", "224")
SYSTEM_LIBRARIES = ("linux-vdso", "ld-linux", "libc.", "libm.", "libstdc++", "libgcc")


def run(*command: object) -> str:
    # A compiler cache would hide the build times.
    environment = os.environ | {"CCACHE_DISABLE": "1"}
    words = list(map(str, command))
    done = subprocess.run(words, capture_output=True, text=True, check=False, env=environment)
    if done.returncode != 0:
        sys.exit(done.stdout + done.stderr)
    return done.stdout


def write_small_network(path: Path, widths: tuple[int, ...] = (16, 32, 32, 4)) -> None:
    """Gemm and Relu nodes, as PyTorch exports Linear layers, with seeded weights."""
    random = np.random.default_rng(0)
    nodes, weights, value = [], [], "x"
    for layer, (before, after) in enumerate(pairwise(widths)):
        if layer > 0:
            nodes.append(helper.make_node("Relu", [value], [value := f"hidden{layer}"]))
        for name, shape in ((f"w{layer}", (after, before)), (f"b{layer}", (after,))):
            values = random.normal(0, before**-0.5, shape).astype(np.float32)
            weights.append(numpy_helper.from_array(values, name))
        inputs = [value, f"w{layer}", f"b{layer}"]
        nodes.append(helper.make_node("Gemm", inputs, [value := f"sum{layer}"], transB=1))
    nodes[-1].output[0] = "y"
    x = helper.make_tensor_value_info("x", onnx.TensorProto.FLOAT, [1, widths[0]])
    y = helper.make_tensor_value_info("y", onnx.TensorProto.FLOAT, [1, widths[-1]])
    graph = helper.make_graph(nodes, "small", [x], [y], weights)
    opsets = [helper.make_opsetid("", 17)]
    onnx.save(helper.make_model(graph, opset_imports=opsets, ir_version=8), path)


def stripped_kilobytes(program: Path) -> int:
    """Fails if the size would leave out a library other than the system's own."""
    for line in run("ldd", program).splitlines():
        if not any(name in line.split()[0] for name in SYSTEM_LIBRARIES):
            sys.exit(f"{program} also needs {line.strip()}")
    run("strip", program)
    return round(program.stat().st_size / 1000)


def seconds_to_build(built: Path, target: str) -> float:
    """From nothing, with one job for each core."""
    run("cmake", "--build", built, "--target", "clean")
    start = time.perf_counter()
    run("cmake", "--build", built, "--target", target, "--parallel", os.cpu_count())
    return time.perf_counter() - start


def report(args: argparse.Namespace, folder: Path) -> None:
    prefix, built, small = folder / "prefix", folder / "build", folder / "small.onnx"
    run("cmake", "--install", args.build, "--prefix", prefix)
    write_small_network(small)
    settings = {
        "CMAKE_BUILD_TYPE": "Release",
        "CMAKE_PREFIX_PATH": prefix,
        "CLASSIFIER": args.model.resolve(),
        "IMAGE": "x".join(IMAGE),
        "SMALL": small,
        "PEER": args.peer.resolve() if args.peer else "",
    }
    run(
        "cmake", "-GNinja", "-S", PROJECT, "-B", built, *(f"-D{k}={v}" for k, v in settings.items())
    )

    print("| Program | Stripped KB | Build, s |\n|---|--:|--:|")
    print(f"| `tenon` | {stripped_kilobytes(prefix / 'bin/tenon')} | |")
    (library,) = prefix.glob("lib*/**/tenon/libonnxruntime.so.1")
    run("strip", library)
    print(f"| `libonnxruntime.so` | {round(library.stat().st_size / 1000)} | |")
    programs = {
        "five_operators": ("A five-operator engine, linking `tenon::stock`", []),
        "loading": (f"An engine for {args.model.stem}, with the loader", [args.model, *IMAGE]),
        "compiled": (
            f"Compiled {args.model.stem}",
            [built / "generated/classifier/Classifier.weights"],
        ),
    }
    answers = {}
    for target, (label, arguments) in programs.items():
        seconds = seconds_to_build(built, target)
        print(f"| {label} | {stripped_kilobytes(built / target)} | {seconds:.1f} |", flush=True)
        answers[target] = run(built / target, *arguments)
    if answers["loading"] != answers["compiled"]:
        sys.exit(f"The programs disagree: {answers}")

    run("cmake", "--build", built, "--parallel", os.cpu_count())
    print("\n" + run(built / "against_session", args.model))
    if args.peer:
        print(run(built / "against_peer", small))
    print(run(built / "count_allocations"), end="")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, default=Path("build/release"))
    parser.add_argument("--model", type=Path, default=default_folder() / "resnet50.onnx")
    parser.add_argument("--peer", type=Path, help="a conda environment with onnxruntime-cpp")
    args = parser.parse_args()
    if not args.model.exists():
        sys.exit(f"{args.model} is missing: run bench/prepare_models.py")
    with tempfile.TemporaryDirectory() as folder:
        report(args, Path(folder))


if __name__ == "__main__":
    main()
