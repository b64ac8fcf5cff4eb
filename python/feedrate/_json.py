"""Records cross to native code as JSON text."""

import json
import os
from typing import Any


def _plain(value: Any) -> Any:
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    if isinstance(value, range | set | frozenset):
        return list(value)
    if hasattr(value, "tolist"):
        return value.tolist()
    raise TypeError(f"expected a number, text or a list of them, not {value!r}")


def to_json(value: Any) -> str:
    return json.dumps(value, default=_plain, allow_nan=False)
