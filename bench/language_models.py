"""Tiny seeded language models, as onnxruntime-genai's builder and PyTorch's exporters save them."""

from __future__ import annotations

import contextlib
import io
import warnings
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import no_telemetry  # noqa: F401
import tokenizers
import torch
import transformers
from onnxruntime_genai.models import builder

SIZES = {
    "vocab_size": 256,
    "hidden_size": 128,
    "intermediate_size": 192,
    "num_hidden_layers": 2,
    "num_attention_heads": 4,
    "num_key_value_heads": 2,
    "head_dim": 32,
    "max_position_embeddings": 512,
    "initializer_range": 0.08,
    "pad_token_id": 0,
    "bos_token_id": 1,
    "eos_token_id": 2,
}
WINDOWED = {"sliding_window": 16, "layer_types": ["sliding_attention", "full_attention"]}
EXPERTS = {"num_experts_per_tok": 2, "num_local_experts": 4}
SMALL_EXPERTS = {"num_experts_per_tok": 2, "num_experts": 4, "moe_intermediate_size": 64}
CONVOLVING = {"layer_types": ["conv", "full_attention"], "block_auto_adjust_ff_dim": False}
LINEAR = {
    "layer_types": ["linear_attention", "full_attention"],
    "linear_num_key_heads": 2,
    "linear_num_value_heads": 4,
    "linear_key_head_dim": 16,
    "linear_value_head_dim": 32,
    "rope_parameters": {
        "rope_type": "default",
        "rope_theta": 1e4,
        "partial_rotary_factor": 0.5,
        "mrope_section": [3, 3, 2],
        "mrope_interleaved": True,
    },
}
VISION = {"depth": 1, "hidden_size": 32, "num_heads": 2, "out_hidden_size": 128}
LONG_ROPE = {
    "original_max_position_embeddings": 32,
    "rope_parameters": {
        "type": "longrope",
        "rope_theta": 1e4,
        "short_factor": [1.0] * 16,
        "long_factor": [2.0] * 16,
        "original_max_position_embeddings": 32,
    },
}


@dataclass(frozen=True)
class Family:
    architecture: str
    config: dict[str, Any] = field(default_factory=dict)
    precisions: tuple[str, ...] = ("fp32", "int4")
    options: tuple[str, ...] = ()


FAMILIES = {
    "llama": Family("LlamaForCausalLM", precisions=("fp32", "fp16", "int4", "int8")),
    "llama-tied": Family("LlamaForCausalLM", {"tie_word_embeddings": True}, ("int4",)),
    "llama-asymmetric": Family("LlamaForCausalLM", {}, ("int4",), ("is_symmetric=false",)),
    "mistral": Family("MistralForCausalLM", {"sliding_window": 16}),
    "qwen2": Family("Qwen2ForCausalLM"),
    "qwen3": Family("Qwen3ForCausalLM"),
    "qwen3.5": Family("Qwen3_5ForConditionalGeneration", LINEAR, options=("exclude_embeds=false",)),
    "qwen3.5-moe": Family(
        "Qwen3_5MoeForConditionalGeneration",
        LINEAR | SMALL_EXPERTS | {"shared_expert_intermediate_size": 64},
        options=("exclude_embeds=false",),
    ),
    "gemma": Family("GemmaForCausalLM"),
    "gemma2": Family("Gemma2ForCausalLM", WINDOWED),
    "phi": Family("PhiForCausalLM"),
    "phi3": Family("Phi3ForCausalLM", {"original_max_position_embeddings": 512}),
    "phi3-long": Family("Phi3ForCausalLM", LONG_ROPE),
    "granite": Family("GraniteForCausalLM"),
    "granite-moe": Family(
        "GraniteMoeHybridForCausalLM",
        EXPERTS | {"layer_types": ["attention"] * 2, "position_embedding_type": "rope"},
    ),
    "gpt-oss": Family("GptOssForCausalLM", WINDOWED | EXPERTS, ("fp32",)),
    "lfm2": Family("Lfm2ForCausalLM", CONVOLVING),
    "lfm2-moe": Family("Lfm2MoeForCausalLM", CONVOLVING | SMALL_EXPERTS | {"num_dense_layers": 0}),
    "ernie": Family("Ernie4_5ForCausalLM"),
    "hunyuan": Family("HunYuanDenseV1ForCausalLM"),
    "nemotron": Family("NemotronForCausalLM"),
    "olmo": Family("OlmoForCausalLM"),
}


def seeded(family: Family, **settings: Any) -> Any:
    network = getattr(transformers, family.architecture)
    config = SIZES | family.config
    if family.architecture.endswith("ConditionalGeneration"):
        config = {"text_config": config, "vision_config": VISION}
    torch.manual_seed(0)
    return network(network.config_class(**config, **settings)).eval()


def run_builder(source: Path, folder: Path, precision: str, options: tuple[str, ...] = ()) -> None:
    where = ("", str(source), str(folder), precision, "cpu", str(folder / "cache"))
    with contextlib.redirect_stdout(io.StringIO()):
        extra = builder.parse_extra_options(*where, ["hf_token=false", *options])
        builder.create_model(*where, **extra)


def build(name: str, precision: str, models: Path) -> Path:
    folder = models / "tiny" / f"{name}-{precision}"
    if not (folder / "tokenizer.json").exists():
        seeded(FAMILIES[name]).save_pretrained(folder / "source")
        words = tokenizers.Tokenizer(tokenizers.models.BPE({"a": 0, "b": 1, "c": 2}, []))
        tokenizer = transformers.PreTrainedTokenizerFast(tokenizer_object=words)
        tokenizer.save_pretrained(folder / "source")
        run_builder(folder / "source", folder, precision, FAMILIES[name].options)
    return folder / "model.onnx"


class Step(torch.nn.Module):  # type: ignore[misc]
    """A decoder whose cache is plain tensors, as exporters need."""

    def __init__(self, network: Any) -> None:
        super().__init__()
        self.network = network

    def forward(
        self, tokens: torch.Tensor, mask: torch.Tensor, places: torch.Tensor, past: list[Any]
    ) -> list[torch.Tensor]:
        cache = transformers.DynamicCache()
        for layer in range(len(past) // 2):
            cache.update(past[2 * layer], past[2 * layer + 1], layer)
            cache.layers[layer].keys, cache.layers[layer].values = past[2 * layer : 2 * layer + 2]
        result = self.network(tokens, mask, places, cache, use_cache=True)
        return [result.logits, *(x for layer in cache.layers for x in (layer.keys, layer.values))]


def export(name: str, attention: str, dynamo: bool, models: Path) -> Path:
    """With the rotary embedding, the repeated heads and the mask spelled out."""
    path = models / "tiny" / f"{name}-{attention}{'' if dynamo else '-torchscript'}.onnx"
    if path.exists():
        return path
    path.parent.mkdir(parents=True, exist_ok=True)
    step = Step(seeded(FAMILIES[name], attn_implementation=attention)).eval()
    caches = [f"{layer}.{kind}" for layer in range(2) for kind in ("key", "value")]
    axes = {
        "input_ids": {0: "batch", 1: "steps"},
        "attention_mask": {0: "batch", 1: "total"},
        "position_ids": {0: "batch", 1: "steps"},
        **{f"past_key_values.{cache}": {0: "batch", 2: "past"} for cache in caches},
    }
    shapes = list(axes.values())
    free: dict[str, Any] = (
        {"dynamic_shapes": (*shapes[:3], shapes[3:])} if dynamo else {"dynamic_axes": axes}
    )
    example = (
        torch.ones(2, 3, dtype=torch.int64),
        torch.ones(2, 8, dtype=torch.int64),
        torch.arange(5, 8).repeat(2, 1),
        [torch.zeros(2, 2, 5, 32) for _ in caches],
    )
    with warnings.catch_warnings(action="ignore"):
        torch.onnx.export(
            step,
            example,
            path,
            input_names=list(axes),
            output_names=["logits", *(f"present.{cache}" for cache in caches)],
            dynamo=dynamo,
            verbose=False,
            **free,
        )
    return path
