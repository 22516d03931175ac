import re

import pytest
from conftest import BUILD, DIGITS, ROOT, run, tenon

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def test_digits():
    last_line = run(BUILD / "bin/digits", DIGITS).stdout.splitlines()[-1]
    assert last_line.split()[::2] == ["2", "0", "7", "4"]
    assert DIGITS.stat().st_size < 200_000


def test_tour():
    # The hidden layer is [0.5, 1, 1] and the scores are [0.25, 0.5].
    lines = run(BUILD / "bin/tour").stdout.splitlines()
    assert lines == [f"{way}: 0.4378 0.5622" for way in ("direct", "prepared", "engine")]


def test_custom_kernel():
    default, *others = run(BUILD / "bin/custom_kernel").stdout.splitlines()
    assert default == "default: smooth -0.072 0.731 3.928"
    assert others == [f"{way}: hard -0.000 0.667 4.000" for way in ("typed", "text", "pinned")]


def squeeze(code):
    return "".join(code.split())


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_code_in_the_docs_is_from_files_that_are_built(page):
    paths = [path for folder in ("examples", "tests") for path in (ROOT / folder).rglob("*")]
    built = [squeeze(path.read_text()) for path in paths if path.suffix in (".cpp", ".hpp", ".txt")]
    for block in re.findall(r"```(?:cpp|cmake)\n(.*?)```", page.read_text(), re.DOTALL):
        assert any(squeeze(block) in source for source in built), block


def test_the_docs_list_every_operator_and_option():
    page = (ROOT / "docs/operators.md").read_text()
    assert page.endswith(tenon("ops", "--markdown").stdout), "paste in `tenon ops --markdown`"
    page = (ROOT / "docs/options.md").read_text()
    for key in re.findall(r"^([\w.]+)=", tenon("options").stdout, re.MULTILINE):
        assert f"`{key}`" in page
