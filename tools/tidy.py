#!/usr/bin/env python3
"""Run clang-tidy on a built Ninja tree, skipping each unit that has passed unchanged before."""

from __future__ import annotations

import argparse
import functools
import hashlib
import json
import os
import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
TIDY = "clang-tidy-16"
CONFIG = ROOT / ".clang-tidy"

# Protobuf's output is not ours. A per-ISA unit reads the headers of its baseline twin, plus the
# vector code, which two units for each instruction set cover. A small engine's units read only what
# the stock engine's and its own program's do.
SKIPPED = re.compile(
    r"\.pb\.cc$|(?<!/products)(?<!/integers)\.(sse2|avx2|avx512|neon|portable)\.cpp$"
    r"|(?<!/tenon_stock)/(listed|needed|providers|table)\.cpp$"
)


def dependencies(build: Path) -> dict[Path, list[Path]]:
    """The files that each source read when it was last compiled."""
    log = subprocess.check_output(["ninja", "-C", build, "-t", "deps"], text=True)
    found = {}
    for entry in log.split("\n\n"):
        paths = [resolve(build, line.strip()) for line in entry.strip().splitlines()[1:]]
        # Clang names a sanitizer's ignore list before the source.
        if source := next((path for path in paths if path.suffix != ".txt"), None):
            found[source] = paths
    return found


@functools.cache
def resolve(build: Path, name: str) -> Path:
    return (build / name).resolve()


@functools.cache
def digest(path: Path) -> bytes:
    return hashlib.sha256(path.read_bytes()).digest()


def fingerprint(command: str, paths: list[Path]) -> str:
    """The same in any checkout."""
    total = hashlib.sha256(command.replace(str(ROOT), "").encode())
    for path in [*paths, CONFIG]:
        total.update(digest(path))
    return total.hexdigest()


def check(build: Path, source: Path, stamp: Path) -> bool:
    command: list[str | Path] = [TIDY, "-p", build, f"--config-file={CONFIG}", "--quiet", source]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    if done.returncode == 0:
        stamp.touch()
    else:
        print(done.stdout, done.stderr, flush=True)
    return done.returncode == 0


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path)
    parser.add_argument("--cache", type=Path, required=True)
    parser.add_argument("--only", type=Path, default="/", help="a folder of sources")
    args = parser.parse_args()
    build = args.build.resolve()
    args.cache.mkdir(parents=True, exist_ok=True)

    read = dependencies(build)
    stamps = {}
    for unit in json.loads((build / "compile_commands.json").read_text()):
        source = Path(unit["file"]).resolve()
        if source.is_relative_to(args.only) and not SKIPPED.search(unit["file"]):
            stamps[source] = args.cache / fingerprint(unit["command"], read[source])
    changed = [source for source, stamp in stamps.items() if not stamp.exists()]
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        passed = list(pool.map(lambda source: check(build, source, stamps[source]), changed))
    print(f"clang-tidy: {len(stamps)} units, {len(changed)} changed, {passed.count(False)} faulty")
    return 0 if all(passed) else 1


if __name__ == "__main__":
    sys.exit(main())
