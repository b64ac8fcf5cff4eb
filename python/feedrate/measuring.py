"""Times any loader."""

import json
import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any

import torch

from feedrate._core import native
from feedrate._devices import device_name
from feedrate._feeds import Count, feed_of
from feedrate._host import HANG_SECONDS
from feedrate._json import to_json
from feedrate._restore import restored, to_restore
from feedrate._session import Console, session_for
from feedrate._sources import state_of
from feedrate._timing import Step, StepError, full_step, timed_run


@dataclass(frozen=True, repr=False)
class Measurement:
    """What a long job would get, each epoch's stall included."""

    samples_per_second: float
    interval: tuple[float, float] | None
    """95%."""
    samples: float
    seconds: float
    waiting_fraction: float | None
    epoch_stall_seconds: float | None
    document: dict[str, Any]
    """As `feedrate measure --json` prints it."""
    _text: str = field(compare=False)

    def __repr__(self) -> str:
        return self._text.rstrip()


def measure(
    loader: Iterable[Any],
    *,
    seconds: float | None = None,
    epochs: int | None = None,
    step: Step | None = None,
    restore: Any = None,
    step_ms: float | None = None,
    device: str | int | torch.device | None = None,
    count: Count | None = None,
    collective: bool = True,
) -> Measurement:
    """Probes `loader` for a second or more, or for `seconds`, or for whole `epochs`.

    docs/python.md describes the arguments.
    """
    with session_for(Console(quiet=True), collective and step is not None) as session:
        if seconds is not None and epochs is not None:
            raise ValueError("give either seconds or epochs")
        if isinstance(loader, str | os.PathLike):
            raise TypeError("measure takes a loader; for a path, give feedrate.Loader(path)")
        if isinstance(loader, Iterator) and (epochs or 1) > 1:
            raise TypeError("an iterator has only one epoch; give the loader that it comes from")
        request = json.loads(native.lone_request(seconds, epochs))
        run_step = full_step(
            step, step_ms, None if device is None else device_name(device), session
        )
        timeout = getattr(loader, "timeout", 0) or 10 * HANG_SECONDS
        measured: dict[str, Any] = {}

        def run() -> None:
            try:
                feed = feed_of(loader, count=count)
                measured.update(
                    timed_run(feed, run_step, request, timeout, session if step else None)[0]
                )
            except StepError as error:
                raise (error.__cause__ or error) from None

        with restored(to_restore(step, restore), state_of(loader)):
            session.in_lockstep(run)
    text, shown = native.present_measurement(to_json(measured))
    document = json.loads(text)
    return Measurement(
        samples_per_second=document["samples_per_second"],
        interval=document["interval"] and tuple(document["interval"]),
        samples=document["samples"],
        seconds=document["seconds"],
        waiting_fraction=document["waiting_fraction"],
        epoch_stall_seconds=document.get("epoch_stall_seconds"),
        document=document,
        _text=shown,
    )
