"""Inputs as people save them."""

import zipfile

import numpy as np
import onnx
import pytest
from conftest import BUILD, declare, make_model, run, tenon
from onnx import helper, numpy_helper

GRID = np.arange(24, dtype=np.float32).reshape(2, 3, 4)


def echo(folder, dtypes, *arguments, status=0):
    """Runs a model whose outputs are its inputs. Returns them, and what it has said."""
    inputs = [
        declare(name, None, helper.np_dtype_to_tensor_dtype(np.dtype(dtype)))
        for name, dtype in dtypes.items()
    ]
    onnx.save(make_model([], inputs, dtypes), folder / "model.onnx")
    flags = [word for argument in arguments for word in ("--input", argument)]
    flags += ["--output-dir", folder / "out", "--format", "pb"]
    said = tenon("run", folder / "model.onnx", *flags, status=status).stderr
    files = sorted(folder.glob("out/*.pb"))
    return [numpy_helper.to_array(onnx.load_tensor(file)) for file in files], said


@pytest.mark.parametrize("version", [(1, 0), (2, 0), (3, 0)])
@pytest.mark.parametrize(
    "array",
    [
        GRID,
        GRID.astype(">f4"),
        GRID.astype(">c16") * 1j,
        np.asfortranarray(GRID.astype(">i2")),
        GRID > 3,
        np.array(2.5, np.float16),
        np.asfortranarray(GRID[:, :0]),
    ],
)
def test_npy(tmp_path, version, array):
    with (tmp_path / "x.npy").open("wb") as file:
        np.lib.format.write_array(file, array, version)
    native = array.astype(array.dtype.newbyteorder("="))
    (found,), said = echo(tmp_path, {"x": native.dtype}, f"x={tmp_path}/x.npy")
    np.testing.assert_array_equal(found, native, strict=True)
    assert said == ""


@pytest.mark.parametrize("dtype", ["<U7", ">U7", "S7"])
def test_npy_of_text(tmp_path, dtype):
    words = [["a", ""], ["b c", "seven.." if dtype == "S7" else "größe😀"]]
    np.save(tmp_path / "x.npy", np.asfortranarray(np.array(words, dtype)))
    assert echo(tmp_path, {"x": object}, f"x={tmp_path}/x.npy")[0][0].tolist() == words


@pytest.mark.parametrize("save", [np.savez, np.savez_compressed])
def test_npz(tmp_path, save):
    large = np.random.default_rng(0).random(300_000, np.float32)
    dtypes, file = {"a": "f4", "b/c": "f4"}, tmp_path / "x.npz"
    save(file, **{"b/c": GRID, "a": large})
    for arguments in ([file], [f"a={file}", f"b/c={file}"]):
        np.testing.assert_equal(echo(tmp_path, dtypes, *arguments)[0], [large, GRID])
    save(file, GRID[:0], GRID.astype(float))
    np.testing.assert_equal(echo(tmp_path, dtypes, file)[0], [GRID[:0], GRID])
    assert "found 'arr_0', 'arr_1'" in echo(tmp_path, dtypes, f"a={file}", status=1)[1]


def test_npz_names_need_no_locale(tmp_path, monkeypatch):
    monkeypatch.setenv("LC_ALL", "C")
    np.savez(tmp_path / "x.npz", **{"größe": GRID})
    found, _ = echo(tmp_path, {"größe": "f4"}, tmp_path / "x.npz")
    np.testing.assert_equal(found, [GRID])


def test_npz_with_a_long_comment_or_padding(tmp_path):
    file = tmp_path / "x.npz"
    np.savez(file, x=GRID)
    padded = file.read_bytes() + bytes(20_000)
    with zipfile.ZipFile(file, "a") as archive:
        archive.comment = b"c" * 30_000
    for content in (file.read_bytes(), padded):
        file.write_bytes(content)
        np.testing.assert_equal(echo(tmp_path, {"x": "f4"}, file)[0], [GRID])


def test_an_empty_npz_gives_no_input(tmp_path):
    np.savez(tmp_path / "x.npz")
    message = echo(tmp_path, {"x": "f4"}, tmp_path / "x.npz", status=1)[1]
    assert "archive" not in message


def test_an_npz_never_loses_a_member(tmp_path):
    file = tmp_path / "x.npz"
    np.savez(file, a=GRID, b=-GRID)
    whole = file.read_bytes()
    offset = whole.rindex(b"PK\1\2") + 42
    file.write_bytes(whole[:offset] + bytes(4) + whole[offset + 4 :])
    assert "damaged" in echo(tmp_path, {"a": "f4", "b": "f4"}, file, status=1)[1]


@pytest.mark.parametrize("names", [["a\\b"], ["a/b", "a\\b"], ["e\u0301"]])
def test_an_npz_never_feeds_an_input_of_another_name(tmp_path, names):
    np.savez(tmp_path / "x.npz", **dict.fromkeys(names, GRID))
    message = echo(tmp_path, {"a/b": "f4", "\u00e9": "f4"}, tmp_path / "x.npz", status=1)[1]
    assert "save the array under another" in message


def test_npz_with_64_bit_records(tmp_path, monkeypatch):
    monkeypatch.setattr("zipfile.ZIP64_LIMIT", 10)
    np.savez(tmp_path / "x.npz", a=GRID, b=-GRID)
    assert b"PK\6\6" in (tmp_path / "x.npz").read_bytes()
    found, _ = echo(tmp_path, {"a": "f4", "b": "f4"}, tmp_path / "x.npz")
    np.testing.assert_equal(found, [GRID, -GRID])


@pytest.mark.parametrize("save", [np.savez, np.savez_compressed])
def test_a_damaged_npz(tmp_path, save):
    file = tmp_path / "x.npz"
    save(file, x=GRID)
    whole = file.read_bytes()
    for content, message in [
        (whole[:100], "truncated"),
        (whole[:100] + bytes([whole[100] ^ 1]) + whole[101:], "'x.npy': it is damaged"),
    ]:
        file.write_bytes(content)
        assert message in echo(tmp_path, {"x": "f4"}, file, status=1)[1]


@pytest.mark.parametrize(
    ("array", "dtype"),
    [
        (np.array([0.1, -3e38, 1e-60, np.inf, np.nan]), "float32"),
        (np.array([0.1, 65504]), "float16"),
        (np.array([-(2**31), 7], np.int32), "int64"),
        (np.array([-(2**31), 2**31 - 1]), "int32"),
    ],
)
def test_numpys_default_types_are_converted_with_a_note(tmp_path, array, dtype):
    np.save(tmp_path / "x.npy", array)
    (found,), said = echo(tmp_path, {"x": dtype}, f"x={tmp_path}/x.npy")
    np.testing.assert_array_equal(found, array.astype(dtype), strict=True)
    assert f"note: input 'x' is converted from {array.dtype} to {dtype}" in said


@pytest.mark.parametrize(
    ("array", "dtype", "message"),
    [
        (np.array([1, 1e39]), "f4", "element 1, 1e+39, does not fit"),
        (np.array([2**31]), "i4", "element 0, 2147483648, does not fit"),
        (np.array([1], np.uint8), "f4", "must be float32, found uint8[1]"),
        (np.array([None]), "f4", "pickled"),
        (np.zeros(1, "f4,i4"), "f4", "records"),
    ],
)
def test_what_does_not_fit_is_refused(tmp_path, array, dtype, message):
    np.save(tmp_path / "x.npy", array)
    assert message in echo(tmp_path, {"x": dtype}, f"x={tmp_path}/x.npy", status=1)[1]


def test_a_pb_file_is_never_converted(tmp_path):
    onnx.save_tensor(numpy_helper.from_array(np.ones(1)), tmp_path / "x.pb")
    assert "must be float32" in echo(tmp_path, {"x": "f4"}, f"x={tmp_path}/x.pb", status=1)[1]


def test_paths_with_spaces_signs_and_other_scripts(tmp_path):
    folder = tmp_path / "мои 模型 a=b"
    folder.mkdir()
    np.save(folder / "x.npy", GRID)
    np.savez(folder / "x.npz", **{"k=v": GRID})
    for argument in (f"k=v={folder}/x.npy", folder / "x.npz"):
        np.testing.assert_equal(echo(folder, {"k=v": "f4"}, argument)[0], [GRID])


@pytest.mark.parametrize("names", [["a.npy", "b.npz"], ["input_0.npy", "input_1.npz"]])
def test_a_folder_is_read_by_name_or_position_and_never_replaced_by_noise(tmp_path, names):
    model, folder = tmp_path / "model.onnx", tmp_path / "in"
    onnx.save(make_model([], [declare(name, GRID.shape) for name in "ab"], "ab"), model)
    folder.mkdir()
    command = ["run", model, "--input-dir", folder, "--make-up-inputs", "--output-dir", folder]
    assert "missing input 'a'" in tenon(*command, status=1).stderr
    np.save(folder / names[0], GRID)
    np.savez(folder / "B.npz", -GRID)
    assert "missing input 'b'; expected a file named after it" in tenon(*command, status=1).stderr
    (folder / "B.npz").rename(folder / names[1])
    for _ in range(2):
        tenon(*command)
        np.testing.assert_equal([np.load(folder / f"output_{i}.npy") for i in "01"], [GRID, -GRID])
    onnx.save_tensor(numpy_helper.from_array(GRID), folder / "a.pb")
    assert "give input 'a'" in tenon(*command, status=1).stderr


def test_models_and_inputs_may_come_through_pipes(dense, tmp_path):
    model, x, _ = dense
    np.savez(tmp_path / "x.npz", x=np.load(x))
    onnx.save_tensor(numpy_helper.from_array(np.load(x)), tmp_path / "x.pb")

    def shell(line):
        return run("bash", "-c", line, BUILD / "bin/tenon", cwd=tmp_path).stdout

    expected = tenon("run", model, "--input", f"x={x}").stdout
    for given in ["x=<(cat x.npy)", "x=<(cat x.npz)", "x=<(cat x.pb)", "<(cat x.npz)"]:
        assert shell(f'cat model.onnx | "$0" run /dev/stdin --input {given}') == expected
    shell('"$0" bench <(cat model.onnx) --input x=<(cat x.npy) --seconds 0 --profile')
    shell('"$0" pack <(cat model.onnx) -o program')
    assert shell('"$0" run <(cat program) --input x=x.npy') == expected
