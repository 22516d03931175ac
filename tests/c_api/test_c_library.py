"""The library that stands in for libonnxruntime.so."""

import os
import re
from pathlib import Path

import numpy as np
import onnx
import pytest
from conftest import BUILD, declare, make_model, negating_body, packaged, run
from onnx import helper, numpy_helper

pytestmark = pytest.mark.skipif(
    not os.environ.get("onnxruntime_ROOT"),  # noqa: SIM112
    reason="it needs ONNX Runtime's header, from conda-forge",
)

THEIRS = Path(os.environ.get("onnxruntime_ROOT", ""))  # noqa: SIM112
STOCK = BUILD / "tools/c_api/tenon_c_library"
SMALL = BUILD / "tests/unit/c_api/small_library"
FLOAT = helper.make_tensor_type_proto(onnx.TensorProto.FLOAT, None)


@pytest.fixture(scope="module")
def models(tmp_path_factory):
    folder = tmp_path_factory.mktemp("models")

    def save(name, x, op_type, inputs=("x",), weights=(), **attributes):
        node = helper.make_node(op_type, inputs, ["y"], **attributes)
        ports = [helper.make_value_info("x", x), *(declare(w.name, w.dims) for w in weights)]
        model = make_model([node], ports, ["y"], weights)
        model.opset_import.append(helper.make_opsetid("ai.onnx.ml", 3))
        model.producer_name, model.model_version = "test", 3
        helper.set_model_props(model, {"rate": "16000"})
        onnx.save(model, folder / f"{name}.onnx")

    w, ml = numpy_helper.from_array(np.float32([1, 2]), "w"), {"domain": "ai.onnx.ml"}
    save("add", declare("x", ["n", 2]).type, "Add", ["x", "w"], [w])
    save("sigmoid", FLOAT, "Sigmoid")
    save("strings", declare("x", [3], onnx.TensorProto.STRING).type, "StringConcat", ["x", "x"])
    save("zip", FLOAT, "ZipMap", classlabels_int64s=[4, 9], **ml)
    numbers = helper.make_map_type_proto(onnx.TensorProto.INT64, FLOAT)
    save("vectorize", numbers, "DictVectorizer", int64_vocabulary=[4, 9], **ml)
    save("join", helper.make_sequence_type_proto(FLOAT), "ConcatFromSequence", axis=0)
    save("optional", helper.make_optional_type_proto(FLOAT), "Identity")
    save("endless", FLOAT, "Loop", ["", "", "x"], body=negating_body())
    return folder


def client(models, library, *flags, status=0, **environment):
    environment = os.environ | environment | {"LD_LIBRARY_PATH": str(library)}
    program = BUILD / "bin/c_api_client"
    return run(program, *flags, cwd=models, env=environment, status=status, timeout=120).stdout


def test_a_client_runs_clean_under_asan(models):
    assert re.search(r"\b10 passed", client(models, STOCK))


def test_onnxruntime_meets_the_same_expectations(models):
    assert "9 passed" in client(models, THEIRS / "lib", "-tse=tenon", ASAN_OPTIONS="detect_leaks=0")
    client(models, THEIRS / "lib", "-ts=tenon", status=1, ASAN_OPTIONS="detect_leaks=0")


def test_a_library_can_hold_any_engine(models):
    assert "2 passed" in client(models, SMALL, "-ts=tenon,small")
    assert "Add" in client(models, SMALL, "-tc=a session describes itself", status=1)
    sizes = [(folder / "libonnxruntime.so").stat().st_size for folder in (SMALL, STOCK)]
    assert sizes[0] < sizes[1] / 2


def test_only_the_entry_points_are_exported():
    listed = run("nm", "-D", "--defined-only", STOCK / "libonnxruntime.so").stdout
    names = {line.split()[-1] for line in listed.splitlines() if " A VERS_" not in line}
    assert names == {"OrtGetApiBase", "OrtSessionOptionsAppendExecutionProvider_CPU"}


@packaged
def test_a_program_that_was_linked_with_onnxruntime_runs_on_the_installed_library(prefix, tmp_path):
    (header,) = THEIRS.rglob("onnxruntime_c_api.h")
    (tmp_path / "main.c").write_text("""
        #include <onnxruntime_c_api.h>
        #include <stdio.h>
        int main(void) { puts(OrtGetApiBase()->GetApi(ORT_API_VERSION)->GetBuildInfoString()); }
    """)
    link = [THEIRS / "lib/libonnxruntime.so", "-Wl,--allow-shlib-undefined"]
    run("cc", "-I", header.parent, tmp_path / "main.c", *link, "-o", tmp_path / "main")
    (library,) = prefix.glob("lib*/**/tenon/libonnxruntime.so.1")
    assert library.stat().st_size < 8_000_000
    for variables in [
        {"LD_LIBRARY_PATH": str(library.parent)},
        {"LD_LIBRARY_PATH": str(THEIRS / "lib"), "LD_PRELOAD": str(STOCK / library.name)},
    ]:
        done = run(tmp_path / "main", env=variables)
        assert (done.stdout.split()[0], done.stderr) == ("tenon", "")
