"""The providers on the command line, and against the suites that judge the CPU."""

import json
import os
import re

import numpy as np
import pytest
from conftest import DIGITS, NODE_TESTS, RELEASE, failed_cases, known_misses, run, tenon
from differential import Case, Draw
from random_graphs import RandomGraph

# PoCL takes about a second to compile each program.
IS_FULL = "TENON_FULL_SWEEP" in os.environ
BUILT = re.search(r"Providers: (.*)", tenon("ops").stdout)[1].split(", ")
DEVICES = [
    pytest.param(
        ["--provider", name, *options],
        id="-".join([name, *options[1:]]),
        marks=pytest.mark.skipif(name not in BUILT, reason="it is not built in"),
    )
    for name, *options in (
        ["opencl", "--provider-option", "tiles=registers"],
        ["opencl", "--provider-option", "tiles=local"],
        ["openvino"],
    )
]


def providers(done):
    return {node["provider"] for node in json.loads(done.stdout)["nodes"]}


@pytest.mark.parametrize("device", DEVICES)
def test_node_tests(device):
    cases = sorted(NODE_TESTS.glob("test_*"))[:: 1 if IS_FULL else 7]
    report = tenon("test", *device, *cases, status=None).stdout
    assert report.count("PASS ") > 0.95 * len(cases)
    known = known_misses("package")
    assert [line for name, line in failed_cases(report).items() if name not in known] == []


@pytest.mark.parametrize("device", DEVICES)
def test_random_graphs(device, tmp_path):
    for seed in range(600 if IS_FULL else 30):
        graph = RandomGraph(Draw(seed), steps=2 + seed % 10)
        expected = [graph.values[name] for name in graph.outputs]
        Case("", graph.model(), graph.feeds, expected).write(tmp_path / str(seed))
    assert failed_cases(tenon("test", *device, tmp_path, status=None).stdout) == {}


@pytest.mark.parametrize("device", DEVICES)
def test_inspect_shows_the_placement_and_cpu_overrides_it(device):
    whole = [*device, "--set", "session.disable_cpu_ep_fallback=1"]
    assert providers(tenon("inspect", DIGITS, "--json", *whole)) == {device[1]}
    assert device[1] in tenon("inspect", DIGITS, *whole).stdout
    assert providers(tenon("inspect", DIGITS, "--json", *whole, "--cpu")) == {"cpu"}


@pytest.mark.parametrize("device", DEVICES)
def test_a_packed_program_keeps_its_provider_and_its_cache(device, dense, tmp_path):
    model, x, y = dense
    program = tmp_path / "program"
    tenon("pack", model, "-o", program, *device, "--set", "ep.context_enable=1")
    assert providers(run(program, "inspect", "--json", "--cpu")) == {"cpu"}
    for is_first in (True, False):
        trace = tmp_path / "trace.json"
        run(program, "run", "--input", f"x={x}", "--output-dir", tmp_path, "--trace", trace)
        np.testing.assert_allclose(np.load(tmp_path / "output_0.npy"), y, atol=1e-6)
        spans = json.loads(trace.read_text())["traceEvents"]
        assert any(span["cat"] == "compile" for span in spans) == is_first
    assert (tmp_path / "program.ctx").exists()
    assert providers(run(program, "inspect", "--json")) == {device[1]}


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--provider", "openvino"], "this program has cpu, opencl. To add"),
        (["--provider", "opencl", "--provider-option", "queue=0x10"], "only the C++ API"),
        (["--provider", "opencl", "--provider-option", "devise=gpu"], "device"),
        (["--provider", "opencl", "--provider-option", "device=Abacus"], "asks for 'Abacus'"),
        (["--set", "session.disable_cpu_ep_fallback=1"], "(Softmax): no provider takes it"),
    ],
)
def test_refusals(flags, message):
    command = [RELEASE / "bin/tenon", "run", DIGITS, "--make-up-inputs"]
    assert message in run(*command, *flags, status=1).stderr


def test_the_release_program_starts_without_opencl(tmp_path):
    assert "OpenCL" not in run("ldd", RELEASE / "bin/tenon").stdout
    command = [RELEASE / "bin/tenon", "run", DIGITS, "--make-up-inputs"]
    no_driver = {"OCL_ICD_VENDORS": str(tmp_path)}
    run(*command, env=no_driver)
    refused = run(*command, "--provider", "opencl", env=no_driver, status=1)
    assert "found no OpenCL device" in refused.stderr
