"""probes/epoch_meter.h, through a C interface that any Python and any torch can load."""

import ctypes
import json
import os
import weakref
from collections.abc import Sequence
from ctypes import POINTER, c_bool, c_char_p, c_double, c_uint64, c_void_p
from typing import Any

from feedrate._json import to_json

_LIBRARY = ctypes.PyDLL(os.path.join(os.path.dirname(__file__), "feedrate-meter.so"))


def _function(name: str, result: Any, *arguments: Any) -> Any:
    function = _LIBRARY[f"feedrate_meter_{name}"]
    function.restype, function.argtypes = result, arguments
    return function


_open = _function("open", c_void_p, c_char_p)
_close = _function("close", None, c_void_p)
_waited = _function("waited", c_bool, c_void_p, c_double, POINTER(c_uint64))
_stepped = _function("stepped", c_bool, c_void_p, c_double, c_double, c_uint64, POINTER(c_uint64))
_epoch_ended = _function("epoch_ended", c_bool, c_void_p, c_double)
_read_usage = _function("read_usage", None, c_void_p)
_result = _function("result", c_char_p, c_void_p, c_double)
remove_openmp_mark = _function("remove_openmp_mark", None)


def _count(produced: int | None) -> c_uint64 | None:
    return None if produced is None else c_uint64(produced)


class Meter:
    """Each event returns whether to stop. It also watches what this process and `pids` use."""

    def __init__(self, request: dict[str, Any], rhythm: dict[str, Any], pids: Sequence[int]):
        self._meter = _open(to_json({"request": request, "rhythm": rhythm, "pids": pids}).encode())
        if not self._meter:
            raise ValueError(f"a loader of {rhythm} cannot be measured")
        weakref.finalize(self, _close, self._meter)

    def waited(self, seconds: float, produced: int | None) -> bool:
        return bool(_waited(self._meter, seconds, _count(produced)))

    def stepped(self, arrived: float, seconds: float, samples: int, produced: int | None) -> bool:
        return bool(_stepped(self._meter, arrived, seconds, samples, _count(produced)))

    def epoch_ended(self, seconds: float) -> bool:
        return bool(_epoch_ended(self._meter, seconds))

    def read_usage(self) -> None:
        """Only the first reading counts."""
        _read_usage(self._meter)

    def result(self, stop_seconds: float) -> dict[str, Any]:
        measurement: dict[str, Any] = json.loads(_result(self._meter, stop_seconds))
        return measurement
