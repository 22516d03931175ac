"""Files as onnx and NumPy write them, which tenon's own writers never do."""

import gzip
import json
import pickle

import ml_dtypes
import numpy as np
import onnx
import pytest
import safetensors.numpy
from conftest import declare, make_model, tenon
from onnx import helper, numpy_helper

VALUES = np.arange(6, dtype=np.float32).reshape(2, 3)
MAPPED = ["--set", "load.map_weights=1"]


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
        ml_dtypes.float6_e2m3fn,
        ml_dtypes.float6_e3m2fn,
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


def test_external_data_of_length_zero(tmp_path):
    (tmp_path / "w.bin").write_bytes(VALUES.tobytes())
    np.testing.assert_array_equal(read_back(tmp_path, external(location="w.bin", length=0)), VALUES)
    assert read_back(tmp_path, external([0, 3], location="absent.bin", length=0)).shape == (0, 3)


@pytest.mark.parametrize("offset", [0, 3, 4100])
def test_large_external_data_at_any_offset(tmp_path, offset):
    """On request it is mapped, where it is aligned."""
    values = np.arange(100_000, dtype=np.float32)
    (tmp_path / "w.bin").write_bytes(b"\xff" * offset + values.tobytes())
    model = external(values.shape, location="w.bin", offset=offset)
    for flags in ([], MAPPED):
        np.testing.assert_array_equal(read_back(tmp_path, model, *flags), values)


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
    found = read_back(tmp_path, model, "--input", f"row={tmp_path}/row.npy", *MAPPED)
    np.testing.assert_array_equal(found, last)
    report = tenon("bench", tmp_path / "model.onnx", "--seconds", 0, "--json", *MAPPED).stdout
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
        (pickle.dumps({}, 2), "pickle, such as a PyTorch checkpoint"),
        (safetensors.numpy.save({"w": VALUES}), "safetensors"),
        (gzip.compress(b"model", mtime=0), "gzip"),
        (b'{"error": "not found"}', "JSON"),
        (b"\x07\x07", "damaged, or in another format"),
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


def linked_model(tmp_path, data_target):
    """A model in a Hugging Face cache, with its data linked to where it is told."""
    snapshot, blobs = tmp_path / "repo/snapshots/1a2b/onnx", tmp_path / "repo/blobs"
    snapshot.mkdir(parents=True)
    blobs.mkdir()
    onnx.save(external(location="data"), blobs / "f00d")
    (tmp_path / data_target).write_bytes(VALUES.tobytes())
    (snapshot / "model.onnx").symlink_to("../../../blobs/f00d")
    (snapshot / "data").symlink_to(f"../../../../{data_target}")
    return snapshot / "model.onnx"


def test_a_model_in_a_hugging_face_cache_loads_and_packs(tmp_path):
    model = linked_model(tmp_path, "repo/blobs/beef")
    tenon("pack", model, "-o", tmp_path / "program")
    for source in (model, tmp_path / "program"):
        tenon("run", source, "--output-dir", tmp_path)
        np.testing.assert_array_equal(np.load(tmp_path / "output_0.npy"), VALUES)


@pytest.mark.parametrize("target", ["secret", "repo/secret"])
def test_a_link_may_not_lead_out_of_the_folder(tmp_path, target):
    said = tenon("run", linked_model(tmp_path, target), status=1).stderr
    assert "a symbolic link leads to" in said


def test_a_linked_folder_may_not_either(tmp_path):
    (tmp_path / "secret").write_bytes(VALUES.tobytes())
    (tmp_path / "model").mkdir()
    (tmp_path / "model/up").symlink_to("..")
    content = external(location="up/secret").SerializeToString()
    assert "a symbolic link leads to" in refusal(tmp_path / "model", content)


def test_a_pointer_is_not_taken_for_weights(tmp_path):
    (tmp_path / "data").write_text("version https://git-lfs.github.com/spec/v1\n" + "0" * 90)
    assert "Git LFS" in refusal(tmp_path, external(location="data").SerializeToString())
