"""No command loses a user's file."""

import signal
import subprocess
import time

import numpy as np
import onnx
import pytest
from conftest import BUILD, declare, make_model, tenon
from onnx import numpy_helper

READ = "this command reads the file"
COMPILE = "compile m.onnx --name Net --shape x=1x3 -o ."
RUN = "run m.onnx --make-up-inputs"
CACHE = "--provider opencl --set ep.context_enable=1 --set ep.context_file_path"


@pytest.fixture
def folder(dense, tmp_path):
    model = onnx.load(dense[0])
    onnx.save(model, tmp_path / "other.onnx")
    options = {"save_as_external_data": True, "size_threshold": 0, "location": "m.data"}
    onnx.save(model, tmp_path / "m.onnx", **options)
    (tmp_path / "link").symlink_to("m.onnx")
    (tmp_path / "twin").hardlink_to(tmp_path / "m.onnx")
    np.save(tmp_path / "output_0.npy", np.load(dense[1]))
    (tmp_path / "output_0.pb").write_bytes((tmp_path / "other.onnx").read_bytes())
    for name in ["notes.txt", "Net.hpp"]:
        (tmp_path / name).write_text("// Written by hand.\n")
    return tmp_path


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


@pytest.mark.parametrize(
    ("command", "name", "reason"),
    [
        ("ops m.onnx -o m.onnx", "m.onnx", READ),
        ("ops m.onnx -o link", "link", READ),
        ("ops m.onnx -o twin", "twin", READ),
        ("ops m.onnx -o notes.txt", "notes.txt", "is not an operator list"),
        (f"{RUN} --trace m.onnx", "m.onnx", READ),
        (f"{RUN} --trace m.data", "m.data", "is not a trace"),
        ("bench --trace other.onnx m.onnx", "other.onnx", "is not a trace"),
        ("inspect m.onnx --trace x.npy", "x.npy", "is not a trace"),
        ("optimize m.onnx -o m.data", "m.data", READ),
        ("optimize m.onnx -o x.npy", "x.npy", "is not an ONNX model"),
        ("optimize m.onnx -o notes.txt", "notes.txt", "is not an ONNX model"),
        ("pack m.onnx -o m.data", "m.data", READ),
        ("pack m.onnx -o other.onnx", "other.onnx", "is not a packed program"),
        (COMPILE, "Net.hpp", "is not code that tenon generated"),
        ("run m.onnx --input x=output_0.npy --output-dir .", "output_0.npy", READ),
        (f"{RUN} --output-dir . --format pb", "output_0.pb", "is not a value"),
        (f"{RUN} {CACHE}=m.onnx", "m.onnx", "is not a program cache"),
        (f"{RUN} {CACHE}=m.data", "m.data", "is not a program cache"),
        (f"{RUN} {CACHE}=other.onnx", "other.onnx", "is not a program cache"),
    ],
)
def test_a_file_that_is_read_or_of_another_kind_is_left_whole(folder, command, name, reason):
    if "opencl" in command and "opencl" not in tenon("ops").stdout:
        pytest.skip("it is not built in")
    before = contents(folder)
    said = tenon(*command.split(), cwd=folder, status=1).stderr
    assert f"{name}': " in said
    assert reason in said
    assert contents(folder) == before


@pytest.mark.parametrize(
    ("command", "name"),
    [
        ("ops m.onnx -o out", "out"),
        (f"{RUN} --trace out", "out"),
        ("optimize m.onnx -o out", "out"),
        ("pack m.onnx -o out", "out"),
        (COMPILE, "Net.hpp"),
        (f"{RUN} --output-dir .", "output_0.npy"),
        (f"{RUN} --output-dir . --format pb", "output_0.pb"),
    ],
)
def test_an_empty_file_or_one_of_its_kind_is_replaced_with_its_permissions(folder, command, name):
    (folder / name).write_bytes(b"")
    (folder / name).chmod(0o750)
    for _ in range(2):
        tenon(*command.split(), cwd=folder)
        assert (folder / name).stat().st_size > 0
        assert (folder / name).stat().st_mode & 0o777 == 0o750


def test_optimize_works_in_place(folder):
    before = tenon(*RUN.split(), cwd=folder).stdout
    tenon("optimize", "m.onnx", "-o", "./m.onnx", cwd=folder)
    assert tenon(*RUN.split(), cwd=folder).stdout == before


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupted_command_leaves_no_part_of_a_file(tmp_path, ending):
    """The model's sparse weights make the writing last long enough."""
    with (tmp_path / "w.bin").open("wb") as sparse:
        sparse.truncate(1 << 30)
    weight = numpy_helper.from_array(np.ones(1, np.float32), "w")
    onnx.external_data_helper.set_external_data(weight, "w.bin")
    weight.ClearField("raw_data")
    model = make_model([], [declare("x", [1])], ["w"], [weight])
    (tmp_path / "m.onnx").write_bytes(model.SerializeToString())
    command = [BUILD / "bin/tenon", "pack", "m.onnx", "-o", "out"]
    with subprocess.Popen(
        command, cwd=tmp_path, preexec_fn=lambda: signal.signal(ending, signal.SIG_DFL)
    ) as process:
        while not any(tmp_path.glob("out.part*")):
            assert process.poll() is None
            time.sleep(0.001)
        process.send_signal(ending)
    assert process.returncode == -ending
    assert sorted(path.name for path in tmp_path.iterdir()) == ["m.onnx", "w.bin"]
