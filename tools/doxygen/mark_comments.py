#!/usr/bin/env python3
"""Print a header as Doxygen should see it, so that the headers themselves need no markup."""

from __future__ import annotations

import re
import sys
from pathlib import Path


def as_markup(comment: str) -> str:
    """Outside backticks, the characters that Doxygen acts on are only text."""
    parts = comment.split("`")
    parts[::2] = [re.sub(r"[\\@<>#%&]", r"\\\g<0>", part) for part in parts[::2]]
    return "`".join(parts)


def mark(line: str, prefix: str) -> str:
    found = re.fullmatch(r'((?:[^"/]|/(?!/)|"(?:[^"\\]|\\.)*")*)//(.*)', line)
    if not found:
        return line
    code, comment = found.groups()
    if comment.startswith((" NOLINT", " namespace", " clang-format")):
        return code
    if code.strip():
        return f"{code}///<{as_markup(comment)}" if code.rstrip()[-1] in ",;" else code
    # An indented comment is an example, which needs four spaces in Markdown.
    is_example = comment.startswith("   ")
    return f"{code}///{prefix}{'  ' + comment if is_example else as_markup(comment)}"


def main() -> None:
    source = Path(sys.argv[1]).read_text()
    # Users never spell these namespaces.
    source = re.sub(r"::inline TENON_\w+", "", source)
    source = re.sub(r"inline namespace TENON_\w+ \{", 'extern "C++" {', source)
    source = re.sub(r"(?m)^template <.*>\n.*std::ranges::enable_.*", "", source)
    for number, line in enumerate(source.splitlines()):
        print(mark(line, " @file\n///" if number == 0 else ""))


if __name__ == "__main__":
    main()
