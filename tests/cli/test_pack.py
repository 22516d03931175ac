import json
import struct

import numpy as np
import onnx
import pytest
from conftest import BUILD, DIGITS, RELEASE, ROOT, run, tenon

FOOTER = 32


def copy_of(program, change):
    path = program.with_name("changed")
    path.write_bytes(change(bytearray(program.read_bytes())))
    path.chmod(0o755)
    return path


@pytest.fixture
def packed(dense, tmp_path):
    """The dense model with external weights and an option, whose own files are then removed."""
    source = tmp_path / "source/model.onnx"
    source.parent.mkdir()
    onnx.save(onnx.load(dense[0]), source, save_as_external_data=True, size_threshold=0)
    assert len(list(source.parent.iterdir())) == 2
    program = tmp_path / "my program"
    tenon("pack", source, "-o", program, "--set", "math.activations=exact")
    for path in source.parent.iterdir():
        path.unlink()
    return program


def test_it_holds_the_model_its_data_and_its_options(packed, dense, tmp_path):
    _, x, y = dense
    run(packed, "run", "--input", f"x={x}", "--output-dir", tmp_path, env={})
    np.testing.assert_allclose(np.load(tmp_path / "output_0.npy"), y, atol=1e-6)

    def variant(done):
        return json.loads(done.stdout)["nodes"][-1]["variant"].split()[-1]

    assert variant(run(packed, "inspect", "--json")) == "exact"
    assert variant(tenon("inspect", packed, "--json")) == "exact"
    assert variant(run(packed, "inspect", "--json", "--set", "math.activations=fast")) == "fast"
    assert json.loads(run(packed, "bench", "--seconds", 0.01, "--json").stdout)["median_ms"] > 0


def test_the_release_runner_needs_no_protobuf():
    assert "protobuf" not in run("ldd", RELEASE / "bin/tenon").stdout


def test_packing_again_replaces_the_model(packed, tmp_path):
    tenon("pack", DIGITS, "-o", tmp_path / "fresh")
    tenon("pack", DIGITS, "--runner", packed, "-o", tmp_path / "again")
    run(packed, "pack", DIGITS, "-o", packed)
    for program in (tmp_path / "again", packed):
        assert program.read_bytes() == (tmp_path / "fresh").read_bytes()


def test_a_users_runner_is_asked_whether_it_can_run_the_model(dense, tmp_path):
    runner = ["--runner", BUILD / "bin/own_runner", "-o", tmp_path / "out"]
    before = set(tmp_path.iterdir())
    assert "Sigmoid" in tenon("pack", dense[0], *runner, status=1).stderr
    wrong = tenon(
        "pack", DIGITS, "--runner", BUILD / "bin/digits", "-o", tmp_path / "out", status=1
    )
    assert "tenon::run_program" in wrong.stderr
    assert "this command reads the file" in tenon("pack", dense[0], "-o", dense[0], status=1).stderr
    assert set(tmp_path.iterdir()) == before
    tenon("pack", DIGITS, *runner)
    assert "float32[1, 10]" in run(tmp_path / "out", "run", "--make-up-inputs").stdout


def flip(position):
    def change(content):
        content[position] ^= 0x10
        return content

    return change


def runner_bytes(content):
    return struct.unpack_from("<q", content, len(content) - FOOTER)[0]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (flip(-FOOTER - 100), "damaged"),
        (flip(-FOOTER), "damaged"),
        (flip(-FOOTER + 8), "damaged"),
        (flip(-1), "truncated or damaged"),
        (lambda content: flip(runner_bytes(content) - 5)(content), "damaged"),
        (lambda content: content[:-1], "truncated"),
        (lambda content: content[:-150], "truncated"),
        (lambda content: content[: runner_bytes(content)], "truncated"),
        (lambda content: content + b"\n", "truncated or damaged"),
        (lambda content: content[:-16] + struct.pack("<q", 2) + content[-8:], "newer format"),
    ],
)
def test_a_faulty_program_says_so(packed, change, message):
    faulty = copy_of(packed, change)
    for done in (run(faulty, "run", status=1), tenon("inspect", faulty, status=1)):
        assert message in done.stderr
        assert "changed" in done.stderr
        assert done.stdout == ""


def test_a_program_of_format_1_still_opens(dense, tmp_path):
    """The fixture has a shell script for its runner, and the dense model with external weights."""
    stored = ROOT / "tests/fixtures/packed_v1.bin"
    tenon("pack", stored, "-o", tmp_path / "current")
    run(tmp_path / "current", "run", "--input", f"x={dense[1]}", "--output-dir", tmp_path)
    np.testing.assert_allclose(np.load(tmp_path / "output_0.npy"), dense[2], atol=1e-6)
    assert "math.activations=exact" in tenon("inspect", stored).stdout


def test_a_program_cut_inside_its_runner_is_reported_by_inspect(packed):
    cut = copy_of(packed, lambda content: content[:5000])
    assert "truncated" in tenon("inspect", cut, status=1).stderr
