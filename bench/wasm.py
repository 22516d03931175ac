#!/usr/bin/env python3
"""Time a compiled MobileNetV2 under node, with and without WebAssembly's SIMD, and natively."""

from __future__ import annotations

import argparse
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

import no_telemetry  # noqa: F401
import numpy as np
import onnxruntime
from model_set import default_folder, find_model

ROOT = Path(__file__).resolve().parents[1]
MODEL = find_model("mobilenetv2")
WITH_SIMD = "WebAssembly with SIMD"


def output_of(*command: object) -> str:
    return subprocess.check_output(list(map(str, command)), text=True).strip()


def build(isa: str, model: Path, generator: Path, *options: object) -> Path:
    folder = ROOT / "build/wasm-bench" / isa
    settings = {
        "CMAKE_BUILD_TYPE": "Release",
        "CMAKE_CXX_COMPILER_LAUNCHER": "ccache",
        "CMAKE_EXPORT_COMPILE_COMMANDS": "ON",
        "MODEL": model,
        "TENON_GENERATOR": generator,
        "TENON_ISAS": isa,
    }
    definitions = [f"-D{key}={value}" for key, value in settings.items()]
    output_of("cmake", "-GNinja", "-S", ROOT / "bench/wasm", "-B", folder, *definitions, *options)
    output_of("cmake", "--build", folder)
    return folder


def build_programs(model: Path, generator: Path) -> dict[str, list[Path]]:
    toolchain = Path(output_of(ROOT / "tools/toolchain", "wasm"))
    node = toolchain.parent / "tools/bin/node"
    print(f"node {output_of(node, '--version')}\n")
    programs = {
        label: [node, build(isa, model, generator, "--toolchain", toolchain) / "timed.js"]
        for label, isa in {WITH_SIMD: "simd128", "WebAssembly without SIMD": "portable"}.items()
    }
    return programs | {
        "Native, with 128-bit vectors": [build("baseline", model, generator) / "timed"]
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tenon", type=Path, default=ROOT / "build/release/bin/tenon")
    parser.add_argument("--rounds", type=int, default=7)
    args = parser.parse_args()
    model = MODEL.files(default_folder())[0]
    if not model.exists():
        sys.exit(f"{model} is missing: run bench/prepare_models.py --only {MODEL.name}")
    programs = build_programs(model, args.tenon.resolve())
    feeds = MODEL.feeds()
    (expected,) = onnxruntime.InferenceSession(model).run(None, feeds)

    times: dict[str, list[float]] = {label: [] for label in programs}
    with tempfile.TemporaryDirectory() as folder:
        image, scores = Path(folder, "image.npy"), Path(folder, "scores.npy")
        np.save(image, feeds["image"])
        for _ in range(args.rounds):
            for label, command in programs.items():
                times[label].append(float(output_of(*command, image, scores)))
                error = np.linalg.norm(np.load(scores) - expected) / np.linalg.norm(expected)
                if not error < 1e-4:
                    sys.exit(f"{label} differs from onnxruntime by {error:.1e}")
                scores.unlink()

    print("| Build | ms | Time, against that with SIMD |\n|---|--:|--:|")
    for label, own in times.items():
        ratio = statistics.median(np.divide(own, times[WITH_SIMD]))
        print(f"| {label} | {statistics.median(own):.1f} | {ratio:.2f} |")


if __name__ == "__main__":
    main()
