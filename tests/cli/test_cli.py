import json
import re

import numpy as np
import onnx
import pytest
from conftest import declare, make_model, tenon
from onnx import helper, numpy_helper


def test_run_writes_outputs_in_both_formats(dense, tmp_path):
    model, x, y = dense
    done = tenon("run", "--input", f"x={x}", model, "--output-dir", tmp_path / "out")
    assert done.stdout.startswith("y: float32[1, 2] 0.377540")
    np.testing.assert_allclose(np.load(tmp_path / "out/output_0.npy"), y, atol=1e-6)
    tenon("run", model, "--input", f"x={x}", "--output-dir", tmp_path, "--format", "pb")
    written = onnx.load_tensor(tmp_path / "output_0.pb")
    assert written.name == "y"
    np.testing.assert_allclose(numpy_helper.to_array(written), y, atol=1e-6)


@pytest.mark.parametrize("stored_name", ["x", "", "other"])
def test_input_folder_binds_by_name_or_position(dense, tmp_path, stored_name):
    model, x, _ = dense
    onnx.save_tensor(numpy_helper.from_array(np.load(x), stored_name), tmp_path / "input_0.pb")
    assert "0.377540" in tenon("run", model, "--input-dir", tmp_path).stdout


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        ([], 1, "missing input 'x' (float32[n, 3])"),
        (["--input", "x=absent.npy"], 1, "'absent.npy': cannot read"),
        (["--shape", "z=1"], 1, "no input 'z'"),
        (["--shape", "x=1x4"], 1, "must be float32[n, 3], found float32[1, 4]"),
        (["--set", "math.activation=exact"], 1, "Did you mean 'math.activations'?"),
        (["--set", "math.activations=exakt"], 1, "Did you mean 'exact'?"),
        (["--set", "cpu.isa=neon"], 1, "this processor lacks"),
        (["--input", "x"], 2, "NAME=FILE"),
        (["--shape", "x=1x"], 2, "such as 1x128"),
        (["--format", "csv"], 2, "csv"),
        (["--no-such-flag"], 2, "--no-such-flag"),
    ],
)
def test_refusals_have_a_status_and_a_cause(dense, arguments, status, message):
    assert message in tenon("run", dense[0], *arguments, status=status).stderr


def test_bench_reports_times_and_a_profile(dense):
    arguments = ["bench", dense[0], "--seconds", 0.02, "--shape", "x=7x3", "--profile"]
    report = json.loads(tenon(*arguments, "--json", "--threads", 2).stdout)
    assert 0 < report["median_ms"] <= report["p90_ms"]
    assert report["load_ms"] > 0
    assert report["peak_rss_mb"] > 0
    assert report["threads"] == 2
    assert {node["op_type"] for node in report["nodes"]} == {"FusedMatMul"}
    for node in report["nodes"]:
        assert node["shape"].startswith("[7, ")
        assert "packed" in node["variant"]
        assert node["operations"] > 0 < node["bytes"]
    totals, nodes = tenon(*arguments).stdout.split("\n\n")[-2:]
    assert re.search(r"100.0%  FusedMatMul +\d", totals)
    assert re.search(r"FusedMatMul +\[7, \d+\] .* G(FLOP|B)/s .*%", nodes)


def test_inspect_tells_why_a_pattern_did_not_match(tmp_path):
    def why(*nodes, outputs=("y",), flags=()):
        made = [helper.make_node(op, ins, [out], name=out) for op, ins, out in nodes]
        onnx.save(make_model(made, [declare("x", [4]), declare("z", [4])], outputs), model)
        return tenon("inspect", model, "--why", "FusedSilu", *flags).stdout

    model, gate = tmp_path / "model.onnx", ("Sigmoid", ["x"], "gate")
    assert why(gate, ("Mul", ["x", "gate"], "y")) == "FusedSilu: fused 1 time\n"
    other_input = why(gate, ("Mul", ["z", "gate"], "y"))
    assert "fused 0 times" in other_input
    assert "would end at node 'y' (Mul)" in other_input
    assert re.search("Obstacle: .*'[xz]'", other_input)
    shared = why(gate, ("Mul", ["x", "gate"], "y"), outputs=["y", "gate"], flags=["--json"])
    assert re.search("'gate'.* read", json.loads(shared)["obstacle"])
    assert "Tanh" in why(("Tanh", ["x"], "gate"), ("Mul", ["x", "gate"], "y"))
    assert "no node is" in why(("Tanh", ["x"], "y"))
    assert "switched off" in why(("Tanh", ["x"], "y"), flags=["--set", "graph.optimize=none"])
    assert "FusedGelu" in tenon("inspect", model, "--why", "Relu", status=2).stderr


def test_inspect_shows_variants_and_keeps_names_inert(dense):
    settings = ["--set", "gemm.precision=bf16", "--set", "math.activations=exact"]
    report = json.loads(tenon("inspect", dense[0], "--json", *settings).stdout)
    assert report["inputs"] == [{"name": "x", "type": "float32", "shape": ["n", 3]}]
    assert [weight["name"] for weight in report["constant_initializers"]] == ["w"]
    assert "bf16" in report["nodes"][0]["variant"]
    assert report["nodes"][0]["variant"].endswith("+Sigmoid exact")
    assert report["arena_bytes"] is None
    unfused = ["--shape", "x=16x3", "--set", "graph.disable_passes=fuse_epilogues"]
    assert "Arena: 128 bytes" in tenon("inspect", dense[0], *unfused).stdout
    assert "\x1b" not in tenon("inspect", dense[0], *unfused).stdout
    assert r"gate \"\\x1b" in tenon("inspect", dense[0], "--dot", *unfused).stdout


def test_inspect_lists_every_unsupported_node(tmp_path):
    nodes = [helper.make_node(f"Odd{i}", [f"v{i}"], [f"v{i + 1}"]) for i in range(30)]
    onnx.save(make_model(nodes, [declare("v0", [1])], ["v30"]), tmp_path / "model.onnx")
    done = tenon("inspect", tmp_path / "model.onnx", "--json", status=1)
    assert len(json.loads(done.stdout)["unsupported"]) == 30
    assert all(f"(Odd{i})" in done.stderr for i in range(30))


def test_trace_is_in_chrome_format(dense, tmp_path):
    tenon("run", dense[0], "--make-up-inputs", "--parallel", "--trace", tmp_path / "trace.json")
    events = json.loads((tmp_path / "trace.json").read_text())["traceEvents"]
    assert {event["cat"] for event in events} == {"load", "build", "pass", "plan", "run", "node"}
    assert all(event["ph"] == "X" and event["dur"] >= 0 for event in events)


@pytest.mark.parametrize(("error", "status"), [(0, 0), (0.01, 1)])
@pytest.mark.parametrize("judging", [[], ["--relative-l2", 1e-4]])
def test_test_judges_outputs(dense, tmp_path, error, status, judging):
    data = tmp_path / "test_data_set_0"
    data.mkdir()
    onnx.save_tensor(numpy_helper.from_array(np.load(dense[1])), data / "input_0.pb")
    onnx.save_tensor(numpy_helper.from_array(dense[2] + np.float32(error)), data / "output_0.pb")
    assert f"{1 - status} passed" in tenon("test", tmp_path, *judging, status=status).stdout


def test_options_lists_keys_and_aliases():
    listing = tenon("options").stdout
    assert "gemm.precision=fp32|bf16 (default fp32)" in listing
    assert "session.set_denormal_as_zero" in listing
