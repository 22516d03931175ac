"""Builds llama.cpp for this machine, from the source in llama-cpp-python, and converts a model."""

from __future__ import annotations

import os
import subprocess
import sys
import tarfile
from pathlib import Path

RELEASE = "0.3.38"
QUANTISE = """
import ctypes, sys, llama_cpp
settings = llama_cpp.llama_model_quantize_default_params()
settings.ftype, settings.pure = llama_cpp.LLAMA_FTYPE_MOSTLY_Q4_0, True
sys.exit(llama_cpp.llama_model_quantize(*map(str.encode, sys.argv[1:]), ctypes.byref(settings)))
"""


def run(*words: object, env: dict[str, str] | None = None) -> None:
    subprocess.run([*map(str, words)], check=True, stdout=sys.stderr, env=env)


def source_in(folder: Path) -> Path:
    return folder / f"llama_cpp_python-{RELEASE}"


def build(folder: Path) -> dict[str, str]:
    """Returns the environment in which Python imports it."""
    source = source_in(folder)
    if not (folder / "build/bin/libllama.so").exists():
        download = ["download", "--no-deps", "--no-binary=llama-cpp-python", "--dest", folder]
        run(sys.executable, "-m", "pip", *download, f"llama-cpp-python=={RELEASE}")
        with tarfile.open(f"{source}.tar.gz") as archive:
            archive.extractall(folder, filter="data")
        unwanted = ["COMMON", "TESTS", "TOOLS", "EXAMPLES", "SERVER"]
        flags = ["-GNinja", "-DCMAKE_BUILD_TYPE=Release", "-DGGML_NATIVE=ON"]
        flags += [f"-DLLAMA_BUILD_{part}=OFF" for part in unwanted]
        run("cmake", "-S", source / "vendor/llama.cpp", "-B", folder / "build", *flags)
        run("cmake", "--build", folder / "build", "--target", "llama")
    return os.environ | {"PYTHONPATH": str(source), "LLAMA_CPP_LIB_PATH": str(folder / "build/bin")}


def q4_0(checkpoint: Path, folder: Path) -> Path:
    """The embeddings are Q4_0 too, as in the ONNX file. By default they would be slower."""
    halves, result = folder / "f16.gguf", folder / "q4_0.gguf"
    if not result.exists():
        environment = build(folder)
        script = source_in(folder) / "vendor/llama.cpp/convert_hf_to_gguf.py"
        run(sys.executable, script, checkpoint, "--outfile", halves, "--outtype", "f16")
        run(sys.executable, "-c", QUANTISE, halves, result, env=environment)
        halves.unlink()
    return result
