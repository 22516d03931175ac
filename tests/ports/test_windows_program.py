"""tenon.exe under Wine, on files whose names no single code page can spell."""

import os
import shutil
from pathlib import Path

import numpy as np
import onnx
import pytest
from conftest import NODE_TESTS, ROOT, failed_cases, known_misses, run, tidy

BUILT = ROOT / "build/windows"
COMPILER = "x86_64-w64-mingw32-g++-posix"
NAME = "größe 模型 Ж"


def wine(*command, **options):
    return run("wine", *command, env=os.environ | {"LC_ALL": "C.UTF-8"}, **options)


@pytest.fixture
def folder(dense):
    """It holds the model, with its weights in a second file, and its input."""
    folder = dense[0].parent / NAME
    folder.mkdir()
    external = {"save_as_external_data": True, "location": f"{NAME}.data", "size_threshold": 0}
    onnx.save(onnx.load(dense[0]), folder / f"{NAME}.onnx", **external)
    shutil.copy(dense[1], folder / f"{NAME}.npy")
    return folder


def tenon(folder, *arguments, **options):
    return wine(BUILT / "bin/tenon.exe", *arguments, cwd=folder, **options)


@pytest.mark.parametrize("setting", ["load.map_weights=0", "load.map_weights=1", "cpu.isa=sse2"])
def test_a_model_runs(folder, dense, setting):
    flags = ["--input", f"x={NAME}.npy", "--output-dir", NAME, "--set", setting, "--threads", 2]
    for _ in range(2):
        tenon(folder, "run", f"{NAME}.onnx", *flags)
        np.testing.assert_allclose(np.load(folder / NAME / "output_0.npy"), dense[2], atol=1e-6)
    assert [path.name for path in (folder / NAME).iterdir()] == ["output_0.npy"]


def test_the_instruction_set_is_chosen_as_on_linux(folder):
    linux = run(ROOT / "build/release/bin/tenon", "inspect", f"{NAME}.onnx", cwd=folder).stdout
    assert tenon(folder, "inspect", f"{NAME}.onnx").stdout == linux


def test_an_array_may_be_named_in_any_script(folder, dense):
    model = onnx.load(dense[0])
    model.graph.input[0].name = model.graph.node[0].input[0] = NAME
    model.graph.output[0].name = model.graph.node[1].output[0] = f"{NAME} y"
    onnx.save(model, folder / "named.onnx")
    np.savez_compressed(folder / "in.npz", **{NAME: np.load(dense[1])})
    tenon(folder, "run", "named.onnx", "--input", "in.npz", "--save", "out.npz")
    np.testing.assert_allclose(np.load(folder / "out.npz")[f"{NAME} y"], dense[2], atol=1e-6)


def test_a_packed_program_runs(folder, dense):
    for runner in ([], ["--runner", f"{NAME}.exe"]):
        tenon(folder, "pack", f"{NAME}.onnx", "-o", f"{NAME}.exe", *runner)
        wine(f"{NAME}.exe", "run", "--input", f"x={NAME}.npy", "--output-dir", "out", cwd=folder)
        np.testing.assert_allclose(np.load(folder / "out/output_0.npy"), dense[2], atol=1e-6)


def test_a_file_that_is_read_is_not_replaced_under_another_name(folder):
    (folder / "out").mkdir()
    os.link(folder / f"{NAME}.npy", folder / "out/output_0.npy")
    flags = ["--input", f"x={NAME}.npy", "--output-dir", "OUT"]
    assert "reads the file" in tenon(folder, "run", f"{NAME}.onnx", *flags, status=1).stderr


def test_an_error_names_the_file(folder):
    (folder / f"{NAME}.data").unlink()
    message = tenon(folder, "inspect", f"{NAME}.onnx", status=1).stderr
    assert f"'{NAME}.data': cannot read the file: No such file" in message


def test_the_node_tests_pass_as_on_linux():
    report = wine(BUILT / "bin/tenon.exe", "test", ".", cwd=NODE_TESTS, status=1).stdout
    failed = failed_cases(report.replace("\\", "/"))
    by_chance = known_misses("by-chance")
    assert report.count("PASS ") > 1000
    # RE2 is not built for Windows here.
    assert {name for name in failed if "regex" not in name} | by_chance == known_misses(
        "package"
    ) | by_chance


@pytest.fixture
def libraries():
    return Path(run(ROOT / "tools/toolchain", "windows").stdout.strip()).parent / "include"


def test_the_headers_compile_after_the_systems(libraries):
    headers = [
        "windows.h",
        "tenon/tenon.hpp",
        "tenon/ops/all.hpp",
        "tenon/codegen/compiled_model.hpp",
    ]
    source = "".join(f"#include <{header}>\n" for header in headers)
    flags = ["-std=c++20", "-fsyntax-only", f"-I{ROOT}/include", f"-I{BUILT}/include"]
    run(COMPILER, *flags, "-isystem", libraries, "-xc++", "-", input=source)


def test_each_header_of_the_platform_layer_compiles_alone(libraries):
    platform = ROOT / "include/tenon/platform"
    headers = [*platform.glob("*.hpp"), *platform.glob("windows/*.hpp")]
    assert platform / "windows/api.hpp" in headers
    flags = ["-std=c++20", "-fsyntax-only", "-Wall", "-Wextra", "-Werror", f"-I{ROOT}/include"]
    for header in headers:
        run(COMPILER, *flags, "-isystem", libraries, "-xc++", "-", input=f'#include "{header}"\n')


def test_the_platform_layer_is_tidy(libraries, tmp_path):
    headers = (ROOT / "include/tenon/platform").glob("*.hpp")
    (tmp_path / "all.cpp").write_text("".join(f'#include "{header}"\n' for header in headers))
    standard = Path(run(COMPILER, "-print-libgcc-file-name").stdout.strip()).parent / "include/c++"
    folders = [libraries, standard, standard / "x86_64-w64-mingw32"]
    tidy(
        tmp_path / "all.cpp", "--target=x86_64-w64-mingw32", *(f"-isystem{one}" for one in folders)
    )
