"""ONNX's own test cases: those of the installed onnx package, and Debian's older ones."""

import re
from pathlib import Path

import pytest
from conftest import NODE_TESTS, tenon

SUITES = {"package": NODE_TESTS, "debian": Path("/usr/share/libonnx-testdata/data")}


def known_misses(suite):
    """The names in known_misses.txt under headings that include the suite."""
    names, applies = set(), False
    for line in (Path(__file__).parent / "known_misses.txt").read_text().splitlines():
        if heading := re.match(r"\[(.*)\] \S", line):
            applies = suite in heading[1].split()
        elif applies:
            names.update(line.split())
    return names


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
    *lines, total = tenon("test", *settings, SUITES[suite], status=1).stdout.splitlines()
    failed = {
        Path(line[5:].split(": ")[0]).name: line for line in lines if line.startswith("FAIL ")
    }
    known = known_misses(suite)
    assert [line for name, line in failed.items() if name not in known] == []
    assert known - set(failed) == set(), "these pass now: take them off the list"
    assert int(total.split()[0]) > 1000
