"""Fixtures for the tests that run the built programs. TENON_BUILD names the build folder."""

import fcntl
import os
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import onnx
import pytest
from node_tests import written_node_tests
from onnx import helper, numpy_helper

os.environ["ORT_DISABLE_TELEMETRY"] = "1"

ROOT = Path(__file__).resolve().parents[1]
BUILD = Path(os.environ.get("TENON_BUILD", ROOT / "build/dev")).resolve()
PYTHON = BUILD / "python"
sys.path.append(str(PYTHON))
RELEASE = ROOT / "build/release"
DIGITS = ROOT / "examples/digits/digits.onnx"
CACHE = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache")) / "tenon"
NODE_TESTS = written_node_tests(CACHE)
# Outside the checkout, and the same in every run, so that ccache knows the files.
OUTSIDE = Path(tempfile.gettempdir()) / f"tenon-tests-{os.getuid()}"

# For tests that build projects of their own, which take most of the time.
packaged = pytest.mark.packaged
in_the_sweep = pytest.mark.skipif(
    "TENON_FULL_SWEEP" not in os.environ, reason="it is too slow for CI"
)


def run(*command, status=0, **options):
    """With a `status` of None the command may succeed or fail, but it may not crash."""
    done = subprocess.run(
        list(map(str, command)), capture_output=True, text=True, check=False, **options
    )
    allowed = (0, 1) if status is None else (status,)
    assert done.returncode in allowed, done.stdout[-2000:] + done.stderr
    return done


def tenon(*arguments, **options):
    return run(BUILD / "bin/tenon", *arguments, **options)


def known_misses(suite):
    """The names in known_misses.txt under headings that include the suite."""
    names, applies = set(), False
    for line in (ROOT / "tests/support/known_misses.txt").read_text().splitlines():
        if heading := re.match(r"\[(.*)\] \S", line):
            applies = suite in heading[1].split()
        elif applies:
            names.update(line.split())
    return names


def public_names():
    """Those of rules/public_names.txt, by namespace."""
    listed = (ROOT / "tests/rules/public_names.txt").read_text()
    return {space: set(names.split()) for space, names in re.findall(r"\[(\w+)\]([^[]*)", listed)}


def failed_cases(report):
    """The line of `tenon test` for each case that failed, by its name."""
    lines = [line for line in report.splitlines() if line.startswith("FAIL ")]
    assert re.search(rf"^\d+ passed, {len(lines)} failed", report, re.MULTILINE), (
        "it did not finish"
    )
    return {Path(line[5:].split(": ")[0]).name: line for line in lines}


@pytest.fixture(scope="session")
def outside():
    """Empties the folder, once any other run has finished with it."""
    with (CACHE / "outside.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        shutil.rmtree(OUTSIDE, ignore_errors=True)
        OUTSIDE.mkdir(mode=0o700)
        yield


@pytest.fixture(scope="session")
def prefix(outside):
    """The release build's tarball, unpacked somewhere that it was not built for."""
    run("cpack", "-B", OUTSIDE / "packages", cwd=RELEASE)
    (tarball,) = OUTSIDE.glob("packages/*.tar.gz")
    folder = OUTSIDE / "moved here"
    folder.mkdir()
    run("tar", "--extract", "--file", tarball, "--directory", folder, "--strip-components", 1)
    return folder


@pytest.fixture(scope="session")
def repository(outside):
    """A repository of the working tree, so that changes count before they are committed."""
    folder = OUTSIDE / "repository"
    git = ["git", "--git-dir", folder, "--work-tree", ROOT]
    run("git", "init", "--bare", "--initial-branch", "main", folder)
    run(*git, "add", "--all")
    run(*git, "-c", "user.name=test", "-c", "user.email=", "commit", "--message", "Snapshot")
    return folder.as_uri()


def build_project(source, name, *options):
    """Returns the build folder. Sources that tenon's own build lacks get their clang-tidy here."""
    built = OUTSIDE / "build" / name
    usual = [
        "-GNinja",
        "-DCMAKE_CXX_COMPILER_LAUNCHER=ccache",
        "-DCMAKE_EXPORT_COMPILE_COMMANDS=ON",
    ]
    run("cmake", "-S", ROOT / source, "-B", built, *usual, *options)
    run("cmake", "--build", built)
    if not (ROOT / source).is_relative_to(ROOT / "examples"):
        only = ["--only", (ROOT / source).resolve(), "--cache", CACHE / "tidy"]
        run(sys.executable, ROOT / "tools/tidy.py", built, *only)
    return built


def tidy(source, *flags):
    """For a source that only a cross compiler builds."""
    usual = ["-std=c++20", f"-I{ROOT}/include", "-isystem/usr/include/eigen3"]
    run(
        "clang-tidy-16",
        "--quiet",
        f"--config-file={ROOT}/.clang-tidy",
        source,
        "--",
        *usual,
        *flags,
    )


def declare(name, shape, dtype=onnx.TensorProto.FLOAT):
    return helper.make_tensor_value_info(name, dtype, shape)


def make_model(nodes, inputs, outputs, weights=(), opset=21, ir_version=10):
    outputs = [onnx.ValueInfoProto(name=name) for name in outputs]
    graph = helper.make_graph(nodes, "graph", inputs, outputs, weights)
    return helper.make_model(
        graph, opset_imports=[helper.make_opsetid("", opset)], ir_version=ir_version
    )


def negating_body():
    """A Loop's body that negates one float, and never asks to stop."""
    flags = [declare(name, [], onnx.TensorProto.BOOL) for name in ("go", "on")]
    return helper.make_graph(
        [helper.make_node("Identity", ["go"], ["on"]), helper.make_node("Neg", ["a"], ["b"])],
        "body",
        [declare("i", [], onnx.TensorProto.INT64), flags[0], declare("a", [1])],
        [flags[1], declare("b", [1])],
    )


@pytest.fixture
def dense(tmp_path):
    """A model of y = Sigmoid(x @ w), its input file, and the expected output."""
    w = np.arange(6, dtype=np.float32).reshape(3, 2) / 4
    x = np.array([[1, -2, 0.5]], np.float32)
    nodes = [
        helper.make_node("MatMul", ["x", "w"], ["s"], name="product"),
        helper.make_node("Sigmoid", ["s"], ["y"], name='gate "\x1b'),
    ]
    weights = [numpy_helper.from_array(w, "w")]
    onnx.save(make_model(nodes, [declare("x", ["n", 3])], ["y"], weights), tmp_path / "model.onnx")
    np.save(tmp_path / "x.npy", x)
    return tmp_path / "model.onnx", tmp_path / "x.npy", 1 / (1 + np.exp(-x @ w))
