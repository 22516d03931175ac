import re
from xml.etree import ElementTree

import pytest
from conftest import ROOT, public_names, run

REFERENCE = ROOT / "build/reference"


@pytest.fixture(scope="module")
def entries():
    """The full name of everything that has a page, or an entry on a namespace's page."""
    assert run(ROOT / "tools/reference").stderr == ""
    names = set()
    for compound in ElementTree.parse(REFERENCE / "tenon.tag").getroot():
        names.add(scope := compound.findtext("name"))
        if compound.get("kind") == "namespace":
            names |= {f"{scope}::{member.findtext('name')}" for member in compound.iter("member")}
    return names


def test_it_has_every_public_name_and_nothing_private(entries):
    for space, names in public_names().items():
        scope = "tenon" if space == "tenon" else f"tenon::{space}"
        # CMake writes the header with `All`.
        assert {f"{scope}::{name}" for name in names - {"All"}} - entries == set()
    assert [name for name in entries if re.search(r"::detail\b|TENON_", name)] == []


def test_comments_become_descriptions(entries):
    assert "A source of threads" in (REFERENCE / "classtenon_1_1Executor.html").read_text()
    assert "a device or its driver has failed" in (REFERENCE / "namespacetenon.html").read_text()
