"""`tenon compile`: what it refuses, and ONNX's node tests as compiled models."""

import os
import re
import subprocess

import numpy as np
import onnx
import pytest
from conftest import NODE_TESTS, build_project, declare, known_misses, make_model, packaged, tenon
from onnx import helper, numpy_helper


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([], "give --shape NAME=1x128 for input 'x' (float32[n, 3])"),
        (["--shape", "xx=1x3"], "Did you mean 'x'?"),
        (["--shape", "x=1x4"], "cannot have shape [1, 4]"),
        (
            ["--shape", "x=1x3", "--carry", "y=x"],
            "is float32[1, 2], but input 'x' is float32[1, 3]",
        ),
        (["--shape", "x=1x3", "--threads", 0], "largest number of threads"),
    ],
)
def test_refusals_write_nothing(dense, tmp_path, arguments, message):
    done = tenon("compile", dense[0], "--name", "Net", "-o", tmp_path / "out", *arguments, status=1)
    assert message in done.stderr
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize("name", ["class", "a-b", "../Net", "9", "tenon"])
def test_the_name_must_suit_a_class(dense, tmp_path, name):
    done = tenon("compile", dense[0], "--name", name, "-o", tmp_path, "--shape", "x=1x3", status=1)
    assert "C++ identifier" in done.stderr


def test_every_node_that_needs_a_session_is_named(tmp_path):
    nodes = [
        helper.make_node("NonZero", ["x"], ["where"], name="find"),
        helper.make_node("Reshape", ["x", "dims"], ["y"], name="bend"),
    ]
    inputs = [declare("x", [4]), declare("dims", [2], onnx.TensorProto.INT64)]
    default = [numpy_helper.from_array(np.array([2, 2]), "dims")]
    arguments = ["compile", tmp_path / "model.onnx", "--name", "Net", "-o", tmp_path]
    onnx.save(make_model(nodes, inputs, ["where", "y"], default), tmp_path / "model.onnx")
    message = tenon(*arguments, status=1).stderr
    assert re.search("'find'.* known only by running", message)
    assert re.search("'bend'.* values of 'dims'; --freeze-initializers", message)
    onnx.save(make_model(nodes, inputs, ["y"], default), tmp_path / "model.onnx")
    tenon(*arguments, "--freeze-initializers")
    assert "FixedView<float, 2, 2> y;" in (tmp_path / "Net.hpp").read_text()


def read_tensors(case, kind):
    paths = sorted(case.glob(f"test_data_set_0/{kind}_*.pb"), key=lambda p: (len(p.name), p.name))
    return [onnx.load_tensor(path) for path in paths]


def raw_bytes(tensor):
    return numpy_helper.from_array(numpy_helper.to_array(tensor)).raw_data


def compile_case(case, name, folder):
    """Inputs whose values decide a shape become constants. Returns those that are left."""
    model = onnx.load(case / "model.onnx")
    fed = dict(
        zip((one.name for one in model.graph.input), read_tensors(case, "input"), strict=True)
    )
    while True:
        onnx.save(model, folder / "model.onnx")
        arguments = ["--name", name, "-o", folder, "--freeze-initializers"]
        done = tenon("compile", folder / "model.onnx", *arguments, status=None)
        deciding = fed.keys() & re.findall("depends on the values of '(.*?)'", done.stderr)
        if not deciding:
            break
        for input_name in sorted(deciding):
            model.graph.initializer.append(fed.pop(input_name))
            model.graph.initializer[-1].name = input_name
    needs_session = "subgraph|known only by running|the heap|cannot hold|depends on the values"
    assert done.returncode == 0 or re.search(needs_session, done.stderr), case.name + done.stderr
    return list(fed.values()) if done.returncode == 0 else None


def chosen_cases():
    """The last passing case of every third operator, or with TENON_FULL_SWEEP all of them."""
    report = tenon("test", NODE_TESTS, status=1).stdout
    cases = [
        NODE_TESTS / name for name in re.findall(r"^PASS \S*?(test_\w+)", report, re.MULTILINE)
    ]
    cases = [case for case in cases if case.name not in known_misses("by-chance")]
    models = {case: onnx.load(case / "model.onnx").graph for case in cases}
    cases = [c for c in cases if all(v.type.HasField("tensor_type") for v in models[c].input)]
    if "TENON_FULL_SWEEP" in os.environ:
        return cases
    last = {models[c].node[0].op_type: c for c in cases if len(models[c].node) == 1}
    return list(last.values())[::3]


def write_batch(cases, folder):
    """Writes what one program includes. Returns its standard input, and each model's outputs."""
    folder.mkdir(parents=True, exist_ok=True)
    includes, calls, given, expected = [], [], b"", {}
    for case in cases:
        inputs = compile_case(case, case.name, folder)
        if inputs is None:
            continue
        expected[case.name] = read_tensors(case, "output")
        given += b"".join(map(raw_bytes, inputs))
        includes.append(f'#include "{case.name}.hpp"\n')
        calls.append(f"check<{case.name}, {len(inputs)}, {len(expected[case.name])}>(names);\n")
    (folder / "includes.txt").write_text("".join(includes))
    (folder / "calls.txt").write_text("".join(calls))
    return given, expected


def check_batch(program, folder, given, expected):
    weights = [folder / f"{name}.weights" for name in expected]
    written = subprocess.run([program, *weights], input=given, stdout=subprocess.PIPE, check=True)
    rest = written.stdout
    for name, outputs in expected.items():
        for stored in outputs:
            output, size = numpy_helper.to_array(stored), len(raw_bytes(stored))
            taken = onnx.TensorProto(
                data_type=stored.data_type, dims=stored.dims, raw_data=rest[:size]
            )
            found, rest = numpy_helper.to_array(taken), rest[size:]
            tolerance = {"float16": 2**-8, "bfloat16": 2**-6}.get(output.dtype.name, 1e-3)
            if output.dtype.kind in "biu":
                np.testing.assert_array_equal(found, output, name)
            else:
                np.testing.assert_allclose(
                    found.astype("d"), output.astype("d"), tolerance, 1e-5, err_msg=name
                )
    assert rest == b""


@packaged
def test_node_tests_pass_as_compiled_models_many_to_a_program(prefix):
    # The whole suite in one program would take the compiler too much memory.
    cases, most = chosen_cases(), 150
    folder = prefix.parent / "node_tests"
    batches = [
        write_batch(cases[start : start + most], folder / str(start // most + 1))
        for start in range(0, len(cases), most)
    ]
    assert sum(len(expected) for _, expected in batches) > 40
    options = [f"-DCMAKE_PREFIX_PATH={prefix}", f"-DMODELS={folder}", f"-DBATCHES={len(batches)}"]
    built = build_project("tests/packaging/projects/node_tests", "node_runner", *options)
    for number, batch in enumerate(batches, 1):
        check_batch(built / f"runner_{number}", folder / str(number), *batch)
