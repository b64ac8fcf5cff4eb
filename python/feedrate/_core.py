"""The native module, loaded after the torch that it needs."""

import torch  # noqa: F401

from feedrate._torch_check import mismatch

if _message := mismatch():
    raise ImportError(_message)

from feedrate import _native as native

__all__ = ["native"]
