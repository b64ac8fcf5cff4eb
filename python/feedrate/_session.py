"""One tune or measurement, alone or with the other ranks of a process group."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager

import torch

from feedrate._core import native
from feedrate._options import process_group


class Console:
    def __init__(self, quiet: bool) -> None:
        self._quiet = quiet
        self._live = not quiet and sys.stderr is not None and sys.stderr.isatty()

    def progress(self, text: str = "") -> None:
        if self._live:
            print(f"\r\x1b[K{text[:79]}", end="", file=sys.stderr, flush=True)

    def say(self, text: str) -> None:
        self.progress()
        if not self._quiet:
            print(f"feedrate: {text}", file=sys.stderr)


@contextmanager
def session_for(console: Console, collective: bool) -> Iterator[native.Session]:
    rank, size = process_group() if collective else (0, 1)
    store = torch.distributed.distributed_c10d._get_default_store() if size > 1 else None
    session = native.Session(console.say, console.progress, store, rank, size)
    try:
        yield session
    except Exception as error:
        session.abandon(f"{type(error).__name__}: {error}".encode(errors="replace").decode())
        raise
    finally:
        console.progress()


def own_gpu() -> int:
    """The one that this rank has chosen, or that its launcher means it to."""
    if torch.cuda.is_initialized():  # type: ignore[no-untyped-call]
        return torch.cuda.current_device()
    local_rank = os.environ.get("LOCAL_RANK", "")
    return int(local_rank) if local_rank.isdecimal() else process_group()[0]
