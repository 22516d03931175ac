"""Random graphs give what onnxruntime and onnx.reference give, with the passes on and off."""

import os

import numpy as np
from differential import Case, Draw, check, ort
from random_graphs import RandomGraph


def test_random_graphs(tmp_path):
    count = 3000 if os.environ.get("TENON_FULL_SWEEP") else 300
    cases = []
    for seed in range(count):
        graph = RandomGraph(Draw(seed), steps=2 + seed % 10)
        model = graph.model()
        label = f"seed {seed}: {' '.join(node.op_type for node in graph.nodes)}"
        expected = [graph.values[name] for name in graph.outputs]
        for ours, theirs in zip(expected, ort(model, graph.feeds), strict=True):
            np.testing.assert_allclose(
                ours, theirs, 1e-3, 1e-4, err_msg=f"the peers differ, {label}"
            )
        cases.append(Case(label, model, graph.feeds, expected))
    check(cases, tmp_path)
