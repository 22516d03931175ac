#!/usr/bin/env python3
"""Write denoiser.onnx: a seeded LSTM, with a linear readout fitted to recover tones from noise."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import numpy as np
import onnx
from numpy.typing import NDArray
from onnx import helper, numpy_helper
from onnx.reference import ReferenceEvaluator

HIDDEN = 32


def declare(name: str, *shape: int | str) -> onnx.ValueInfoProto:
    return helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, shape)


def make_model(weights: dict[str, NDArray[Any]]) -> onnx.ModelProto:
    nodes = [
        helper.make_node(
            "LSTM",
            ["noisy", "W", "R", "B", "", "h", "c"],
            ["features", "next_h", "next_c"],
            hidden_size=HIDDEN,
        ),
        helper.make_node("MatMul", ["features", "readout"], ["clean"]),
    ]
    graph = helper.make_graph(
        nodes,
        "denoiser",
        [declare("noisy", "samples", 1, 1), *(declare(name, 1, 1, HIDDEN) for name in "hc")],
        [
            declare("clean", "samples", 1, 1, 1),
            *(declare(name, 1, 1, HIDDEN) for name in ("next_h", "next_c")),
        ],
        [numpy_helper.from_array(value.astype("f"), name) for name, value in weights.items()],
    )
    return helper.make_model(graph, opset_imports=[helper.make_opsetid("", 21)], ir_version=10)


def main() -> None:
    random = np.random.default_rng(0)
    weights: dict[str, NDArray[Any]] = {
        "W": random.normal(0, 0.3, (1, 4 * HIDDEN, 1)),
        "R": random.normal(0, 0.15, (1, 4 * HIDDEN, HIDDEN)),
        "B": np.zeros((1, 8 * HIDDEN)),
        "readout": np.zeros((HIDDEN, 1)),
    }
    # Forget gates from quick to slow give the readout many lengths of memory to choose from.
    weights["B"][0, 2 * HIDDEN : 3 * HIDDEN] = np.linspace(0, 2, HIDDEN)

    tone = 0.7 * np.sin(np.cumsum(np.repeat(random.uniform(0.07, 0.13, 40), 500)))
    noisy = (tone + random.uniform(-0.5, 0.5, tone.shape)).astype("f").reshape(-1, 1, 1)
    state = np.zeros((1, 1, HIDDEN), "f")
    feeds = {"noisy": noisy, "h": state, "c": state}
    results = ReferenceEvaluator(make_model(weights)).run(["features"], feeds)
    features = np.reshape(np.asarray(results), (-1, HIDDEN))
    weights["readout"] = np.linalg.lstsq(features, tone[:, None], rcond=1e-4)[0]
    onnx.save(make_model(weights), Path(__file__).with_name("denoiser.onnx"))


if __name__ == "__main__":
    main()
