#!/usr/bin/env python3
"""Compare SmolLM2-135M in tenon, llama.cpp and onnxruntime-genai: speed, answers and memory."""

from __future__ import annotations

import argparse
import pydoc_data.topics
import statistics
import subprocess
import sys
import time
from contextlib import ExitStack
from itertools import product
from pathlib import Path

import llama_cpp_build
import numpy as np
from decoders import Logits, Oracle, Runner, Tokens, started
from huggingface_hub import snapshot_download
from model_set import default_folder
from tokenizers import Tokenizer

CHECKPOINT = "HuggingFaceTB/SmolLM2-135M-Instruct"
HEAD_SIZE = 64
CACHE_BYTES_PER_TOKEN = 30 * 2 * 3 * HEAD_SIZE * 4
PROMPTS, FURTHER = (128, 1024), 64
# The builder's precision, provider and options. Its files for WebGPU have a float16 cache.
FORMS = {
    "int4": ("int4", "cpu"),
    "int4-last": ("int4", "cpu", "prune_lm_head=true"),
    "int4-half-cache": ("int4", "webgpu"),
    "fp32": ("fp32", "cpu"),
    "fp16": ("fp16", "cpu"),
}
Turns = list[dict[str, float]]


class Bench:
    def __init__(self, programs: Path, models: Path, rounds: int) -> None:
        self.programs, self.models, self.rounds = programs, models, rounds
        patterns = ["*.json", "*.safetensors", "*.txt"]
        self.checkpoint = Path(snapshot_download(CHECKPOINT, allow_patterns=patterns))
        tokenizer = Tokenizer.from_file(str(self.checkpoint / "tokenizer.json"))
        # Python's language reference, as its standard library holds it.
        text = "\n".join(
            pydoc_data.topics.topics[name] for name in ("execmodel", "types", "compound")
        )
        self.tokens: Tokens = np.array(tokenizer.encode(text).ids[:4096], np.int64)

    def model(self, form: str) -> Path:
        folder = self.models / f"smollm2-{form}"
        if not (folder / "tokenizer.json").exists():
            precision, provider, *options = FORMS[form]
            llama_cpp_build.run(
                *(sys.executable, "-m", "onnxruntime_genai.models.builder", "-i", self.checkpoint),
                *("-o", folder, "-p", precision, "-e", provider, "-c", folder / "cache"),
                *("--extra_options", "hf_token=false", *options),
            )
        return folder / "model.onnx"

    def tenon(self, form: str, logits: str = "last") -> list[object]:
        return [self.programs / "bench_generation", logits, self.model(form)]

    def take_turns(self, runners: dict[str, Runner], prompt: int) -> dict[str, Turns]:
        """The first turn warms each engine, and shows that all predict alike."""
        for runner in runners.values():
            runner.ask(prompt, 4)
        first, *others = (runner.last_logits() for runner in runners.values())
        if min(np.corrcoef(first, other)[0, 1] for other in others) < 0.9:
            sys.exit(f"the engines disagree after a prompt of {prompt}")
        turns: dict[str, Turns] = {name: [] for name in runners}
        for _, name in product(range(self.rounds), runners):
            # The last engine's threads may still be spinning.
            time.sleep(0.3)
            turns[name].append(runners[name].ask(prompt, FURTHER))
        return turns

    def speed(self) -> bool:
        folder = self.models / "llama.cpp"
        environment = llama_cpp_build.build(folder)
        gguf = llama_cpp_build.q4_0(self.checkpoint, folder)
        peer = [sys.executable, Path(__file__).with_name("generation_peer.py")]
        commands = {
            "tenon": self.tenon("int4"),
            "tenon, all logits": self.tenon("int4", "all"),
            "llama.cpp": [*peer, "llama.cpp", gguf],
            "llama.cpp, flash": [*peer, "llama.cpp-flash", gguf],
            "onnxruntime-genai": [*peer, "onnxruntime-genai", self.model("int4-last").parent],
        }
        print("| Tokens a second | Threads |", " | ".join(commands), "| Ratio | Of bandwidth |")
        print("|---|" + "--:|" * (len(commands) + 3))
        ratios: dict[str, list[float]] = {"prompt": [], "further": [], "all": []}
        for threads, prompt in product((1, 2), PROMPTS):
            with ExitStack() as stack:
                runners = {
                    name: stack.enter_context(started(words, threads, self.tokens, environment))
                    for name, words in commands.items()
                }
                turns = self.take_turns(runners, prompt)
                # Weights take 4.5 bits each, as they do in the peer's file.
                read = gguf.stat().st_size + CACHE_BYTES_PER_TOKEN * (prompt + FURTHER // 2)
                least = runners["tenon"].ask(read, 0, "read")["read"]
            for part, count in [("prompt", prompt), ("further", FURTHER)]:
                times = {name: median(own, part) for name, own in turns.items()}
                best = min((name for name in times if "tenon" not in name), key=times.__getitem__)
                ratios[part].append(ratio(turns["tenon"], turns[best], part))
                if part == "prompt":
                    ratios["all"].append(ratio(turns["tenon, all logits"], turns[best], part))
                share = f"{least * count / times['tenon']:.0%} of {read / least / 1e9:.0f} GB/s"
                label = f"Prompt of {prompt}" if part == "prompt" else f"Generation after {prompt}"
                cells = [f"{count / seconds:.0f}" for seconds in times.values()]
                cells += [f"{ratios[part][-1]:.2f}", share if part == "further" else ""]
                print(f"| {label} | {threads} |", " | ".join(cells), "|", flush=True)
        means = [statistics.geometric_mean(values) for values in ratios.values()]
        summary = "{:.2f} for prompts, {:.2f} for generation, {:.2f} for prompts with all logits"
        print("\nGeometric means:", summary.format(*means))
        return True

    def answers(self) -> bool:
        pieces = self.tokens.reshape(-1, 512)
        oracle = Oracle(self.model("int4"), HEAD_SIZE)
        ours, theirs = [], []
        for piece in pieces:
            with started(self.tenon("int4", "all"), 2, piece) as tenon:
                ours.append(mean_loss(tenon.all_logits(480, 32), piece))
            theirs.append(mean_loss(oracle.all_logits(piece, 480), piece))
        perplexities = np.exp([np.mean(ours), np.mean(theirs)])
        print("Perplexity in int4: {:.3f}, and {:.3f} in onnxruntime".format(*perplexities))

        oracle = Oracle(self.model("fp32"), HEAD_SIZE)
        same = []
        for piece in pieces[:3]:
            oracle.restart()
            greedy = new = piece[:64]
            for _ in range(128):
                new = oracle.feed(new)[-1:].argmax(1)
                greedy = np.append(greedy, new)
            with started(self.tenon("fp32", "all"), 2, greedy) as tenon:
                same += list(tenon.all_logits(64, 127)[63:].argmax(1) == greedy[64:])
        print(f"Greedy tokens in float32: {sum(same)} of {len(same)} are onnxruntime's")
        return all(same) and abs(perplexities[0] / perplexities[1] - 1) < 0.01

    def halves(self) -> bool:
        print("| Form | Generation after 1024 | Memory MB | Peak MB |\n|---|--:|--:|--:|")
        for forms in [("int4", "int4-half-cache"), ("fp32", "fp16")]:
            with ExitStack() as stack:
                runners = {
                    form: stack.enter_context(started(self.tenon(form), 1, self.tokens))
                    for form in forms
                }
                memory = {}
                for form, runner in runners.items():
                    runner.ask(16, 16)
                    memory[form] = (
                        f"{runner.megabytes('VmRSS'):.0f} | {runner.megabytes('VmHWM'):.0f}"
                    )
                for form, turns in self.take_turns(runners, 1024).items():
                    print(f"| {form} | {FURTHER / median(turns, 'further'):.0f} | {memory[form]} |")
        return True

    def chat(self) -> bool:
        script = Path(__file__).parents[1] / "examples/chat/chat.py"
        words = [sys.executable, script, self.programs / "chat", self.model("int4").parent]
        question = "What is the capital of France?\n"
        said = subprocess.check_output(
            [*map(str, words), "--temperature=0"], input=f"{question}/undo\n{question}", text=True
        )
        print(said)
        return said.count("Paris") >= 2


def median(turns: Turns, part: str) -> float:
    return statistics.median(turn[part] for turn in turns)


def ratio(ours: Turns, theirs: Turns, part: str) -> float:
    return statistics.median(b[part] / a[part] for a, b in zip(ours, theirs, strict=True))


def mean_loss(logits: Logits, tokens: Tokens) -> float:
    scores = logits[:-1] - logits[:-1].max(1, keepdims=True)
    return float(np.mean(np.log(np.exp(scores).sum(1)) - scores[range(len(scores)), tokens[1:]]))


def main() -> int:
    parts = ["speed", "answers", "halves", "chat"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--programs", type=Path, default=Path("build/dev/bin"))
    parser.add_argument("--models", type=Path, default=default_folder())
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--parts", nargs="+", choices=parts, default=parts)
    args = parser.parse_args()
    bench = Bench(args.programs, args.models, args.rounds)
    results = [getattr(bench, part)() for part in args.parts]
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
