"""Each example, as built inside the tree and as a project of its own against the package."""

import os
import re
import sys
from pathlib import Path

import matplotlib
import numpy as np
import onnx
import pytest
from conftest import BUILD, CACHE, DIGITS, ROOT, build_project, packaged, run

EXAMPLES = ROOT / "examples"


@pytest.fixture(params=["in the tree", pytest.param("standalone", marks=packaged)])
def programs(request):
    """The folder with the programs of the example that the test is named after."""
    if request.param == "in the tree":
        return BUILD / "bin"
    name = request.function.__name__.removeprefix("test_")
    if name not in ("custom_kernel", "streaming_lstm") and "TENON_FULL_SWEEP" not in os.environ:
        pytest.skip("TENON_FULL_SWEEP builds every example as a project of its own")
    prefix = request.getfixturevalue("prefix")
    return build_project(EXAMPLES / name, name, f"-DCMAKE_PREFIX_PATH={prefix}")


def test_no_example_is_left_out():
    projects = [path.parent for path in EXAMPLES.glob("*/CMakeLists.txt")]
    # tests/ports has the test of the web page.
    assert [path.name for path in projects if f"test_{path.name}" not in globals()] == [
        "web_digits"
    ]


def test_digits(programs):
    last_line = run(programs / "digits", DIGITS).stdout.splitlines()[-1]
    assert last_line.split()[::2] == ["2", "0", "7", "4"]
    assert DIGITS.stat().st_size < 200_000


def test_camera_pipeline(programs):
    any_device = os.environ | {"OPENCV_OPENCL_DEVICE": ":ALL:0"}
    report = run(programs / "camera_pipeline", DIGITS, env=any_device).stdout
    assert re.findall(r"shown (\d), read \1", report) == ["2", "0", "7", "3"]


def test_direct_calls(programs):
    # The hidden layer is [0.5, 1, 1] and the scores are [0.25, 0.5].
    lines = run(programs / "direct_calls").stdout.splitlines()
    assert lines == ["direct: 0.4378 0.5622", "prepared: 0.4378 0.5622"]


def test_minimal_engine(programs):
    assert run(programs / "minimal_engine").stdout == "engine: 0.4378 0.5622\n"


def test_kernel_options(programs):
    default, *others = run(programs / "kernel_options").stdout.splitlines()
    assert default == "default: smooth -0.072 0.731 3.928"
    assert others == [f"{way}: hard -0.000 0.667 4.000" for way in ("typed", "text", "pinned")]


def test_custom_kernel(programs, request, tmp_path):
    installed = programs != BUILD / "bin"
    tenon = (request.getfixturevalue("prefix") if installed else BUILD) / "bin/tenon"
    model = onnx.parser.parse_model("""<ir_version: 10, opset_import: ["example": 1]>
        silu (float[1] x) => (float[1] y) { y = example.Silu(x) }""")
    onnx.save(model, tmp_path / "model.onnx")
    np.save(tmp_path / "x.npy", np.float32([1]))
    flags = ["--plugin", programs / "silu_plugin.so", "--input", f"x={tmp_path}/x.npy"]
    run(tenon, "run", tmp_path / "model.onnx", *flags, "--output-dir", tmp_path)
    assert np.load(tmp_path / "output_0.npy") == pytest.approx([0.7310586])

    run(programs / "silu_test")
    report = run(programs / "silu_bench", "--benchmark_min_time=0").stdout
    for types in ("float32", "float64"):
        assert re.search(rf"example.Silu-1/{types}/\w+ .* %peak=\S+ GB/s=", report)
    files = (EXAMPLES / "custom_kernel").iterdir()
    assert sum(len(path.read_text().splitlines()) for path in files) < 60


def test_streaming_lstm(programs):
    report = run(programs / "streaming_lstm").stdout
    noisy, clean, forgetful = map(float, re.findall(r"(\S+) dB", report))
    assert clean > noisy + 5
    assert clean > forgetful + 1


def test_chat(programs, tmp_path):
    """The model answers with the next greater token, so only its cache can show a fault."""
    model = onnx.parser.parse_model("""<ir_version: 10, opset_import: ["": 21]>
        counter (int64[1, N] input_ids, int64[1, T] attention_mask, int64[1, P] past)
            => (float[1, 1, 10] logits, int64[1, T] present)
            <int64 depth = {10}, float[2] marks = {0, 99}, int64 one = {1}> {
          present = Concat<axis = 1>(past, input_ids)
          greatest = ReduceMax(present)
          next = Add(greatest, one)
          logits = OneHot(next, depth, marks)
        }""")
    onnx.save(model, tmp_path / "model.onnx")
    for temperature in (0, 1):
        talk = run(programs / "chat", tmp_path / "model.onnx", 9, temperature, input="1 5\n1 2\n")
        assert talk.stdout == "6\n7\n8\n\n3\n4\n5\n6\n7\n8\n\n"


def test_own_runner(programs, tmp_path):
    listed = run(programs / "own_runner", "ops").stdout
    assert re.search(r"Gemm .* T in {float32}\n", listed)
    assert "LSTM" not in listed
    run(programs / "own_runner", "pack", DIGITS, "-o", tmp_path / "digits")
    assert "float32[1, 10]" in run(tmp_path / "digits", "run", "--make-up-inputs").stdout


@pytest.fixture(scope="session")
def classifier():
    folder = CACHE / "photo"
    if not (folder / "labels.txt").exists():
        run(sys.executable, EXAMPLES / "classify_photo/get_model.py", folder)
    return folder / "resnet18.onnx", folder / "labels.txt"


def test_classify_photo(programs, classifier):
    portrait = Path(matplotlib.get_data_path()) / "sample_data/grace_hopper.jpg"
    assert "uniform" in run(programs / "classify_photo", *classifier, portrait).stdout
    refused = run(programs / "classify_photo", *classifier, DIGITS, status=1)
    assert "cannot read the photo" in refused.stderr
    needed = run(BUILD / "bin/tenon", "ops", classifier[0]).stdout
    assert needed == (EXAMPLES / "classify_photo/operators.txt").read_text()
