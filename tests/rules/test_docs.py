import os
import re
import sys

import pytest
from conftest import PYTHON, ROOT, run, tenon

PAGES = [*sorted(ROOT.glob("*.md")), *sorted((ROOT / "docs").glob("*.md"))]
# tests/manual follows these two from start to end.
EXCERPTING = [page for page in PAGES if page.name not in ("README.md", "tutorial.md")]


def squeeze(code):
    return "".join(code.split())


@pytest.mark.parametrize("page", EXCERPTING, ids=lambda page: page.name)
def test_code_in_the_docs_is_from_files_that_are_built(page):
    paths = [
        path for folder in ("examples", "include", "tests") for path in (ROOT / folder).rglob("*")
    ]
    built = [squeeze(path.read_text()) for path in paths if path.suffix in (".cpp", ".hpp", ".txt")]
    for block in re.findall(r"```(?:cpp|cmake)\n(.*?)```", page.read_text(), re.DOTALL):
        assert any(squeeze(block) in source for source in built), block


@pytest.mark.parametrize(
    "page",
    [page for page in PAGES if "```python" in page.read_text() and page.name != "tutorial.md"],
    ids=lambda page: page.name,
)
def test_python_in_the_docs_runs(page, dense):
    code = "".join(re.findall(r"```python\n(.*?)```", page.read_text(), re.DOTALL))
    run(
        sys.executable,
        "-c",
        code,
        cwd=dense[0].parent,
        env=os.environ | {"PYTHONPATH": str(PYTHON)},
    )


def test_the_docs_list_every_operator_and_option():
    page = (ROOT / "docs/operators.md").read_text()
    assert page.endswith(tenon("ops", "--markdown").stdout), "paste in `tenon ops --markdown`"
    page = (ROOT / "docs/options.md").read_text()
    for key in re.findall(r"^([\w.]+)=", tenon("options").stdout, re.MULTILINE):
        assert f"`{key}`" in page


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\(([\w./-]*)(?:#([\w-]+))?\)", page.read_text()):
        path = page.parent / target if target else page
        assert path.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", path.read_text().lower(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", one).replace(" ", "-") for one in headings]


def test_the_readme_shows_the_program_that_the_consumer_builds():
    (block,) = re.findall(r"```cpp\n(.*?)```", (ROOT / "README.md").read_text(), re.DOTALL)
    assert block == (ROOT / "tests/packaging/projects/consumer/app.cpp").read_text()


def test_the_tutorials_operator_compiles():
    blocks = re.findall(
        r"```cpp\n#pragma once(.*?)```", (ROOT / "docs/tutorial.md").read_text(), re.DOTALL
    )
    flags = [
        "-std=c++20",
        "-fsyntax-only",
        "-Iinclude",
        "-isystem/usr/include/eigen3",
        "-xc++",
        "-",
    ]
    engine = """#include <tenon/kernel/engine.hpp>
        auto table = tenon::Engine<curve::Squareplus>::table();"""
    run("c++", *flags, input=blocks[0] + engine, cwd=ROOT)
