"""ONNX's node tests, through its own runner and the Python module."""

import unittest
import warnings

import onnx.backend.test
from conftest import known_misses
from node_tests import UNDEFINED
from tenon import backend


def test_exactly_the_known_misses_fail():
    with warnings.catch_warnings(action="ignore"):
        cases = onnx.backend.test.BackendTest(backend).test_cases["OnnxBackendNodeModelTest"]
        result = unittest.TestResult()
        unittest.defaultTestLoader.loadTestsFromTestCase(cases).run(result)
    assert result.testsRun - len(result.skipped) > 1800
    failed = {
        case.id().split(".")[-1].removesuffix("_cpu"): trace[-300:]
        for case, trace in result.errors + result.failures
    }
    known = known_misses("package") | known_misses("backend")
    assert {n: t for n, t in failed.items() if n not in known and not UNDEFINED.fullmatch(n)} == {}
    assert known - set(failed) - known_misses("by-chance") == set()
