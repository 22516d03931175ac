"""Files as onnx and NumPy write them, which tenon's own writers never do."""

import json

import ml_dtypes
import numpy as np
import onnx
import pytest
from conftest import declare, make_model, tenon
from onnx import helper, numpy_helper

VALUES = np.arange(6, dtype=np.float32).reshape(2, 3)


def read_back(folder, model, *arguments):
    (folder / "model.onnx").write_bytes(model.SerializeToString())
    tenon("run", folder / "model.onnx", "--output-dir", folder, "--format", "pb", *arguments)
    return numpy_helper.to_array(onnx.load_tensor(folder / "output_0.pb"))


def refusal(folder, content):
    (folder / "model.onnx").write_bytes(content)
    return tenon("run", folder / "model.onnx", status=1).stderr


def returning(weight):
    return make_model([], [], [weight.name], [weight])


def external(dims=VALUES.shape, **keys):
    weight = onnx.TensorProto(name="w", data_type=onnx.TensorProto.FLOAT, dims=dims)
    weight.data_location = onnx.TensorProto.EXTERNAL
    for key, value in keys.items():
        weight.external_data.add(key=key, value=str(value))
    return returning(weight)


@pytest.mark.parametrize(
    "dtype",
    [
        "?",
        "i1",
        "u2",
        "i4",
        "u4",
        "i8",
        "u8",
        "f2",
        "f4",
        "f8",
        "c8",
        ml_dtypes.bfloat16,
        ml_dtypes.int4,
    ],
)
def test_typed_fields(tmp_path, dtype):
    values = VALUES.astype(dtype)
    code = helper.np_dtype_to_tensor_dtype(values.dtype)
    found = read_back(tmp_path, returning(helper.make_tensor("w", code, values.shape, values)))
    assert found.dtype == values.dtype
    assert found.tobytes() == values.tobytes()


@pytest.mark.parametrize("indices", [[1, 5], [[0, 1], [1, 2]]])
def test_sparse_initializers(tmp_path, indices):
    model = make_model([], [], ["w"])
    values = numpy_helper.from_array(np.array([7, 8], np.float32), "w")
    positions = numpy_helper.from_array(np.array(indices))
    model.graph.sparse_initializer.append(helper.make_sparse_tensor(values, positions, [2, 3]))
    assert read_back(tmp_path, model).tolist() == [[0, 7, 0], [0, 0, 8]]


def test_external_data(tmp_path):
    (tmp_path / "sub folder").mkdir()
    (tmp_path / "sub folder/w.bin").write_bytes(b"\xff" * 3 + VALUES.tobytes())
    found = read_back(tmp_path, external(location="sub folder/w.bin", offset=3))
    np.testing.assert_array_equal(found, VALUES)


@pytest.mark.parametrize("offset", [0, 3, 4100])
def test_large_external_data_at_any_offset(tmp_path, offset):
    """It is mapped where it is aligned, and read where it is not."""
    values = np.arange(100_000, dtype=np.float32)
    (tmp_path / "w.bin").write_bytes(b"\xff" * offset + values.tobytes())
    found = read_back(tmp_path, external(values.shape, location="w.bin", offset=offset))
    np.testing.assert_array_equal(found, values)


def test_a_model_of_three_gigabytes_is_mapped(tmp_path):
    rows, last = 750_000, np.arange(1024, dtype=np.float32)
    with (tmp_path / "w.bin").open("wb") as sparse:
        sparse.seek((rows - 1) * last.nbytes)
        sparse.write(last.tobytes())
    model = external((rows, 1024), location="w.bin")
    model.graph.node.append(helper.make_node("Gather", ["w", "row"], ["y"]))
    model.graph.input.append(declare("row", [], onnx.TensorProto.INT64))
    model.graph.output[0].name = "y"
    np.save(tmp_path / "row.npy", np.array(-1))
    found = read_back(tmp_path, model, "--input", f"row={tmp_path}/row.npy")
    np.testing.assert_array_equal(found, last)
    report = tenon("bench", tmp_path / "model.onnx", "--seconds", 0, "--json").stdout
    assert json.loads(report)["peak_rss_mb"] < 1000


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"location": "absent.bin"}, "'absent.bin': cannot read"),
        ({"location": "w.bin", "offset": 4}, "cut short"),
        ({"location": "w.bin", "length": 4}, "needs 24 bytes"),
        ({"location": "w.bin", "offset": -1}, "number of bytes"),
        ({"location": "a/../../w.bin"}, "inside the model's folder"),
        ({"location": "/w.bin"}, "inside the model's folder"),
    ],
)
def test_bad_external_data(tmp_path, keys, message):
    (tmp_path / "w.bin").write_bytes(VALUES.tobytes())
    stderr = refusal(tmp_path, external(**keys).SerializeToString())
    assert "initializer 'w'" in stderr
    assert message in stderr


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "empty"),
        (b"version https://git-lfs", "Git LFS"),
        (b"<!DOCTYPE html>", "web page"),
        (b"PK\x03\x04 archive", "zip archive"),
        (returning(numpy_helper.from_array(VALUES, "w")).SerializeToString()[:30], "truncated"),
        (
            returning(
                onnx.TensorProto(name="w", data_type=1, dims=[9], raw_data=b"1")
            ).SerializeToString(),
            "needs 36 bytes, found 1",
        ),
    ],
)
def test_what_is_not_a_model(tmp_path, content, message):
    assert message in refusal(tmp_path, content)


@pytest.mark.parametrize("version", [(1, 0), (2, 0), (3, 0)])
@pytest.mark.parametrize("array", [VALUES, VALUES.astype(">f4"), np.asfortranarray(VALUES)])
def test_npy_as_numpy_saves_it(tmp_path, version, array):
    with (tmp_path / "x.npy").open("wb") as file:
        np.lib.format.write_array(file, array, version)
    model = make_model([], [declare("x", None)], ["x"])
    found = read_back(tmp_path, model, "--input", f"x={tmp_path / 'x.npy'}")
    np.testing.assert_array_equal(found, VALUES)
