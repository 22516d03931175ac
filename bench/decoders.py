"""Runs a language model token by token: in its own process, or in onnxruntime as the oracle."""

from __future__ import annotations

import json
import re
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from subprocess import PIPE
from typing import Any

import no_telemetry  # noqa: F401
import numpy as np
import onnxruntime
from numpy.typing import NDArray

Tokens = NDArray[np.int64]
Logits = NDArray[Any]


class Runner:
    """bench_generation, or generation_peer.py."""

    def __init__(self, process: subprocess.Popen[str], folder: Path) -> None:
        self.process, self.folder = process, folder

    def ask(self, *words: object) -> dict[str, float]:
        assert self.process.stdin and self.process.stdout
        print(*words, file=self.process.stdin, flush=True)
        answer: dict[str, float] = json.loads(
            self.process.stdout.readline() or sys.exit((self.folder / "errors").read_text()[-2000:])
        )
        return answer

    def last_logits(self) -> Logits:
        return np.asarray(np.load(self.folder / "logits.npy"))

    def all_logits(self, prompt: int, further: int) -> Logits:
        self.ask(prompt, further, "all")
        return self.last_logits().reshape(prompt + further, -1)

    def megabytes(self, key: str) -> float:
        status = Path(f"/proc/{self.process.pid}/status").read_text()
        return int(re.findall(rf"{key}:\s*(\d+)", status)[0]) / 1024


@contextmanager
def started(
    words: list[object], threads: int, tokens: Tokens, environment: dict[str, str] | None = None
) -> Iterator[Runner]:
    with tempfile.TemporaryDirectory() as name, (Path(name) / "errors").open("w") as errors:
        folder = Path(name)
        np.save(folder / "tokens.npy", tokens)
        command = [*map(str, [*words, threads, folder / "tokens.npy", folder / "logits.npy"])]
        with subprocess.Popen(
            command, stdin=PIPE, stdout=PIPE, stderr=errors, text=True, env=environment
        ) as process:
            yield Runner(process, folder)


class Oracle:
    """Its caches are fed by hand."""

    def __init__(self, model: Path, head_size: int, window: int = 0) -> None:
        onnxruntime.set_default_logger_severity(3)
        options = onnxruntime.SessionOptions()
        # It would reuse buffers of the wrong size in the builder's float16 models.
        options.enable_mem_reuse = False
        self.session = onnxruntime.InferenceSession(str(model), options)
        self.inputs = {one.name: one for one in self.session.get_inputs()}
        self.free = {"kv_cache_dim": head_size, "past_sliding_length": window}
        self.restart()

    def restart(self) -> None:
        self.length = 0
        self.state = {
            name: np.zeros(
                [1, *(d if isinstance(d, int) else self.free.get(d, 0) for d in one.shape[1:])],
                np.float16 if "16" in one.type else np.float32,
            )
            for name, one in self.inputs.items()
            if name.startswith("past")
        }

    def feed(self, tokens: Tokens) -> Logits:
        places = np.arange(self.length, self.length + len(tokens))
        self.length += len(tokens)
        feeds = {"input_ids": tokens[None], "attention_mask": np.ones((1, self.length), np.int64)}
        if "position_ids" in self.inputs:
            rank = len(self.inputs["position_ids"].shape)
            feeds["position_ids"] = np.tile(places, (3, 1, 1) if rank == 3 else (1, 1))
        names = [one.name for one in self.session.get_outputs()]
        results = dict(zip(names, self.session.run(None, feeds | self.state), strict=True))
        self.state = {name: results[re.sub("^past[^.]*", "present", name)] for name in self.state}
        return np.asarray(results["logits"][0], np.float32)

    def all_logits(self, tokens: Tokens, prompt: int) -> Logits:
        self.restart()
        parts = np.split(tokens, range(prompt, len(tokens)))
        return np.concatenate([self.feed(part) for part in parts])
