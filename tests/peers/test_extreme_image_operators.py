"""Image, matrix and attention operators give a result or an error, however extreme the node."""

import numpy as np
import pytest
from conftest import tenon
from differential import Case, compared, exact_types, graph_model, ints, node_cases
from onnx import helper

MOST = 2**63 - 1
LONG = 2**40
INTERNAL = {"domain": "tenon", "opset": 1}
MEMORY = "out of memory"


def zeros(*shape, dtype=np.float32):
    return np.zeros(shape, dtype)


def floats(*values):
    return np.array(values, np.float32)


def one_node(op_type, *inputs, **options):
    return next(exact_types(op_type, *inputs, oracle=[], **options))


def refused(folder, case, *flags):
    case.write(folder)
    feeds = ["--input-dir", folder / "test_data_set_0"]
    return tenon("run", folder / "model.onnx", *feeds, *flags, status=1, timeout=60).stderr


def with_empty_constant(node, feeds, shape, expected=(), opset=21):
    """The node's input `empty` has a shape that is too large for NumPy."""
    model = graph_model([node], feeds, ["y"], {"empty": zeros(0)}, {"": opset})
    model.graph.initializer[0].dims[:] = shape
    return Case(node.op_type, model, feeds, list(expected))


# fmt: off
FAULTS = [
    ("MaxPool", [zeros(1, 1, 1, 1, 1)],
     {"kernel_shape": [1] * 3, "pads": [2**31 - 1] * 6, "strides": [2**31 - 1] * 3},
     "too many elements once it is padded"),
    ("AveragePool", [zeros(1, 8, 2)], {"kernel_shape": [2**62], "auto_pad": "SAME_UPPER"},
     "too many elements once it is padded"),
    ("Col2Im", [zeros(1, 2, 1), ints(-MOST), ints(2)], {}, "does not suit an image"),
    ("Col2Im", [zeros(1, 1, 1), ints(MOST), ints(1)], {"pads": [0, 1]}, "a size overflows"),
    ("Col2Im", [zeros(1, 400, 400), ints(799), ints(400)], {}, MEMORY),
    ("ConvTranspose", [zeros(1, 1, 0), zeros(1, 2, 1)], {"strides": [4], "output_shape": [MOST]},
     "too many elements"),
    ("ConvTranspose", [zeros(1, 1, 1), zeros(1, 1, 10_000)], {"strides": [10_000]}, MEMORY),
    ("Resize", [zeros(2), floats(0, 1e30), floats(1e-30)],
     {"mode": "linear", "antialias": 1, "coordinate_transformation_mode": "tf_crop_and_resize"},
     "too small to antialias an axis of 2"),
    ("Resize", [zeros(2), None, None, ints(100_000)], {"mode": "cubic"}, MEMORY),
    ("Tile", [zeros(1, dtype=np.uint8), ints(500_000)], {}, MEMORY),
    ("Tile", [zeros(1, 1, dtype=np.uint8), ints(200_000, 2)], {}, MEMORY),
    ("Relabel", [zeros(3)], INTERNAL | {"from": "a", "to": "aa"}, "each label of 'a' once"),
    ("Relabel", [zeros(0, 3)], INTERNAL | {"from": "ab", "to": "b"}, "each label of 'ab' once"),
    ("FusedAttention", [zeros(LONG, 1, 1, 0), zeros(LONG, 0, 1), zeros(1, 1)], INTERNAL,
     "too many elements"),
]

# Each is one task, or a few, of many seconds.
LONG_WORK = [
    ("AveragePool", [zeros(1, 1, 1000, 1000)], {"kernel_shape": [500, 500]}),
    ("Conv", [zeros(1, 1, 400_000, dtype=np.float64), zeros(1, 1, 200_000, dtype=np.float64)], {}),
    ("RoiAlign", [zeros(1, 8, 2, 2), zeros(1, 4), ints(0)], {"sampling_ratio": 32767}),
    ("MaxRoiPool", [zeros(1, 1, 1000, 1000), np.tile(floats(0, 0, 0, 999, 999), (100_000, 1))],
     {"pooled_shape": [1, 1]}),
    ("Det", [np.eye(2500, dtype=np.float16)], {}),
    ("CausalConvWithState", [zeros(1, 1, 400_000)] * 2, {"opset": 27, "outputs": 2}),
    ("LinearAttention", [zeros(1, 1000, 4000, dtype=np.float16)] * 3,
     {"opset": 27, "outputs": 2, "q_num_heads": 1, "kv_num_heads": 1, "update_rule": "linear"}),
]
# fmt: on


@pytest.mark.parametrize(("op_type", "inputs", "options", "message"), FAULTS)
def test_refusal(tmp_path, op_type, inputs, options, message):
    case = one_node(op_type, *inputs, **options)
    assert message in refused(tmp_path, case, "--set=memory.limit_bytes=1M")


def test_rotary_caches_too_wide_to_double(tmp_path):
    node = helper.make_node("RotaryEmbedding", ["x", "empty", "empty", "positions"], ["y"])
    feeds = {"x": zeros(1, 1, 1, 2), "positions": ints([0])}
    case = with_empty_constant(node, feeds, [0, 2**62], opset=23)
    assert "a size overflows" in refused(tmp_path, case)


@pytest.mark.parametrize(("op_type", "inputs", "options"), LONG_WORK)
def test_long_work_stops_at_the_deadline(tmp_path, op_type, inputs, options):
    case = one_node(op_type, *inputs, **options)
    assert "deadline" in refused(tmp_path, case, "--timeout=0.2", "--threads", 1)


@compared
def test_empty_inputs_with_long_axes(draw):
    x, pixel = zeros(1, 1, LONG, 0), [zeros(1, 1, 1, 1)]
    window = {"kernel_shape": [LONG, 1], "pads": [0, 0, 0, 1]}
    yield exact_types("AveragePool", x, count_include_pad=1, oracle=pixel, **window)
    yield node_cases(
        "ConvTranspose", x, draw(1, 1, 1, 2), output_shape=[1, 1], oracle=pixel, floats=[np.float64]
    )
    yield exact_types("MatMul", zeros(1, 0), zeros(0, 70_000), oracle=[zeros(1, 70_000)])
    q, k, v = zeros(1, 0), zeros(0, 512), zeros(512, 1) + 1
    yield exact_types("FusedAttention", q, k, v, oracle=[v[:1]], **INTERNAL)

    node = helper.make_node("GridSample", ["empty", "grid"], ["y"], padding_mode="reflection")
    yield [with_empty_constant(node, {"grid": zeros(1, 1, 1, 2) - 2}, [1, 1, 0, 2**62], pixel)]
    diagonal = helper.make_node("Einsum", ["empty"], ["diagonal"], equation="abbc->abc")
    case = with_empty_constant(diagonal, {}, [0, 1, 1, 2**62], [ints(0, 1, 2**62)])
    case.model.graph.node.append(helper.make_node("Shape", ["diagonal"], ["y"]))
    yield [case]
