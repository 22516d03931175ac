"""The benchmark models as PyTorch modules with positional inputs and tensor outputs."""

from __future__ import annotations

import torch
import torchvision
import transformers
from model_set import DECODER_LAYERS, Model

TORCHVISION = {
    "squeezenet": "squeezenet1_1",
    "shufflenet": "shufflenet_v2_x1_0",
    "efficientnet": "efficientnet_b0",
    "convnext": "convnext_tiny",
    "densenet": "densenet121",
}
SMALL_LLAMA = {
    "num_hidden_layers": 4,
    "hidden_size": 512,
    "intermediate_size": 1408,
    "num_attention_heads": 8,
    "num_key_value_heads": 2,
    "use_cache": False,
}


class TextEncoder(torch.nn.Module):  # type: ignore[misc]
    def __init__(self, encoder: torch.nn.Module) -> None:
        super().__init__()
        self.encoder = encoder

    def forward(self, input_ids: torch.Tensor, attention_mask: torch.Tensor) -> torch.Tensor:
        return self.encoder(input_ids=input_ids, attention_mask=attention_mask).last_hidden_state


class FirstOutput(torch.nn.Module):  # type: ignore[misc]
    def __init__(self, network: torch.nn.Module, key: int | str = 0) -> None:
        super().__init__()
        self.network, self.key = network, key

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        return self.network(x)[self.key]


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


def calibrated(network: torch.nn.Module) -> torch.nn.Module:
    """Seeded weights, with BatchNorm statistics measured so that activations keep their scale."""
    network.train()
    for layer in network.modules():
        if isinstance(layer, torch.nn.BatchNorm2d):
            layer.momentum = None
            torch.nn.init.normal_(layer.bias, std=0.1)
        if hasattr(layer, "layer_scale"):
            torch.nn.init.uniform_(layer.layer_scale, 0.1, 0.5)
    with torch.no_grad():
        network(torch.randn(8, 3, 224, 224))
    return network


def from_timm(name: str, pretrained: bool = False) -> torch.nn.Module:
    import timm  # only here, so that gpu.py needs no more than a GPU machine usually has

    return timm.create_model(name, pretrained=pretrained)


def load_network(model: Model) -> torch.nn.Module:
    torch.manual_seed(0)
    match model.name:
        case "distilbert":
            return TextEncoder(transformers.AutoModel.from_pretrained(model.hub_id))
        case "distilgpt2":
            return Decoder(model.hub_id)
        case "vit":
            return FirstOutput(transformers.ViTForImageClassification.from_pretrained(model.hub_id))
        case "whisper":
            return FirstOutput(transformers.WhisperModel.from_pretrained(model.hub_id).encoder)
        case "bilstm":
            return FirstOutput(torch.nn.LSTM(80, 256, 2, batch_first=True, bidirectional=True))
        case "gru":
            return FirstOutput(torch.nn.GRU(80, 256, 3, batch_first=True))
        case "electra":
            return TextEncoder(transformers.ElectraModel(transformers.ElectraConfig()))
        case "llama":
            return TextEncoder(transformers.LlamaModel(transformers.LlamaConfig(**SMALL_LLAMA)))
        case "lraspp":
            network = torchvision.models.get_model(
                "lraspp_mobilenet_v3_large", weights_backbone=None
            )
            return FirstOutput(calibrated(network), "out")
        case name if name in TORCHVISION:
            return calibrated(torchvision.models.get_model(TORCHVISION[name]))
    try:
        return from_timm(f"hf_hub:{model.hub_id}", pretrained=True)
    except OSError as error:
        if model.name != "mobilenetv2":
            raise
        print(f"{model.hub_id} is not available ({type(error).__name__}): using seeded weights")
        return calibrated(from_timm("mobilenetv2_100"))
