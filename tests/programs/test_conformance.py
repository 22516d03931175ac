"""ONNX's node tests, from the installed onnx package."""

import re

import onnx
import pytest
from conftest import NODE_TESTS, tenon

# The types that some operator with a node test has no kernel for yet.
NOT_BUILT = r"found (b?float16|float8\w+|float4e2m1|u?int[24]|string)\)"


def operators(graph):
    for node in graph.node:
        yield node.op_type
        for attribute in node.attribute:
            yield from operators(attribute.g)


@pytest.fixture(scope="module")
def implemented_cases():
    held = {line.split()[0] for line in tenon("ops").stdout.splitlines() if line} | {"Constant"}
    cases = sorted(NODE_TESTS.iterdir())
    return [case for case in cases if set(operators(onnx.load(case / "model.onnx").graph)) <= held]


@pytest.mark.parametrize(
    "settings",
    [
        [],
        ["--set", "math.activations=exact", "--parallel"],
        ["--set", "graph.optimize=none", "--set", "cpu.isa=sse2", "--threads", 1],
    ],
)
def test_each_case_passes_or_is_refused_for_its_type(implemented_cases, settings):
    lines = tenon("test", "--allow-unsupported", *settings, *implemented_cases).stdout.splitlines()
    assert len(lines) == len(implemented_cases) + 1 > 600
    for line in lines[:-1]:
        assert line.startswith("PASS") or re.search(NOT_BUILT, line), line
        assert line.startswith("PASS") or not re.search("test_(simple_)?(rnn|gru|lstm)", line)
