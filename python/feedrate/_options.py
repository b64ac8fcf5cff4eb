"""The built-in loader's arguments, as a config's fields."""

import json
import operator
import os
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import torch

from feedrate._core import native
from feedrate._devices import device_name
from feedrate._json import to_json

Path = str | os.PathLike[str]
Transform = str | Sequence[Mapping[str, Any]] | None

SETTINGS = ("workers", "batch_size", "prefetch", "pin_memory", "reads")
_FIELD_NAMES = {
    "sample_timeout": "sample_timeout_seconds",
    "disk_cache": "disk_cache_bytes",
    "decoded_cache": "decoded_cache_bytes",
}


def as_list(values: Any) -> list[Any]:
    return list(values.tolist() if hasattr(values, "tolist") else values)


def as_indices(values: Iterable[int]) -> list[int]:
    listed = as_list(values)
    try:
        if listed and isinstance(listed[0], bool):
            raise TypeError
        return list(map(operator.index, listed))
    except TypeError:
        raise TypeError(
            f"indices must be single whole numbers, not such as {listed[0]!r}"
        ) from None


def _location(given: Path) -> str:
    text = os.fspath(given)
    return text if not text or "://" in text else os.path.abspath(os.path.expanduser(text))


def fields(
    data: Path, transform: Transform = "train", size: int = 224, **rest: Any
) -> dict[str, Any]:
    """{"loader": ..., "config": ...}, in which what is left out takes its default."""
    if not isinstance(data, str | os.PathLike):
        raise TypeError(
            f"feedrate.Loader reads a path or URL, not a {type(data).__name__}; keep a Dataset in "
            "PyTorch's DataLoader, and find its settings with feedrate.tune(dataset)"
        )
    if callable(transform):
        raise TypeError(
            "feedrate.Loader runs no Python in its workers; give transform as 'train', 'eval' or a "
            "list such as [{'op': 'center_crop', 'size': 224}]"
        )
    transform = "none" if transform is None else transform
    text = transform if isinstance(transform, str) else to_json(transform)
    loader = {name: value for name, value in rest.items() if value is not None}
    loader |= {
        "data": _location(data),
        "transform": json.loads(native.transforms(text, size)),
    }
    if "dtype" in loader:
        loader["dtype"] = str(loader["dtype"]).removeprefix("torch.")
    if "device" in loader:
        loader["device"] = device_name(loader["device"])
    if "images" in loader:
        loader["images"] = _location(loader["images"])
    if isinstance(loader.get("where"), str):
        loader["where"] = [loader["where"]]
    if not isinstance(loader.get("subset", ""), str):
        loader["subset"] = ",".join(map(str, as_indices(loader["subset"]))) or "nothing"
    if not isinstance(loader.get("classes", ""), str):
        loader["classes"] = list(map(str, loader["classes"]))
    for name in loader.keys() & {"disk_cache", "decoded_cache"}:
        if not isinstance(loader[name], int | float) or not loader[name] >= 0:
            raise TypeError(f"{name} is a number of bytes, such as 20 << 30, not {loader[name]!r}")
        loader[name] = int(loader[name])
    loader = {_FIELD_NAMES.get(name, name): value for name, value in loader.items()}
    config = {name: loader.pop(name) for name in SETTINGS if name in loader}
    return {"loader": loader, "config": config}


def process_group() -> tuple[int, int]:
    """This process's rank, and the number of ranks."""
    if torch.distributed.is_available() and torch.distributed.is_initialized():
        return torch.distributed.get_rank(), torch.distributed.get_world_size()
    return 0, 1


def arguments(document: Mapping[str, Any]) -> dict[str, Any]:
    """The other way round."""
    names = {field: name for name, field in _FIELD_NAMES.items()}
    loader = {names.get(field, field): value for field, value in document["loader"].items()}
    return loader | dict(document["config"])
