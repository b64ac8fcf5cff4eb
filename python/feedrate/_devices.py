"""Devices by name."""

import torch


def device_name(device: str | int | torch.device) -> str:
    if isinstance(device, int):
        return f"cuda:{device}"
    return "cpu" if str(device) == "cpu:0" else str(device)


def resolved(device: str) -> str:
    """Counting GPUs does not start CUDA, so the process can still fork."""
    if device != "auto":
        return device
    if torch.cuda.device_count():
        return "cuda"
    from feedrate._core import native  # other environments cannot load it, and never ask for auto

    device = native.auto_device()  # the driver may know of a GPU that this torch cannot use
    native.check_device(device)
    return device
