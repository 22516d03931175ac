#!/usr/bin/env python3
"""Check the published Kokoro against onnxruntime, with `tenon.diff`.

Its waveform cannot be compared whole. The vocoder takes sines of phases in the thousands, and then
the angles of spectra that are almost zero. In the quantised file, each dynamic quantisation also
turns a last-bit difference into a whole step. So no node may be off on onnxruntime's own inputs.

It needs the module on PYTHONPATH.
"""

from __future__ import annotations

import sys

import no_telemetry  # noqa: F401
import numpy as np
import tenon
from huggingface_hub import hf_hub_download


def check(file: str) -> bool:
    random = np.random.default_rng(0)
    feeds = {
        "input_ids": np.array([[0, *random.integers(43, 69, 20), 0]]),
        "style": random.standard_normal((1, 256), np.float32) / 9,
        "speed": np.ones(1, np.float32),
    }
    report = tenon.diff(hf_hub_download("onnx-community/Kokoro-82M-v1.0-ONNX", file), feeds)
    print(file, report, sep="\n")
    return all(one.cause != "own" for one in report.differences)


if __name__ == "__main__":
    results = [check(f"onnx/{name}.onnx") for name in ("model", "model_quantized")]
    sys.exit(0 if all(results) else 1)
