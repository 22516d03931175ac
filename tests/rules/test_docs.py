import os
import re
import sys

import pytest
from conftest import PYTHON, ROOT, run, tenon

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def squeeze(code):
    return "".join(code.split())


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_code_in_the_docs_is_from_files_that_are_built(page):
    paths = [
        path for folder in ("examples", "include", "tests") for path in (ROOT / folder).rglob("*")
    ]
    built = [squeeze(path.read_text()) for path in paths if path.suffix in (".cpp", ".hpp", ".txt")]
    for block in re.findall(r"```(?:cpp|cmake)\n(.*?)```", page.read_text(), re.DOTALL):
        assert any(squeeze(block) in source for source in built), block


@pytest.mark.parametrize(
    "page", [page for page in PAGES if "```python" in page.read_text()], ids=lambda page: page.name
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
    for target in re.findall(r"\]\(([\w./-]+)(?:#[\w-]+)?\)", page.read_text()):
        assert (page.parent / target).exists(), target
