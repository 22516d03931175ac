"""Runs a model in tenon or in a peer, each in a process of its own."""

from __future__ import annotations

import json
import statistics
import subprocess
import sys
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from subprocess import PIPE
from typing import Any

import numpy as np
from model_set import Feeds
from numpy.typing import NDArray

Outputs = list[NDArray[Any]]
PEERS = ("onnxruntime", "openvino")


@dataclass(frozen=True)
class Timing:
    """One engine's turns."""

    turns: list[dict[str, float]]

    def median(self, key: str = "median_ms") -> float:
        return statistics.median(turn[key] for turn in self.turns)

    def speed_against(self, peer: Timing) -> float:
        pairs = zip(self.turns, peer.turns, strict=True)
        return statistics.median(theirs["median_ms"] / ours["median_ms"] for ours, theirs in pairs)


def relative_error(found: Outputs, expected: Outputs) -> float:
    """The worst relative L2 error. NaN counts as infinite."""
    errors = [
        np.linalg.norm(a - b) / np.linalg.norm(b) if a.shape == b.shape else np.inf
        for a, b in zip(found, expected, strict=True)
    ]
    return float(np.max(np.nan_to_num(errors, nan=np.inf)))


class Case:
    """A model file and its inputs. An engine is a peer, or `tenon` with any flags after it."""

    def __init__(self, tenon: Path, model: Path, feeds: Feeds, folder: Path) -> None:
        self.tenon, self.model, self.folder = tenon, model, folder
        self.input_flags = []
        np.savez(folder / "inputs.npz", allow_pickle=False, **feeds)
        for name, value in feeds.items():
            np.save(folder / f"{name}.npy", value)
            self.input_flags += ["--input", f"{name}={folder / name}.npy"]

    def outputs(self, engine: str, threads: int = 1) -> Outputs:
        if engine in PEERS:
            self._call(engine, "run", "--threads", threads, "--save", self.folder / "outputs.npz")
            return list(np.load(self.folder / "outputs.npz").values())
        self._call(engine, "run", "--threads", threads, "--output-dir", self.folder)
        count = len(list(self.folder.glob("output_*.npy")))
        return [np.load(self.folder / f"output_{i}.npy") for i in range(count)]

    def time(self, engines: list[str], threads: int, rounds: int, seconds: float) -> list[Timing]:
        """The engines take short turns, so that a change in the machine's speed meets all alike."""
        timings = [Timing([]) for _ in engines]
        with ExitStack() as stack:
            takers = [self._turn_taker(engine, threads, seconds, stack) for engine in engines]
            for _ in range(rounds):
                for take_turn, timing in zip(takers, timings, strict=True):
                    timing.turns.append(json.loads(take_turn()))
        return timings

    def _turn_taker(
        self, engine: str, threads: int, seconds: float, stack: ExitStack
    ) -> Callable[[], str]:
        """A peer is slow to start, so it stays loaded between its turns."""
        if engine not in PEERS:
            flags = ["--threads", threads, "--seconds", seconds, "--json"]
            return lambda: self._call(engine, "bench", *flags)

        @cache
        def start() -> subprocess.Popen[str]:
            words = self.words(engine, "bench", "--threads", threads)
            return stack.enter_context(subprocess.Popen(words, stdin=PIPE, stdout=PIPE, text=True))

        def take_turn() -> str:
            peer = start()
            assert peer.stdin and peer.stdout
            print(seconds, file=peer.stdin, flush=True)
            return peer.stdout.readline() or sys.exit(f"{engine} failed on {self.model}")

        return take_turn

    def words(self, engine: str, command: str, *flags: object) -> list[str]:
        start: list[object] = [self.tenon, command, self.model, *self.input_flags]
        start += engine.split()[1:]
        if engine in PEERS:
            script = Path(__file__).with_name("peer.py")
            start = [sys.executable, script, engine, self.model, self.folder / "inputs.npz"]
        return [*map(str, (*start, *flags))]

    def _call(self, engine: str, command: str, *flags: object) -> str:
        done = subprocess.run(self.words(engine, command, *flags), capture_output=True, text=True)
        if done.returncode != 0:
            sys.exit(f"{engine} failed on {self.model}:\n{done.stdout}{done.stderr}")
        return done.stdout
