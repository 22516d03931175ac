"""Generates in a peer: generation_peer.py ENGINE MODEL THREADS TOKENS.npy LOGITS.npy

It speaks as bench_generation does. Each line that it reads gives a prompt's length and a number of
further tokens, and it answers with the seconds that each took. It saves the last logits.
"""

from __future__ import annotations

import importlib
import json
import sys
import time
from typing import Any

import no_telemetry  # noqa: F401
import numpy as np
from numpy.typing import NDArray

Tokens = NDArray[np.int32]
CONTEXT = 2048


class GenAi:
    def __init__(self, model: str, threads: int) -> None:
        genai = importlib.import_module("onnxruntime_genai")
        config = genai.Config(model)
        options = {"session_options": {"intra_op_num_threads": threads}}
        config.overlay(json.dumps({"model": {"decoder": options}}))
        self.model = genai.Model(config)
        settings = genai.GeneratorParams(self.model)
        settings.set_search_options(max_length=CONTEXT)
        self.generator = genai.Generator(self.model, settings)

    def restart(self) -> None:
        self.generator.rewind_to(0)

    def feed(self, tokens: Tokens) -> None:
        self.generator.append_tokens(tokens)

    def logits(self) -> Any:
        return self.generator.get_logits().ravel()


class LlamaCpp:
    def __init__(self, model: str, threads: int, flash_attention: bool) -> None:
        self.api = api = importlib.import_module("llama_cpp")
        api.llama_backend_init()
        self.model = api.llama_model_load_from_file(
            model.encode(), api.llama_model_default_params()
        )
        settings = api.llama_context_default_params()
        settings.n_ctx = settings.n_batch = CONTEXT
        settings.n_threads = settings.n_threads_batch = threads
        settings.flash_attn_type = int(flash_attention)
        self.context = api.llama_init_from_model(self.model, settings)

    def restart(self) -> None:
        self.api.llama_memory_clear(self.api.llama_get_memory(self.context), False)

    def feed(self, tokens: Tokens) -> None:
        batch = self.api.llama_batch_get_one(np.ctypeslib.as_ctypes(tokens), len(tokens))
        if self.api.llama_decode(self.context, batch) != 0:
            sys.exit("llama_decode failed")

    def logits(self) -> Any:
        count = self.api.llama_vocab_n_tokens(self.api.llama_model_get_vocab(self.model))
        return np.ctypeslib.as_array(self.api.llama_get_logits_ith(self.context, -1), [count])


def main() -> None:
    name, model, threads, tokens_file, logits_file = sys.argv[1:]
    engine = (
        GenAi(model, int(threads))
        if name == "onnxruntime-genai"
        else LlamaCpp(model, int(threads), name.endswith("flash"))
    )
    tokens = np.load(tokens_file).astype(np.int32)
    for line in sys.stdin:
        prompt, further = map(int, line.split())
        engine.restart()
        start = time.perf_counter()
        engine.feed(tokens[:prompt])
        middle = time.perf_counter()
        for place in range(prompt, prompt + further):
            engine.feed(tokens[place : place + 1])
        end = time.perf_counter()
        np.save(logits_file, engine.logits())
        print(json.dumps({"prompt": middle - start, "further": end - middle}), flush=True)


if __name__ == "__main__":
    main()
