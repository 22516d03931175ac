"""The Python package, as pip builds and installs it outside the checkout."""

import re
import sys

import pytest
from conftest import DIGITS, OUTSIDE, in_the_sweep, packaged, run

pytestmark = packaged

# With the compiler's name and the flags of tenon's own builds, ccache has most of the objects.
SAME_FLAGS = "--config-settings=cmake.define.TENON_WERROR=ON"
PROGRAM = """
import importlib.metadata, pathlib, sys, numpy, tenon
assert importlib.metadata.version("tenon-onnx") == tenon.__version__
assert (pathlib.Path(tenon.__file__).parent / "py.typed").exists()
session = tenon.InferenceSession(sys.argv[1])
(port,) = session.get_inputs()
x = numpy.zeros([size if isinstance(size, int) else 1 for size in port.shape], "f")
print(session.run(None, {port.name: x})[0].shape, open("/proc/self/maps").read())
"""


@pytest.mark.parametrize("origin", ["wheel", pytest.param("git", marks=in_the_sweep)])
def test_it_installs_and_runs_a_model(origin, repository, monkeypatch):
    monkeypatch.setenv("CXX", "c++")
    folder, source = OUTSIDE / f"python-{origin}", f"git+{repository}"
    pip = [sys.executable, "-m", "pip"]
    if origin == "wheel":
        run(*pip, "wheel", "--no-deps", SAME_FLAGS, "--wheel-dir", OUTSIDE / "wheels", source)
        (source,) = OUTSIDE.glob("wheels/tenon_onnx-*.whl")
    run(sys.executable, "-m", "venv", "--without-pip", folder)
    run(*pip, "--python", folder, "install", SAME_FLAGS, source)

    said = run(folder / "bin/python", "-I", "-c", PROGRAM, DIGITS, cwd=folder).stdout
    assert said.startswith("(1, 10)")
    libraries = re.findall(r"/\S*lib(?:protobuf|re2|boost|archive)\S*", said)
    assert libraries
    assert all(library.startswith(str(folder)) for library in libraries)
    assert "[1, 10]" in run(folder / "bin/tenon", "run", DIGITS, "--make-up-inputs").stdout
    assert not re.search("protobuf|re2|archive", run("ldd", folder / "bin/tenon").stdout)


@in_the_sweep
def test_a_source_install_names_the_package_that_it_lacks(repository, tmp_path):
    hidden = "--config-settings=cmake.define.CMAKE_DISABLE_FIND_PACKAGE_xsimd=ON"
    command = [sys.executable, "-m", "pip", "wheel", "--no-deps", hidden, f"git+{repository}"]
    assert "xsimd" in run(*command, cwd=tmp_path, status=1).stderr
