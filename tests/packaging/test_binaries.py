"""What the compiled code holds, and where it runs."""

import platform
import re

import numpy as np
import onnx
import pytest
from conftest import BUILD, DIGITS, NODE_TESTS, RELEASE, failed_cases, known_misses, run
from onnx.reference import ReferenceEvaluator

x86_only = pytest.mark.skipif(platform.machine() != "x86_64", reason="needs an x86-64 build")


def symbols(path):
    return run("nm", "--demangle", "--defined-only", path).stdout


@x86_only
@pytest.mark.parametrize("isa", ["avx2", "avx512"])
def test_code_for_one_instruction_set_shares_no_symbol(isa):
    """The linker could otherwise give such code to a caller on any processor."""
    units = list(BUILD.rglob(f"*.{isa}.cpp.o"))
    functions = [name for unit in units for name in re.findall(r" [TW] (.*)", symbols(unit))]
    assert len(functions) > 40
    assert [name for name in functions if f"::{isa.capitalize()}" not in name] == []


@x86_only
def test_release_runs_a_real_model_without_avx(tmp_path):
    emulated = ["qemu-x86_64", "-cpu", "Nehalem", RELEASE / "bin/tenon"]
    images = np.random.default_rng(0).random((40, 1, 8, 8), np.float32)
    np.save(tmp_path / "images.npy", images)
    arguments = ["run", DIGITS, "--input", f"image={tmp_path}/images.npy", "--output-dir", tmp_path]
    run(*emulated, *arguments)
    (expected,) = ReferenceEvaluator(onnx.load(DIGITS)).run(None, {"image": images})
    np.testing.assert_allclose(np.load(tmp_path / "output_0.npy"), expected, atol=1e-5)
    refused = run(*emulated, *arguments, "--set", "cpu.isa=avx2", status=1)
    assert "this processor lacks; available: sse2" in refused.stderr
    report = run(*emulated, "test", NODE_TESTS, status=1).stdout
    assert report.count("PASS ") > 1000
    assert set(failed_cases(report)) <= known_misses("package")


def test_a_pinned_engine_holds_only_its_variants():
    fast, exact = (f"Sigmoid::Function<(tenon::Activations){mode}>" for mode in (0, 1))
    everything, pinned = symbols(BUILD / "bin/tenon"), symbols(BUILD / "bin/pinned")
    for kept in (exact, "FloatWeights"):
        assert kept in pinned
    for dropped in (fast, "Bf16", "Eigen::"):
        assert dropped in everything
        assert dropped not in pinned


def test_only_the_loader_brings_protobuf():
    for program in ("direct_calls", "minimal_engine", "streaming_lstm"):
        assert "protobuf" not in symbols(BUILD / "bin" / program)
        assert "protobuf" not in run("ldd", BUILD / "bin" / program).stdout
    assert "protobuf" in symbols(BUILD / "bin/digits")


def test_a_compiled_model_holds_no_graph_and_no_other_kernels():
    held = symbols(BUILD / "bin/streaming_lstm")
    assert "::LSTM" in held
    for dropped in ("tenon::Graph::", "Session", "ThreadPool", "KernelTable", "Eigen::", "Bf16"):
        assert dropped not in held


@x86_only
@pytest.mark.parametrize(("isa", "register"), [("avx2", "ymm"), ("avx512", "zmm")])
def test_products_use_fused_multiply_adds(isa, register):
    units = list(BUILD.rglob(f"products.{isa}.cpp.o"))
    code = run("objdump", "--disassemble", *units).stdout
    assert len(re.findall(rf"vfmadd\d+ps .*%{register}", code)) > 100
