"""The README and the tutorial, followed as a reader would, from a clean folder."""

import os
import re
import sys
from pathlib import Path

import numpy as np
import pytest
from conftest import CACHE, ROOT, run

# A block of code, after the line that may say which file it goes in.
BLOCK = re.compile(r"(?:(Write|Add to) `([\w.]+)`[^\n]*:\n\n)?```(\w+)\n(.*?)```", re.DOTALL)


def follow(page, folder, home):
    """Runs the page as one script, and returns what each of its shell blocks printed."""
    script, expected = ["set -e"], []
    for verb, name, language, code in BLOCK.findall(page):
        if name:
            script.append(f"cat {'>' if verb == 'Write' else '>>'}{name} <<'END'\n{code}END")
        elif language == "text":
            expected[-1] = code
        else:
            assert language == "sh", f"nothing says what to do with:\n{code}"
            script.append(f"{code}printf '\\f'")
            expected.append("")
        if language == "cpp":
            assert run("clang-format-16", input=code, cwd=ROOT).stdout == code
    environment = os.environ | {
        "HOME": str(home),
        "PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}",
        "XDG_CACHE_HOME": str(CACHE.parent),
        "CCACHE_DIR": run("ccache", "--get-config", "cache_dir").stdout.strip(),
    }
    printed = run("bash", "-c", "\n".join(script), cwd=folder, env=environment).stdout.split("\f")
    for found, lines in zip(printed[:-1], expected, strict=True):
        for line in lines.splitlines():
            assert line in found
    return printed


def test_the_tutorial(tmp_path):
    printed = follow((ROOT / "docs/tutorial.md").read_text(), ROOT, tmp_path)
    assert "Sqrt" in printed[1]
    assert "Squareplus-1/float32" in printed[5]
    assert "Sqrt" not in printed[6]
    assert "Squareplus" in (tmp_path / "curve/build/generated/fused_model/Curve.hpp").read_text()


@pytest.fixture
def project(dense, repository):
    """A folder with model.onnx and a clone of tenon."""
    run("git", "clone", repository, dense[0].parent / "tenon")
    return dense[0].parent


def test_the_readme(project, dense):
    page = (ROOT / "README.md").read_text()
    run(sys.executable, "-m", "venv", project / "venv")
    start = "```sh\nsource venv/bin/activate\n```"
    _, digits, *others = follow(start + page, project, Path.home())[:-1]
    assert digits.splitlines()[-1].split()[::2] == ["2", "0", "7", "4"]
    assert len(others) == 2
    for printed in others:
        numbers = re.findall(r"0\.\d+", " ".join(printed.splitlines()[-2:]))[-2:]
        np.testing.assert_allclose(np.array([numbers], float), dense[2], atol=1e-5)
