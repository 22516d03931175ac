"""`--plugin`, and the files that it must refuse."""

import json
import re
import shutil

import numpy as np
import onnx
import pytest
from conftest import BUILD, DIGITS, ROOT, declare, make_model, packaged, run, tenon
from onnx import helper

SILU = BUILD / "bin/silu_plugin.so"


@pytest.fixture
def silu_model(tmp_path):
    node = helper.make_node("Silu", ["x"], ["y"], domain="example", alpha=2.0)
    model = make_model([node], [declare("x", [3])], ["y"])
    model.opset_import.append(helper.make_opsetid("example", 1))
    helper.set_model_props(model, {"plugin": str(SILU)})
    onnx.save(model, tmp_path / "model.onnx")
    return tmp_path / "model.onnx"


def test_every_command_that_runs_or_lists_takes_a_plugin(silu_model, tmp_path):
    x = np.float32([-1, 0, 2])
    np.save(tmp_path / "x.npy", x)
    feed = ["--input", f"x={tmp_path}/x.npy"]
    tenon("run", silu_model, *feed, "--plugin", SILU, "--output-dir", tmp_path)
    expected = x / (1 + np.exp(-2 * x))
    np.testing.assert_allclose(np.load(tmp_path / "output_0.npy"), expected, atol=1e-6)
    tenon("bench", silu_model, "--plugin", SILU, "--plugin", SILU, "--seconds", 0)
    assert "example.Silu" in tenon("ops", "--plugin", SILU.name, cwd=SILU.parent).stdout
    listed = tenon("options", "--plugin", BUILD / "bin/sample_plugin.so").stdout
    assert "sample.gain=" in listed
    assert listed.count("math.activations=") == 1


def test_a_plugins_pattern_fuses(tmp_path):
    nodes = [
        helper.make_node("Mul", ["x", "two"], ["a"]),
        helper.make_node("Sigmoid", ["a"], ["b"]),
        helper.make_node("Mul", ["x", "b"], ["y"]),
    ]
    two = helper.make_tensor("two", onnx.TensorProto.FLOAT, [], [2])
    onnx.save(make_model(nodes, [declare("x", [3])], ["y"], [two]), tmp_path / "model.onnx")
    report = json.loads(
        tenon("inspect", tmp_path / "model.onnx", "--json", "--plugin", SILU).stdout
    )
    assert [node["op_type"] for node in report["nodes"]] == ["Silu"]


def test_only_the_flag_loads_code(silu_model, tmp_path):
    assert "example.Silu" in tenon("run", silu_model, "--make-up-inputs", status=1).stderr
    refused = tenon("run", silu_model, "--set", f"plugin={SILU}", status=1)
    assert "unknown option" in refused.stderr
    program = tmp_path / "program"
    tenon("pack", silu_model, "-o", program, "--plugin", SILU)
    assert "example.Silu" in run(program, "run", "--make-up-inputs", status=1).stderr
    run(program, "run", "--make-up-inputs", "--plugin", SILU)


def of_another_release(data):
    return re.sub(rb"(tenon release: )\d\.\d\.\d", rb"\g<1>9.8.7", data)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (of_another_release, r"was built for tenon 9\.8\.7\+\w+, but this is \d"),
        (lambda data: data[: len(data) // 2], "is truncated"),
        (lambda data: b"", "expected a shared library"),
        (lambda data: DIGITS.read_bytes(), "expected a shared library"),
        (lambda data: data.replace(b"tenon release", b"other project"), "found another library"),
        (lambda data: data.replace(b"libstdc++.so", b"libabsent.so"), "cannot load .*libabsent"),
    ],
)
def test_a_wrong_file_is_refused_by_name(change, message, tmp_path):
    (tmp_path / "wrong.so").write_bytes(change(SILU.read_bytes()))
    error = tenon("ops", "--plugin", tmp_path / "wrong.so", status=1).stderr
    assert re.search(rf"wrong\.so.*{message}", error)


def test_two_kernels_for_one_operator_are_refused(tmp_path):
    copy = shutil.copy(SILU, tmp_path / "copy.so")
    error = tenon("ops", "--plugin", SILU, "--plugin", copy, status=1).stderr
    assert "copy.so: two kernels of operator Silu overlap" in error


def test_the_xnnpack_plugin_uses_only_public_names():
    for path in (ROOT / "plugins").rglob("*.[ch]pp"):
        assert "detail" not in path.read_text(), path


@packaged
def test_a_build_without_xnnpack_leaves_out_the_plugin(tmp_path):
    hide = tmp_path / "hide.cmake"
    hide.write_text(
        f"set(CMAKE_FIND_ROOT_PATH {tmp_path})\nset(CMAKE_FIND_ROOT_PATH_MODE_LIBRARY ONLY)\n"
    )
    flags = ["-B", tmp_path / "build", f"-DCMAKE_PROJECT_tenon_xnnpack_INCLUDE={hide}"]
    assert "no XNNPACK plug-in" in run("cmake", "-S", ROOT, "--preset", "release", *flags).stdout


@packaged
def test_the_installed_program_runs_on_the_installed_xnnpack_plugin(prefix):
    (plugin,) = prefix.glob("lib*/**/*xnnpack*")
    wholly = ["--set", "session.disable_cpu_ep_fallback=1"]
    flags = ["--make-up-inputs", "--plugin", plugin, "--provider", "xnnpack", *wholly]
    assert "float32[1, 10]" in run(prefix / "bin/tenon", "run", DIGITS, *flags).stdout
