"""What the Python module takes and gives."""

import gc

import ml_dtypes
import numpy as np
import onnx
import onnxruntime
import pytest
import tenon
from conftest import make_model
from onnx import helper, numpy_helper
from tenon.errors import InvalidArgument

FLOAT = helper.make_tensor_type_proto(onnx.TensorProto.FLOAT, None)


def model_of(op_type, type, weights=(), **attributes):
    node = helper.make_node(op_type, ["x"], ["y"], **attributes)
    model = make_model([node], [helper.make_value_info("x", type)], ["y"], weights, opset=25)
    model.opset_import.append(helper.make_opsetid("ai.onnx.ml", 3))
    return model.SerializeToString()


def identity(type=FLOAT):
    if not isinstance(type, onnx.TypeProto):
        type = helper.make_tensor_type_proto(helper.np_dtype_to_tensor_dtype(np.dtype(type)), None)
    session = tenon.InferenceSession(model_of("Identity", type))
    return lambda x: session.run(None, {"x": x})[0]


@pytest.mark.parametrize(
    "dtype",
    [*"?bBhHiIlLefdFD", ml_dtypes.bfloat16, ml_dtypes.float8_e5m2, ml_dtypes.int4, ml_dtypes.uint2],
)
def test_every_type_and_layout_comes_back(dtype):
    run = identity(dtype)
    x = (np.arange(15).reshape(3, 5) % 4 - 1).astype(dtype)
    shifted = np.frombuffer(b" " + x.tobytes(), dtype, offset=1).reshape(3, 5)
    for given in [
        x,
        x.T,
        x[::-1, ::2],
        x[:0],
        x[1, 2],
        x[1, 2, ...],
        np.broadcast_to(x, (2, 3, 5)),
        shifted,
    ]:
        found = run(given)
        assert (found.dtype, found.shape, found.tolist()) == (x.dtype, given.shape, given.tolist())


def test_other_spellings_of_an_array():
    class Foreign:
        def __dlpack__(self, **options):
            return x.__dlpack__(**options)

        def __dlpack_device__(self):
            return x.__dlpack_device__()

    x = np.float32([[1, 2.5]])
    wrapped = tenon.OrtValue.ortvalue_from_numpy(x)
    for given in [x.astype(">f4"), x.tolist(), Foreign(), wrapped, np.ma.array(x)]:
        np.testing.assert_array_equal(identity()(given), x, strict=True)
    np.testing.assert_array_equal(identity("l")(np.array([7], "q")), [7])


def test_a_scalar_may_be_a_list_of_one():
    run = identity(helper.make_tensor_type_proto(onnx.TensorProto.INT64, []))
    assert [run(given).tolist() for given in (np.array([7]), [7], 7)] == [7] * 3


def test_arrays_are_read_in_place_and_outputs_are_the_callers():
    session = tenon.InferenceSession(model_of("Neg", FLOAT))
    x, y = np.zeros(3, np.float32), np.zeros(3, np.float32)
    binding = session.io_binding()
    binding.bind_cpu_input("x", x)
    binding.bind_ortvalue_output("y", tenon.OrtValue.ortvalue_from_numpy(y))
    x += 2
    session.run_with_iobinding(binding)
    assert y.tolist() == [-2] * 3

    weights = [numpy_helper.from_array(np.float32([5]), "w")]
    model = make_model([], [helper.make_value_info("x", FLOAT)], ["x", "w"], weights)
    session = tenon.InferenceSession(model.SerializeToString())
    for output in session.run(None, {"x": x}):
        output += 1
    kept = session.run(None, {"x": x})
    del session
    gc.collect()
    assert [one.tolist() for one in kept] == [[2] * 3, [5]]


def test_strings():
    run = identity(object)
    words = [["a", ""], ["größe", "nul\0 inside"]]
    for given in [words, np.array(words), np.array(words, object), np.array(words, "T")]:
        assert run(given).tolist() == words
    assert run(np.array([1, np.nan], object)).tolist() == ["1", "nan"]
    assert run(np.array([b"\xff"]))[0].encode(errors="surrogateescape") == b"\xff"


def test_sequences_optionals_and_maps():
    items = [np.float32([1, 2]), np.float32([[3]])]
    for given in [items, []]:
        found = identity(helper.make_sequence_type_proto(FLOAT))(given)
        assert [one.tolist() for one in found] == [one.tolist() for one in given]
    optional = helper.make_optional_type_proto(FLOAT)
    assert identity(optional)(items[0]).tolist() == [1, 2]
    assert identity(optional)(None) is None
    assert tenon.InferenceSession(model_of("Identity", optional)).run(None, {}) == [None]

    ml = {"domain": "ai.onnx.ml"}
    words = helper.make_map_type_proto(onnx.TensorProto.STRING, FLOAT)
    for model, x in [
        (model_of("ZipMap", FLOAT, classlabels_strings=["a", "b"], **ml), np.float32([[1, 2]])),
        (model_of("ZipMap", FLOAT, classlabels_int64s=[4, 2], **ml), np.float32([[1, 2]])),
        (model_of("DictVectorizer", words, string_vocabulary=["a", "b"], **ml), {"b": 0.5}),
    ]:
        ours, theirs = (engine.InferenceSession(model) for engine in (tenon, onnxruntime))
        np.testing.assert_equal(ours.run(None, {"x": x}), theirs.run(None, {"x": x}))
        assert ours.get_inputs()[0].type == theirs.get_inputs()[0].type
        assert ours.get_outputs()[0].type == theirs.get_outputs()[0].type


@pytest.mark.parametrize(
    ("dtype", "given", "message"),
    [
        ("f", np.zeros(2), "must be float32, found float64"),
        ("f", None, "is missing"),
        ("f", {}, "expected an array, found dict"),
        ("f", [[1], [1, 2]], "expected values of float32"),
        ("f", np.zeros(1, "M8[s]"), "ONNX has no type like datetime64"),
        ("f", np.zeros([1] * 20, "f"), "at most 12 dimensions"),
        ("l", [1.5], "do not fit"),
        ("B", [256], "expected values of uint8"),
    ],
)
def test_a_wrong_input_is_refused_by_name(dtype, given, message):
    with pytest.raises(InvalidArgument, match=f"input 'x'.*{message}"):
        identity(dtype)(given)
