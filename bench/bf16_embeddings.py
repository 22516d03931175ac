#!/usr/bin/env python3
"""Check that MiniLM's embeddings keep their direction with gemm.precision=bf16."""

from __future__ import annotations

import argparse
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
import transformers
from model_set import default_folder, find_model
from numpy.typing import NDArray

LEAST_COSINE = 0.999
SENTENCES = [
    "A tenon is cut to fit its mortise.",
    "The train to the coast leaves at a quarter past six, unless it snows.",
    "Why does bread rise?",
    "Interest rates were left unchanged for the third month in a row.",
    "She tuned the cello, opened the window, and played until the street lamps came on.",
    "ok",
]


def cosines(a: NDArray[Any], b: NDArray[Any]) -> NDArray[Any]:
    return np.asarray((a * b).sum(-1) / np.linalg.norm(a, axis=-1) / np.linalg.norm(b, axis=-1))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tenon", type=Path, default=Path("build/release/bin/tenon"))
    parser.add_argument("--folder", type=Path, default=default_folder())
    args = parser.parse_args()
    model = find_model("minilm")
    tokenizer = transformers.AutoTokenizer.from_pretrained("sentence-transformers/all-MiniLM-L6-v2")
    feeds = tokenizer(SENTENCES, padding=True, return_tensors="np", return_token_type_ids=True)

    outputs = []
    with tempfile.TemporaryDirectory() as folder:
        command = [args.tenon, "run", model.files(args.folder)[0], "--output-dir", folder]
        for name in model.feeds():
            np.save(f"{folder}/{name}.npy", feeds[name])
            command += ["--input", f"{name}={folder}/{name}.npy"]
        for precision in ("fp32", "bf16"):
            setting = ["--set", f"gemm.precision={precision}"]
            subprocess.run([*command, *setting], check=True, stdout=subprocess.DEVNULL)
            outputs.append(np.load(f"{folder}/output_0.npy").astype(np.float64))

    mask = feeds["attention_mask"]
    token = cosines(*outputs)[mask == 1].min()
    sentence = cosines(*((output * mask[..., None]).sum(1) for output in outputs)).min()
    print(f"least cosine similarity: {sentence:.6f} of a sentence, {token:.6f} of a token")
    return 0 if min(sentence, token) >= LEAST_COSINE else 1


if __name__ == "__main__":
    sys.exit(main())
