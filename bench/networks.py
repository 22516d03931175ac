"""The benchmark models as PyTorch modules with positional inputs and tensor outputs."""

from __future__ import annotations

import timm
import torch
import transformers
from model_set import DECODER_LAYERS, Model


class TextEncoder(torch.nn.Module):  # type: ignore[misc]
    def __init__(self, hub_id: str) -> None:
        super().__init__()
        self.encoder = transformers.AutoModel.from_pretrained(hub_id)

    def forward(self, input_ids: torch.Tensor, attention_mask: torch.Tensor) -> torch.Tensor:
        return self.encoder(input_ids=input_ids, attention_mask=attention_mask).last_hidden_state


class FirstOutput(torch.nn.Module):  # type: ignore[misc]
    def __init__(self, network: torch.nn.Module) -> None:
        super().__init__()
        self.network = network

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        return self.network(x)[0]


class Decoder(torch.nn.Module):  # type: ignore[misc]
    """Takes each layer's keys and values after the tokens, and returns them after the logits."""

    def __init__(self, hub_id: str) -> None:
        super().__init__()
        self.decoder = transformers.AutoModelForCausalLM.from_pretrained(hub_id)

    def forward(
        self, input_ids: torch.Tensor, attention_mask: torch.Tensor, *past: torch.Tensor
    ) -> tuple[torch.Tensor, ...]:
        cache = transformers.DynamicCache(config=self.decoder.config)
        for i, layer in zip(range(DECODER_LAYERS), cache.layers, strict=True):
            layer.lazy_initialization(past[2 * i], past[2 * i + 1])
            layer.keys, layer.values = past[2 * i], past[2 * i + 1]
        logits = self.decoder(
            input_ids=input_ids, attention_mask=attention_mask, past_key_values=cache
        ).logits
        return (logits, *(part for layer in cache.layers for part in (layer.keys, layer.values)))


def calibrated(architecture: str) -> torch.nn.Module:
    """Seeded weights, with BatchNorm statistics measured so that activations keep their scale."""
    network = timm.create_model(architecture).train()
    for layer in network.modules():
        if isinstance(layer, torch.nn.BatchNorm2d):
            layer.momentum = None
            torch.nn.init.normal_(layer.bias, std=0.1)
    with torch.no_grad():
        network(torch.randn(8, 3, 224, 224))
    return network


def load_network(model: Model) -> torch.nn.Module:
    torch.manual_seed(0)
    match model.name:
        case "distilbert":
            return TextEncoder(model.hub_id)
        case "distilgpt2":
            return Decoder(model.hub_id)
        case "vit":
            return FirstOutput(transformers.ViTForImageClassification.from_pretrained(model.hub_id))
        case "whisper":
            return FirstOutput(transformers.WhisperModel.from_pretrained(model.hub_id).encoder)
        case "bilstm":
            return FirstOutput(torch.nn.LSTM(80, 256, 2, batch_first=True, bidirectional=True))
    try:
        return timm.create_model(f"hf_hub:{model.hub_id}", pretrained=True)
    except OSError as error:
        if model.name != "mobilenetv2":
            raise
        print(f"{model.hub_id} is not available ({type(error).__name__}): using seeded weights")
        return calibrated("mobilenetv2_100")
