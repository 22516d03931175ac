"""What each layer includes, against the table in docs/architecture.md."""

import re

import pytest
from conftest import ROOT

HEADERS = ROOT / "include/tenon"
ROWS = re.findall(
    r"^\| `(\w+)/` \|.*\| (.*) \|$", (ROOT / "docs/architecture.md").read_text(), re.MULTILINE
)
LAYERS = [layer for layer, _ in ROWS]
OWNERS = {
    r"xsimd/|Eigen/|\w+intrin\.h|arm_": "compute",
    "boost/": "kernel",
    r"google/protobuf/|tenon_onnx\.|zlib\.h": "io",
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
