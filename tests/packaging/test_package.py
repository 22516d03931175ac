"""tenon as a dependency of projects outside the checkout."""

import json
import os
import platform
import re
import shutil
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import onnx
import pytest
from conftest import (
    DIGITS,
    NODE_TESTS,
    OUTSIDE,
    ROOT,
    build_project,
    declare,
    make_model,
    packaged,
    run,
    tenon,
)
from onnx import helper, numpy_helper

pytestmark = [packaged, pytest.mark.usefixtures("outside")]

# The instruction set that compiles soonest.
QUICKEST = {"x86_64": "sse2", "aarch64": "neon"}.get(platform.machine(), "portable")


def project(name, *files):
    folder = shutil.copytree(
        ROOT / "tests/packaging/projects" / name, OUTSIDE / name, dirs_exist_ok=True
    )
    for path in files:
        shutil.copy(path, folder)
    return folder


def check_that_nothing_leaks(built):
    """The user's own file gets no flag but the language's, and there are no tests of ours."""
    units = json.loads((built / "compile_commands.json").read_text())
    for unit in units:
        assert not re.search(r"/(tests|bench)/|-Werror", unit["command"])
        if "/app.dir/" in unit["command"]:
            assert re.findall(r" (-[OWfgm]\S*)", unit["command"]) == []
    assert any("/app.dir/" in unit["command"] for unit in units)
    assert "Total Tests: 0" in run("ctest", "--test-dir", built, "--show-only").stdout
    assert "CMAKE_BUILD_TYPE:STRING=\n" in (built / "CMakeCache.txt").read_text()


def check_that_the_lister_agrees(folder):
    """It has few kernels, and must still list what the tenon program would."""
    cases = sorted(NODE_TESTS.glob("*/model.onnx"))
    cases = [path for path in cases if "_expanded" in path.parent.name][::12]
    for model in [DIGITS, *cases]:
        expected = tenon("ops", model, status=None)
        listed = OUTSIDE / "listed.txt"
        run(folder / "tenon_lister", "ops", model, "-o", listed, status=expected.returncode)
        assert expected.returncode != 0 or listed.read_text() == expected.stdout, model


@pytest.mark.parametrize("origin", ["package", "git"])
def test_a_consumer_runs_a_model(origin, dense, request):
    if origin == "git":
        options = [f"-Durl={request.getfixturevalue('repository')}", f"-DTENON_ISAS={QUICKEST}"]
    else:
        options = [f"-DCMAKE_PREFIX_PATH={request.getfixturevalue('prefix')}"]
    source = project("consumer", dense[0])
    built = build_project(source, f"from_{origin}", *options)
    printed = run(built / "app", cwd=source).stdout.split()
    np.testing.assert_allclose(np.array([printed], float), dense[2], atol=1e-5)
    check_that_nothing_leaks(built)
    held = run("nm", "--demangle", built / "app").stdout
    assert "MatMul::Kernel<float" in held
    assert "MatMul::Kernel<double" not in held
    assert "Conv::Kernel" not in held
    assert "re2::" not in held
    if origin == "git":
        assert not list(built.rglob("libtenon_stock.a"))
        check_that_the_lister_agrees(next(built.glob("**/tenon_lister.dir")).parents[1])


def test_the_headers_need_no_protobuf_and_no_library():
    options = [f"-Dsource={ROOT}", "-DCMAKE_DISABLE_FIND_PACKAGE_Protobuf=ON"]
    built = build_project(project("headers_only"), "subdirectory", *options, "-DTENON_MAX_RANK=32")
    assert "direct: 0.4378 0.5622" in run(built / "app").stdout
    assert run(built / "high_rank").stdout == "rank 32: 11 21 12 22 13 23"
    assert list(built.rglob("*.a")) == []
    check_that_nothing_leaks(built)


def test_own_operators_are_fused_narrowed_and_compiled(prefix):
    examples = ROOT / "examples"
    headers = [examples / "custom_kernel/silu.hpp", examples / "kernel_options/swish.hpp"]
    source = project("own_operators", *headers)
    nodes = [
        helper.make_node("Mul", ["x", "alpha"], ["scaled"]),
        helper.make_node("Sigmoid", ["scaled"], ["gate"]),
        helper.make_node("Mul", ["gate", "x"], ["silu"]),
        helper.make_node("Swish", ["silu"], ["y"], domain="example"),
    ]
    alpha = numpy_helper.from_array(np.float32(1.5), "alpha")
    model = make_model(nodes, [declare("x", [3])], ["y"], [alpha])
    model.opset_import.append(helper.make_opsetid("example", 1))
    onnx.save(model, source / "model.onnx")

    built = build_project(source, "with_own_operators", f"-DCMAKE_PREFIX_PATH={prefix}")
    x = np.array([1, -2, 0.5])
    silu = x / (1 + np.exp(-1.5 * x))
    printed = np.array(run(built / "app", cwd=source).stdout.split(), float).reshape(2, 3)
    np.testing.assert_allclose(printed, [silu * np.clip(silu / 6 + 0.5, 0, 1)] * 2, atol=2e-6)
    assert "Step<example::Silu, 1, Pins, float>" in (built / "generated/net/Net.hpp").read_text()
    needed = (built / "generated/sized/needed.txt").read_text().splitlines()
    assert {"Only<example::Silu, float>", "Only<example::Swish, float>"} < set(needed)


def test_the_deb_has_what_the_tarball_has(prefix):
    (deb,) = OUTSIDE.glob("packages/*.deb")
    run("dpkg-deb", "--extract", deb, OUTSIDE / "deb")
    assert run("diff", "--recursive", "--brief", prefix, OUTSIDE / "deb/usr").stdout == ""
    assert "libboost-dev" in run("dpkg-deb", "--field", deb, "Depends").stdout


def test_the_installed_docs_have_no_dead_link(prefix):
    pages = list(prefix.glob("share/doc/tenon/**/*.md"))
    assert len(pages) > 20
    for page in pages:
        for target in re.findall(r"\]\(([\w./-]+)[#)]", page.read_text()):
            assert (page.parent / target).exists(), (page.name, target)


def test_the_package_names_no_path_of_the_build(prefix):
    for path in prefix.rglob("*.cmake"):
        assert str(ROOT) not in path.read_text(), path


@pytest.mark.parametrize(
    ("call", "message"),
    [
        ("tenon_add_engine(e)", "expected MODELS, OPS or OPS_FILE"),
        ("tenon_add_engine(e Relu)", "expected a keyword, found 'Relu'"),
        ("tenon_add_engine(e OPS Relu ISAS mmx)", "found 'mmx'"),
        ("tenon_add_engine(e OPS Relu PROVIDERS tpu)", "found 'tpu'"),
        ("tenon_add_engine(e OPS_FILE newer.txt)", "expected an operator list of version 1"),
        ("tenon_add_engine(e OPS Relu Constant)", "Constant needs no kernel"),
        ("tenon_add_engine(e OPS Shape)", "C++ name is ShapeOf"),
        ("tenon_add_engine(e OPS Negg)", "'Negg' is not a built-in operator"),
        ("tenon_add_plugin(e HEADERS mine.hpp)", "expected OPS, PROVIDERS or PASSES"),
        ("tenon_compile_model(e)", "expected MODEL"),
    ],
)
def test_a_wrong_call_is_explained(prefix, tmp_path, call, message):
    lines = ["cmake_minimum_required(VERSION 3.25)", "project(p CXX)", "find_package(tenon)", call]
    (tmp_path / "CMakeLists.txt").write_text("\n".join(lines))
    (tmp_path / "newer.txt").write_text("# tenon operator list, version 2\n")
    done = run("cmake", tmp_path, "-B", tmp_path / "b", f"-DCMAKE_PREFIX_PATH={prefix}", status=1)
    assert message in " ".join(done.stderr.split())


def test_an_operator_list_is_read_as_an_editor_left_it(prefix, tmp_path):
    """And a function's body may have gained an operator since the list was written."""
    entries = [
        "Only<Relu, float>",
        "Only<ResizeOthers, std::uint8_t>",
        "Only<AtOpset<Clip, 13>, float>",
    ]
    clean = "\n".join(["# tenon operator list, version 1", *entries, ""])
    headers = []
    for name, text in {"clean": clean, "edited": clean.replace("\n", " \t\r\n \r\n")}.items():
        folder = tmp_path / name
        folder.mkdir()
        lines = ["cmake_minimum_required(VERSION 3.25)", "project(p CXX)", "find_package(tenon)"]
        (folder / "CMakeLists.txt").write_text(
            "\n".join([*lines, "tenon_add_engine(e OPS_FILE ops.txt)"])
        )
        (folder / "ops.txt").write_text(text)
        run("cmake", folder, "-B", folder / "b", f"-DCMAKE_PREFIX_PATH={prefix}")
        headers.append(
            sorted(file.read_text() for file in (folder / "b/generated").rglob("*.[ch]pp"))
        )
    assert headers[0] == headers[1]
    assert "Only<Relu, float>" in "".join(headers[0])
    assert re.search(r"[ <:]Clip[,>]", "".join(headers[0]))
    assert "AtOpset<Clip" not in "".join(headers[0])


def test_every_header_compiles_alone(prefix):
    """An eighth of them, with the declarations alone. TENON_FULL_SWEEP takes all, and adds each
    one's definitions."""
    is_full = "TENON_FULL_SWEEP" in os.environ
    modes = [["-DTENON_LINKED_ISAS=32"], *([[]] if is_full else [])]
    flags = [
        "-std=c++20",
        "-Wall",
        "-Wextra",
        "-Werror",
        "-Iinclude",
        "-isystem/usr/include/eigen3",
    ]
    folder = OUTSIDE / "alone"
    folder.mkdir()

    def compile_alone(header):
        name = header.relative_to(prefix / "include")
        source = folder / f"{'_'.join(name.parts)}.cpp"
        source.write_text(f"#include <{name}>\n")
        for mode in modes:
            run("ccache", "c++", *flags, *mode, "-c", source, "-o", f"{source}.o", cwd=prefix)

    # tests/ports compiles those of Windows.
    headers = sorted(
        path for path in prefix.glob("include/tenon/**/*.hpp") if path.parent.name != "windows"
    )
    assert len(headers) > 100
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        list(pool.map(compile_alone, headers[:: 1 if is_full else 8]))
