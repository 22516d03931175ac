"""What each layer includes, against the table in docs/architecture.md."""

import functools
import json
import re

import onnx
import pytest
from conftest import ROOT, tenon

HEADERS = ROOT / "include/tenon"
ROWS = re.findall(
    r"^\| `(\w+)/` \|.*\| (.*) \|$", (ROOT / "docs/architecture.md").read_text(), re.MULTILINE
)
LAYERS = [layer for layer, _ in ROWS]
OWNERS = {
    r"xsimd/|Eigen/|\w+intrin\.h|arm_|wasm_": "compute",
    "boost/(?!winapi/)": "kernel",
    r"google/protobuf/|tenon_onnx\.|archive": "io",
    "re2/": "ops",
    r"sys/|asm/|mach|boost/winapi/": "platform",
    r"(unistd|fcntl|dlfcn|link|sched|pthread|signal|cpuid|io|windows)\.h": "platform",
    "CL/|openvino/": "providers",
    "benchmark/": "testing",
}


def test_every_folder_is_in_the_table():
    assert sorted(LAYERS) == sorted(path.name for path in HEADERS.iterdir() if path.is_dir())


@pytest.mark.parametrize(("layer", "allowed"), ROWS, ids=LAYERS)
def test_a_layer_includes_only_what_it_may(layer, allowed):
    above = LAYERS[: LAYERS.index(layer)]
    lower = above if allowed == "All of the above" else re.findall(r"`(\w+)`", allowed)
    assert set(lower) <= set(above)
    for path in (HEADERS / layer).rglob("*.[hi]pp"):
        for quote, name in re.findall(r'#\s*include\s*([<"])([^>"]+)', path.read_text()):
            assert quote == "<", path
            if name.startswith("tenon/"):
                assert name.split("/")[1] in [layer, *lower], (path, name)
            for pattern, owner in OWNERS.items():
                assert owner == layer or not re.match(pattern, name), (path, name)


def sources(layer):
    return {path: path.read_text() for path in (HEADERS / layer).rglob("*.[hi]pp")}


def schemas():
    return json.loads(tenon("ops", "--json").stdout)


def test_the_graph_layer_asks_operators_and_seldom_names_them():
    names = {schema["name"] for schema in schemas()} | {"Constant"}
    quoted = re.findall(r'"(?:[\w.]+\.)?(\w+)"', "".join(sources("graph").values()))
    assert 0 < len([word for word in quoted if word in names]) <= 30


def test_built_in_operators_use_only_what_a_user_can():
    """Within `ops`, a plain `detail::` finds only that layer's own, which hides the others."""
    for path, source in sources("ops").items():
        assert not re.search(r"\w::detail::|using namespace", source), path
        opened = re.findall(r"^namespace (\S*tenon.*) \{", source, re.MULTILINE)
        assert opened, path
        assert all(name.startswith("tenon::ops::inline TENON_ABI") for name in opened), path


def test_patterns_know_every_operator_of_onnx():
    listed = re.findall(r'" ([\w ]+)"', (HEADERS / "kernel/onnx_names.hpp").read_text())
    theirs = {schema.name for schema in onnx.defs.get_all_schemas() if not schema.domain}
    ours = {schema["name"] for schema in schemas() if not schema["domain"]}
    assert " ".join(listed).split() == sorted(theirs | ours)


NEEDS = {
    "vectors": {"compute/simd/dispatch.hpp"},
    "eigen": {"compute/gemm/eigen_gemm.hpp"},
    "products": {"compute/gemm/gemm.hpp"},
    "convolutions": {"compute/conv/convolution.hpp", "compute/conv/winograd.hpp"},
    "attention": {"compute/attention/attention.hpp", "compute/attention/grouped_attention.hpp"},
    "integers": {"compute/quantized/integer_gemm.hpp", "compute/quantized/nbits_gemm.hpp"},
    "re2": {"ops/text/regex.hpp"},
}


@functools.cache
def included_by(header):
    direct = re.findall(r"^#include <tenon/(.*hpp)>", (HEADERS / header).read_text(), re.MULTILINE)
    return {header}.union(*map(included_by, direct))


def test_the_list_of_operators_says_what_each_header_needs():
    listed = (HEADERS / "ops/operators.txt").read_text()
    for header, needs in re.findall(r"^(\S+\.hpp): [^|\n]*\|?(.*)", listed, re.MULTILINE):
        found = [word for word, headers in NEEDS.items() if headers & included_by(f"ops/{header}")]
        assert needs.split() == found, header
