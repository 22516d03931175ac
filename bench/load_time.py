#!/usr/bin/env python3
"""Time the loading of long chains of nodes, which should grow in step with their length."""

from __future__ import annotations

import argparse
import sys
import tempfile
from pathlib import Path

import numpy as np
import onnx
from engines import Case, relative_error
from onnx import helper, numpy_helper


def chain(length: int) -> onnx.ModelProto:
    """Gather and Add in turn, which no pass merges."""
    nodes = [
        helper.make_node(("Gather", "Add")[i % 2], [f"v{i}", f"c{i % 2}"], [f"v{i + 1}"])
        for i in range(length)
    ]
    constants = [
        numpy_helper.from_array(np.roll(np.arange(8), 1), "c0"),
        numpy_helper.from_array(np.arange(8, dtype=np.float32), "c1"),
    ]
    first, last = (
        helper.make_tensor_value_info(f"v{i}", onnx.TensorProto.FLOAT, [8]) for i in (0, length)
    )
    graph = helper.make_graph(nodes, "chain", [first], [last], constants)
    return helper.make_model(graph, opset_imports=[helper.make_opsetid("", 21)], ir_version=10)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tenon", type=Path, default=Path("build/release/bin/tenon"))
    parser.add_argument("--rounds", type=int, default=3)
    args = parser.parse_args()

    print("| Nodes | tenon ms | onnxruntime ms |")
    print("|--:|--:|--:|")
    for length in (10_000, 100_000):
        with tempfile.TemporaryDirectory() as folder:
            file = Path(folder) / "chain.onnx"
            onnx.save(chain(length), file)
            case = Case(args.tenon, file, {"v0": np.ones(8, np.float32)}, Path(folder))
            if relative_error(case.outputs("tenon"), case.outputs("onnxruntime")) > 0:
                sys.exit(f"the outputs differ for {length} nodes")
            ours, peer = case.time(["tenon", "onnxruntime"], 1, args.rounds, seconds=0)
        print(f"| {length:,} | {ours.median('load_ms'):.0f} | {peer.median('load_ms'):.0f} |")
    return 0


if __name__ == "__main__":
    sys.exit(main())
