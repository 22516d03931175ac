"""Whatever is outside `detail` must be kept for ever, so each such name is listed on purpose."""

import re
from collections import defaultdict

from conftest import ROOT, public_names

HEADERS = ROOT / "include/tenon"
# The last two are public by rule.
UNLISTED = {"detail", "options", "error"}
# clang-format starts a declaration at namespace scope in the first column.
DECLARATION = re.compile(
    r"(?:(?:inline constexpr )?struct|class|enum class|concept|using) "
    r"(?:\[\[.*\]\] )?(\w+)(?![\w:])"
    r"|(?!template|static_assert)[\w\[}](?:[^=(]|\.\()*[ &*](\w+)(?: =|\(|\{|;)"
)


def declared_names():
    found = defaultdict(set)
    for path in HEADERS.rglob("*.[hi]pp"):
        source = re.sub(r'R"(\w*)\(.*?\)\1"', "", path.read_text(), flags=re.DOTALL)
        # A short namespace has no comment at its end.
        short = r"^(?:inline )?namespace .* \{\n(?:.*[^{\n]\n)+?\}$"
        source = re.sub(short, r"\g<0>  // namespace", source, flags=re.MULTILINE)
        opened = []
        for line in source.splitlines():
            scope = [name for names in opened for name in names]
            if match := re.fullmatch(r"(?:inline )?namespace (.*) \{", line):
                opened.append(re.findall(r"\b(?!inline)[a-z]+\b", match[1]))
            elif line.startswith("}  // namespace"):
                opened.pop()
            elif (match := DECLARATION.match(line)) and scope and not UNLISTED & set(scope):
                found[scope[-1]].add(match[1] or match[2])
        assert not opened, path
    return found


def test_exactly_the_listed_names_are_public():
    declared, listed = declared_names(), public_names()
    operators = set(re.findall(r"\w+", (HEADERS / "ops/operators.txt").read_text()))
    for names in (declared["ops"], listed["ops"]):
        names -= {name for name in names if {name, name.rstrip("0123456789")} & operators}
    # CMake writes this one from the list.
    declared["ops"].add("All")
    assert declared == listed
