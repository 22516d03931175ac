"""Which providers there are, and which of those that a caller lists can be used."""

from __future__ import annotations

import functools
import warnings
from collections.abc import Mapping, Sequence
from typing import Any

from tenon import _native
from tenon.errors import Error, InvalidArgument

Providers = Sequence[str | tuple[str, Mapping[str, Any]]]
Choices = list[tuple[str, dict[str, str]]]

CPU = "CPUExecutionProvider"
_ENDING = "ExecutionProvider"
_SPELLINGS = {"cpu": "CPU", "cuda": "CUDA", "opencl": "OpenCL", "openvino": "OpenVINO"}
# A model of IR version 10 and opset 21, with an empty graph.
_EMPTY_MODEL = b"\x08\x0a\x3a\x00\x42\x02\x10\x15"


def full_name(provider: str) -> str:
    own = _native.own_provider_name(provider)
    return _SPELLINGS.get(own, own.capitalize()) + _ENDING


@functools.cache
def _starts(provider: str) -> bool:
    request = _native.Request()
    request.intra_op_threads, request.providers = 1, [(provider, {})]
    try:
        maker = _native.Maker(request)
        _native.Runner()._open(maker, maker.load_bytes(_EMPTY_MODEL), False)
    except Error:
        return False
    return True


def get_all_providers() -> list[str]:
    """Those that are built in, whether or not this machine has a device for them."""
    return [*map(full_name, _native.Maker(_native.Request()).provider_names()), CPU]


def get_available_providers() -> list[str]:
    """Libraries use the first of these by default, so any that may be slower are left out."""
    return [full_name("cuda"), CPU] if _starts("cuda") else [CPU]


def get_device() -> str:
    return "GPU" if _starts("cuda") else "CPU"


def _as_text(value: object) -> str:
    return str(int(value)) if isinstance(value, bool) else str(value)


def choose(
    request: _native.Request,
    providers: Providers | None,
    provider_options: Sequence[Mapping[str, Any]] | None,
) -> Choices:
    """As in onnxruntime, a missing provider that is given by its long name only warns."""
    if isinstance(providers, str):
        raise InvalidArgument("expected a list of providers, found one string")
    pairs = [(one, {}) if isinstance(one, str) else one for one in providers or []]
    if provider_options:
        if len(provider_options) != len(pairs):
            raise InvalidArgument("expected as many provider_options as providers")
        pairs = [(pair[0], given) for pair, given in zip(pairs, provider_options, strict=True)]
    built = ["cpu", *_native.Maker(request).provider_names()]
    choices = []
    for name, options in pairs:
        own = _native.own_provider_name(name)
        if name.endswith(_ENDING) and (own not in built or (own == "cuda" and not _starts(own))):
            warnings.warn(f"provider {name!r} is not available, so it is left out", stacklevel=4)
        else:
            choices.append((name, {key: _as_text(value) for key, value in options.items()}))
    return choices
