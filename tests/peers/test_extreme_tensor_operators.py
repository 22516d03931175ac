"""Tensor and control-flow operators with extreme shapes and values give a result or an error."""

import numpy as np
import onnx
import pytest
from conftest import tenon
from differential import ML, Case, compared, exact_types, graph_model, ints, scalar
from onnx import helper

HUGE = 2**58
LITTLE_MEMORY = "--set=memory.limit_bytes=1M"
LITTLE_TIME = "--timeout=0.5"


def zeros(*shape, dtype=np.float32):
    return np.zeros(shape, dtype)


def body(text):
    return onnx.parser.parse_graph(text)


def refused(folder, case, *flags):
    case.write(folder)
    feeds = ["--input-dir", folder / "test_data_set_0"]
    return tenon("run", folder / "model.onnx", *feeds, *flags, status=1, timeout=60).stderr


def one_node(op_type, *inputs, **options):
    return next(exact_types(op_type, *inputs, oracle=[], **options))


SCAN8 = {
    "opset": 8,
    "num_scan_inputs": 1,
    "body": body("b(float a) => (float c) { c = Neg(a) }"),
}
LOOP = {
    "outputs": 2,
    "body": body("""b(int64 i, bool c, float p, float q) => (bool d, float r, float s) {
      d = Identity(c) r = Neg(p) s = Neg(q)
    }"""),
}
MAP = {"body": body("b(float p, float q, float r) => (float s) { s = Sum(p, q, r) }")}

# fmt: off
FAULTS = [
    ("Cast", [np.full(10_000, 1e300)], {"to": onnx.TensorProto.STRING}, "out of memory"),
    ("Loop", [scalar(1), None, None, zeros()], LOOP, "a value for input 2, found it omitted"),
    ("Scan", [zeros(2, 0, dtype=np.int64), zeros(2, 1)], SCAN8, "lens must have shape [2]"),
    ("Scan", [None, zeros(2**40, 0)], SCAN8, "out of memory"),
    ("SequenceMap", [[zeros(1)], None, zeros(1)], MAP, "a value for input 1, found it omitted"),
    ("Softmax", [zeros(2)], {"axis": 2**63 - 1}, "expected an axis in [-1, 0]"),
    ("SplitToSequence", [zeros(2**40, 0)], {}, "out of memory"),
    ("SplitToSequence", [zeros(0), zeros(20_000, dtype=np.int64)], {}, "out of memory"),
    ("Unique", [zeros(2**40, 0)], {"axis": 0}, "out of memory"),
    ("Unique", [zeros(2, 100_000, dtype=np.uint8)], {"axis": 0}, "out of memory"),
]
# fmt: on


@pytest.mark.parametrize(("op_type", "inputs", "options", "message"), FAULTS)
def test_refusal(tmp_path, op_type, inputs, options, message):
    said = refused(tmp_path, one_node(op_type, *inputs, **options), LITTLE_MEMORY)
    assert op_type in said
    assert message in said


def boxes_that_all_stay():
    count = 300_000
    return one_node("NonMaxSuppression", zeros(1, count, 4), zeros(1, 1, count), ints(count))


def keys_that_collide():
    """They undo the hash of `Lookup`."""
    mixed = np.arange(300_000, dtype=np.uint64) * np.uint64(pow(0x9E3779B97F4A7C15, -1, 2**64))
    keys = (mixed ^ mixed >> np.uint64(32)).view(np.int64).tolist()
    return one_node(
        "LabelEncoder", ints(0), domain=ML, opset=2, keys_int64s=keys, values_int64s=[0] * len(keys)
    )


def many_terms():
    feeds = {"x": zeros(2**22)}
    nodes = [helper.make_node("Max", ["x"] * 20_000, ["y"])]
    return Case("terms", graph_model(nodes, feeds, ["y"]), feeds, [])


def many_parts():
    count = 300_000
    feeds = {"x": zeros(count)}
    nodes = [
        helper.make_node("Split", ["x"], [f"p{i}" for i in range(count)], num_outputs=count),
        helper.make_node("Neg", ["p0"], ["y"]),
    ]
    return Case("parts", graph_model(nodes, feeds, ["y"]), feeds, [])


@pytest.mark.parametrize("make", [boxes_that_all_stay, keys_that_collide, many_terms, many_parts])
def test_long_work_stops_at_the_deadline(tmp_path, make):
    assert "deadline" in refused(tmp_path, make(), LITTLE_TIME, "--threads", 1)


@compared
def test_empty_tensors_with_long_axes(draw):
    x = zeros(HUGE, 2, 0)
    yield exact_types("Compress", x, np.array([True, False]), axis=1, oracle=[zeros(HUGE, 1, 0)])
    yield exact_types("Unique", x, axis=1, oracle=[zeros(HUGE, 1, 0)])
    statistics = [draw(2, low=0)] * 4
    nans = np.full(2, np.nan, np.float32)
    yield exact_types(
        "BatchNormalization", x, *statistics, training_mode=1, outputs=3, oracle=[x, nans, nans]
    )
    yield exact_types("ReduceSum", zeros(0, 40_001), ints(0), oracle=[zeros(1, 40_001)])
    ends = ints(2, 2**62 - 1)
    x = zeros(0, *ends, dtype=np.uint8)
    yield exact_types("Slice", x, ends, ends, ints(1, 2), oracle=[zeros(0, 0, 0, dtype=np.uint8)])


@compared
def test_extreme_bounds(_draw):
    least, most = -(2**63), 2**63 - 1
    x = ints(1, 2, 3)
    yield exact_types("Slice", x, ints(most), ints(least), ints(0), ints(least), oracle=[ints(3)])
    yield exact_types("Slice", x, ints(least), ints(most), ints(0), ints(most), oracle=[ints(1)])
    bounds = scalar(least), scalar(most), scalar(most)
    yield exact_types("Range", *bounds, oracle=[ints(least, -1, most - 1)])
    yield exact_types("Div", ints(least), ints(-1), oracle=[ints(least)])
    yield exact_types("Mod", ints(least), ints(-1), oracle=[ints(0)])


@compared
def test_one_row_normalised_under_many_scales(draw):
    x, scale = np.array([1, 3], np.float32), draw(5, 2)
    options = {"domain": "tenon", "opset": 1, "epsilon": 0.0}
    yield exact_types("FusedLayerNorm", x, scale, **options, oracle=[(x - 2) * scale])
