"""The first error for each mistake in compile_errors.cpp says what it is, and in which operator."""

import os
import re
from concurrent.futures import ThreadPoolExecutor

import pytest
from conftest import ROOT, run

EXPECTED = {
    1: "kernel_type_is_outside_the_constraint<Mistaken, short",
    2: "run_signature_does_not_match_the_schema<Mistaken, void",
    3: "run_signature_does_not_match_the_schema<Mistaken, void",
    4: "kernel_is_not_constructible_from_kernel_info<Mistaken,",
    5: "plan_must_be_const_and_take_a_plan_context<Mistaken,",
    6: "kernel_needs_one_type_set_and_one_template_parameter_per_constraint<Mistaken>",
    7: "kernels_overlap_in_version_and_types<Twice, Mistaken>",
    8: "argument_type_is_outside_the_constraint<Twice, short",
    9: "arguments_of_one_constraint_differ_in_type<Twice, double>",
    10: "no_kernel_is_built_for_these_types<Twice, double, double, double>",
    11: "arguments_do_not_match_the_inputs_and_outputs_of_the_schema<Twice>",
    12: "arguments_do_not_match_the_inputs_and_outputs_of_the_schema<Twice>",
    13: "operator_needs_a_schema_a_shape_rule_and_a_kernel<Shapeless>",
}


def diagnostics(case):
    compiler = os.environ.get("CXX", "c++")
    flags = ["-std=c++20", "-fsyntax-only", "-Wfatal-errors", f"-I{ROOT}/include", f"-DCASE={case}"]
    return run(compiler, *flags, ROOT / "tests/unit/kernel/compile_errors.cpp", status=None).stderr


def first_error(case):
    return next((line for line in diagnostics(case).splitlines() if "error: " in line), None)


@pytest.fixture(scope="module")
def first_errors():
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        return list(pool.map(first_error, range(len(EXPECTED) + 1)))


def test_the_file_is_otherwise_sound(first_errors):
    assert first_errors[0] is None


@pytest.mark.parametrize("case", EXPECTED)
def test_first_error(first_errors, case):
    assert EXPECTED[case] in first_errors[case]


@pytest.mark.parametrize(
    ("case", "reason"),
    [(14, "a name is neither an input nor an attribute"), (15, "ONNX has no such operator")],
)
def test_a_malformed_pattern_gives_the_reason(case, reason):
    """The compiler stops at one error. Clang has the reason in that error's notes."""
    assert re.search(rf'pattern_is_malformed\((\(\(const char\*\))?"{reason}', diagnostics(case))
