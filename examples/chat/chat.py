#!/usr/bin/env python3
"""Chat with SmolLM2 in the terminal. Type /undo to take back the last turn."""

from __future__ import annotations

import argparse
import contextlib
import subprocess
import sys
from pathlib import Path

from tokenizers import Tokenizer
from tokenizers.decoders import DecodeStream

# SmolLM2's own default.
ROLE = "You are a helpful AI assistant named SmolLM, trained by Hugging Face"
SYSTEM = f"<|im_start|>system\n{ROLE}<|im_end|>\n"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program", type=Path, help="the built example")
    parser.add_argument("folder", type=Path, help="with model.onnx and tokenizer.json")
    parser.add_argument("--temperature", type=float, default=0.3)
    args = parser.parse_args()

    tokenizer = Tokenizer.from_file(str(args.folder / "tokenizer.json"))
    end = tokenizer.token_to_id("<|im_end|>")
    words = [args.program.resolve(), args.folder / "model.onnx", str(end), str(args.temperature)]
    turns: list[list[int]] = []
    with (
        subprocess.Popen(words, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as model,
        contextlib.suppress(EOFError, KeyboardInterrupt, BrokenPipeError),
    ):
        assert model.stdin and model.stdout
        while model.poll() is None:
            question = input("> ")
            if question == "/undo":
                turns = turns[:-1]
                continue
            turn = f"<|im_start|>user\n{question}<|im_end|>\n<|im_start|>assistant\n"
            turns.append(tokenizer.encode(turn if turns else SYSTEM + turn).ids)
            print(*(token for one in turns for token in one), file=model.stdin, flush=True)
            decoder = DecodeStream()
            while line := model.stdout.readline().strip():
                turns[-1].append(int(line))
                print(decoder.step(tokenizer, int(line)) or "", end="", flush=True)
            turns[-1] += tokenizer.encode("<|im_end|>\n").ids
            print()
    return model.returncode


if __name__ == "__main__":
    sys.exit(main())
