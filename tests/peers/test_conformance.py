"""ONNX's own test cases: those of the installed onnx package, and Debian's older ones."""

from pathlib import Path

import pytest
from conftest import NODE_TESTS, failed_cases, known_misses, tenon

SUITES = {"package": NODE_TESTS, "debian": Path("/usr/share/libonnx-testdata/data")}


@pytest.mark.parametrize("suite", SUITES)
@pytest.mark.parametrize(
    "settings",
    [
        [],
        ["--set", "math.activations=exact", "--parallel"],
        ["--set", "graph.optimize=none", "--set", "cpu.isa=sse2", "--threads", 1],
    ],
)
def test_exactly_the_known_misses_fail(suite, settings):
    report = tenon("test", *settings, SUITES[suite], status=1).stdout
    assert report.count("PASS ") > 1000
    failed, known = failed_cases(report), known_misses(suite)
    assert [line for name, line in failed.items() if name not in known] == []
    passing = known - set(failed) - known_misses("by-chance")
    assert passing == set(), "these pass now: take them off the list"
