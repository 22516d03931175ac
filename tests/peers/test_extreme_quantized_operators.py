"""Quantised, recurrent and com.microsoft operators, at the ends of their ranges."""

import numpy as np
import onnx
import pytest
from conftest import tenon
from differential import MICROSOFT, compared, exact_types, graph_model, node_cases
from onnx import TensorProto, helper

GREATEST = 2**63 - 1
FLOAT, INT8, INT32, UINT8 = (
    TensorProto.FLOAT,
    TensorProto.INT8,
    TensorProto.INT32,
    TensorProto.UINT8,
)


def refusal_at_load(folder, nodes, declared, constants=None):
    """The inputs are only declared, so they may be larger than any memory."""
    model = graph_model(nodes, {}, ["y"], constants, {MICROSOFT: 1, "tenon": 1})
    model.graph.input.extend(
        helper.make_tensor_value_info(f"x{i}", *one) for i, one in enumerate(declared)
    )
    onnx.save(model, folder / "model.onnx")
    return tenon("run", folder / "model.onnx", status=1).stderr


# fmt: off
OVERFLOWS = [
    ("MatMulInteger", [(INT8, [49, GREATEST // 49]), (INT8, [GREATEST // 49, 1])], {},
     f"{GREATEST} + 3"),
    ("MatMulNBits", [(FLOAT, [1, 2**58]), (UINT8, [32, 2**56]), (FLOAT, [32, 2**42]),
                     (UINT8, [32, 2**40]), (INT32, [2**58])],
     {"domain": MICROSOFT, "K": 2**58, "N": 32, "bits": 2, "block_size": 2**16}, f"{2**58} * 32"),
    ("PaddingBias", [(INT32, [1]), (FLOAT, [2**62, 1, 0, 1])], {"domain": "tenon"}, f"3 * {2**62}"),
]
# fmt: on


@pytest.mark.parametrize(("op_type", "declared", "options", "operation"), OVERFLOWS)
def test_overflow(tmp_path, op_type, declared, options, operation):
    node = helper.make_node(op_type, [f"x{i}" for i in range(len(declared))], ["y"], **options)
    assert f"a size overflows: {operation}" in refusal_at_load(tmp_path, [node], declared)


@pytest.mark.parametrize("axis", [3, GREATEST])
def test_fusion_does_not_hide_a_wrong_axis(tmp_path, axis):
    nodes = [
        helper.make_node("DequantizeLinear", ["x0", "scale"], ["a"]),
        helper.make_node("DequantizeLinear", ["x1", "scales"], ["b"], axis=axis),
        helper.make_node("MatMul", ["a", "b"], ["y"]),
    ]
    constants = {"scale": np.array(1, np.float32), "scales": np.ones(3, np.float32)}
    said = refusal_at_load(tmp_path, nodes, [(UINT8, [1, 2]), (UINT8, [2, 3])], constants)
    assert f"expected an axis in [-2, 1], found {axis}" in said


@compared
def test_sums_of_no_terms(_draw):
    def empty(*shape):
        return np.empty(shape, np.uint8)

    side = 2**28
    yield exact_types(
        "ConvInteger",
        empty(1, 0, side, side),
        empty(1, 0, side - 1, side - 1),
        oracle=[np.zeros((1, 1, 2, 2), np.int32)],
    )
    yield exact_types(
        "MatMulInteger", empty(2, 0), empty(0, 40), oracle=[np.zeros((2, 40), np.int32)]
    )


@compared
def test_recurrence_of_no_steps(draw):
    yield node_cases(
        "LSTM",
        draw(0, 2, 3),
        draw(1, 4, 3),
        draw(1, 4, 1),
        outputs=[False, True],
        oracle=[np.zeros((1, 2, 1), np.float32)],
    )
