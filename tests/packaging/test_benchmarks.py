"""That the benchmarks run and cover every kernel. Nothing here judges a time."""

import json
import os
import platform
import re
import sys

import pytest
from conftest import BUILD, DIGITS, OUTSIDE, ROOT, build_project, in_the_sweep, packaged, run, tenon


@pytest.fixture(scope="module")
def report():
    flags = ["--benchmark_min_time=0", "--benchmark_format=json"]
    return json.loads(run(BUILD / "bin/bench_kernels", *flags).stdout)


def test_every_operator_has_a_benchmark_with_a_rate(report):
    for row in report["benchmarks"]:
        assert "error_message" not in row, row
        assert row.get("GFLOP/s", row.get("GB/s")) > 0, row
        assert row["%peak"] > 0, row
    measured = {row["name"].split("/")[0] for row in report["benchmarks"]}
    listed = [line.split() for line in tenon("ops").stdout.split("\n\n")[0].splitlines()]
    assert measured == {f"{name}-{opsets.split('-')[0]}" for name, opsets, *_ in listed}


def test_types_instruction_sets_and_variants_each_have_one(report):
    names = {row["name"] for row in report["benchmarks"]}
    isa = re.search(r"this processor uses (\w+)", tenon("ops").stdout)[1]
    assert f"Sigmoid-6/float32/{isa}/math.activations=exact" in names
    assert f"MatMul-1/float32/{isa}/gemm.precision=bf16" in names
    assert any(name.startswith("MatMul-1/int64/") for name in names)
    assert not any(name.startswith("Relu-") and "=" in name for name in names)


def test_two_runs_are_compared(tmp_path):
    def write(name, **times):
        rows = [
            {"run_name": key, "run_type": "iteration", "real_time": time, "time_unit": "us"}
            for key, repetitions in times.items()
            for time in repetitions
        ]
        (tmp_path / name).write_text(json.dumps({"benchmarks": rows}))
        return tmp_path / name

    before = write("before.json", a=[4, 90, 4], b=[1], gone=[1])
    after = write("after.json", a=[1], b=[2])
    script = ROOT / "bench/compare_kernels.py"
    table = run(sys.executable, script, before, after, "--chart", tmp_path / "chart.png").stdout
    assert "| a | 4.00 | 1.00 | 4.00 |" in table
    assert "| b | 1.00 | 2.00 | 0.50 |" in table
    assert "| Geometric mean of 2 | | | 1.41 |" in table
    assert "Only in before.json: gone" in table
    assert (tmp_path / "chart.png").read_bytes().startswith(b"\x89PNG")


@packaged
@in_the_sweep
@pytest.mark.skipif(platform.machine() != "x86_64", reason="they are built for AVX2")
def test_the_footprint_programs_agree_on_a_small_model(prefix, monkeypatch):
    """TENON_PEER is a conda environment with onnxruntime-cpp, if there is one."""
    monkeypatch.syspath_prepend(ROOT / "bench")
    from footprint import write_small_network

    small, peer = OUTSIDE / "small.onnx", os.environ.get("TENON_PEER", "")
    write_small_network(small)
    models = [f"-DCLASSIFIER={DIGITS}", "-DIMAGE=1x1x8x8", f"-DSMALL={small}", f"-DPEER={peer}"]
    built = build_project("bench/footprint", "footprint", f"-DCMAKE_PREFIX_PATH={prefix}", *models)
    compiled = run(built / "compiled", built / "generated/classifier/Classifier.weights")
    assert int(compiled.stdout) == int(run(built / "loading", DIGITS, 1, 1, 8, 8).stdout)
    assert len(run(built / "against_session", DIGITS).stdout.splitlines()) == 4
    assert run(built / "count_allocations").stdout.endswith(": 0\n")
    if peer:
        assert len(run(built / "against_peer", small).stdout.splitlines()) == 3
