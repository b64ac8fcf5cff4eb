"""The half of a target that is in Python. It answers probes/targets/python_target.cpp."""

import itertools
import platform
import time
import traceback
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import torch
from torch.utils.data import DataLoader

from feedrate import _batches, _sharding
from feedrate._build import VERSION
from feedrate._dataloaders import is_iterable_style, with_settings
from feedrate._devices import resolved
from feedrate._feeds import WAITING, Count, Feed, feed_of
from feedrate._identity import identity_of, name_of
from feedrate._interrupts import never_lost
from feedrate._sources import Source
from feedrate._timing import HangError, Lockstep, Step, StepError, full_step, timed_run

HANG_SECONDS = 60
_PREVIEW_TRIES = 3
_SHORT_OF_MEMORY = (
    "shared memory",
    "No space left",
    "Bus error",
    "signal: Killed",
    "Cannot allocate",
    "DefaultCPUAllocator",
)


@dataclass
class Training:
    """What consumes the batches."""

    step: Step | None = None
    step_ms: float | None = None
    device: str = "auto"
    count: Count | None = None
    lockstep: Lockstep | None = None


def failure_of(error: BaseException) -> dict[str, str]:
    """A worker's error quotes its traceback, whose last line is the cause."""
    text = "".join(traceback.format_exception_only(type(error), error)).strip()
    kind = "hang" if isinstance(error, HangError) else "error"
    if isinstance(error, torch.OutOfMemoryError):
        kind = "out_of_device_memory"
    elif isinstance(error, MemoryError) or any(
        words in f"{text} {error.__cause__}" for words in _SHORT_OF_MEMORY
    ):
        kind = "out_of_memory"
    line = text.splitlines()[-1 if "Original Traceback" in text else 0]
    return {"error": kind, "message": line[:500].encode(errors="replace").decode()}


class Host:
    def __init__(
        self,
        source: Source,
        training: Training,
        timeout: float | None,
        warn: Callable[[str], None] | None,
    ) -> None:
        """Without `warn`, an iterable data set is trusted to share itself out among workers."""
        self._source, self._training, self._timeout, self._warn = source, training, timeout, warn
        self._device = resolved(training.device)
        self._step = full_step(training.step, training.step_ms, self._device, training.lockstep)
        self._names: list[str] = []
        self._batch: tuple[Any, Any, int] | None = None  # batch size, a batch, its samples
        self._batch_seconds = 0.0
        self._samples_read = 0
        self._sharding_checked = False
        self._epoch_yield: int | None = None

    @never_lost()
    def answer(self, message: dict[str, Any]) -> dict[str, Any]:
        """A loader's errors and running out of memory are answers. The step's own are raised."""
        if "describe" in message:
            return self._describe(message["describe"])
        first = self._batch is None
        try:
            if "preview" in message:
                return self._preview(message["preview"])
            return self._probe(message["probe"], message["with_step"])
        except Exception as raised:
            error = (
                raised.__cause__ if isinstance(raised, StepError) and raised.__cause__ else raised
            )
            failure = failure_of(error)
            # A worker's death is raised by a signal handler, wherever the loop is.
            ours = failure["error"] != "error" or "DataLoader worker" in str(error)
            if not first and (ours or error is raised):
                return failure
        raise error

    def _describe(self, names: list[str]) -> dict[str, Any]:
        self._names = names
        training = self._training
        description = self._source.describe(names)
        if training.step is not None:
            description["name"] += f", with the step {name_of(training.step)}"
        elif training.step_ms is not None:
            description["name"] += f", with a step of {training.step_ms:g} ms"
        return description | {
            "identity": identity_of(*self._source.parts(), training.step, training.step_ms),
            "versions": {
                "feedrate": VERSION,
                "torch": str(torch.__version__),
                "python": platform.python_version(),
            },
            "has_step": training.step is not None or training.step_ms is not None,
            "step_ms": training.step_ms,
            "on_gpu": self._device != "cpu",
        }

    def _feed(self, loader: Any, config: dict[str, Any]) -> Feed:
        return feed_of(loader, config.get("workers", 0), self._training.count, self._samples_read)

    def _first_batch(self, feed: Feed) -> tuple[Any, int]:
        """One bad file does not end a tune."""
        try:
            feed.begin_epoch()
            for attempt in itertools.count(1):
                try:
                    while (batch := feed.next()) is WAITING:
                        pass
                    return batch, feed.samples_in(batch)
                except StopIteration:
                    raise ValueError("the loader yields no batches") from None
                except Exception:
                    if (
                        attempt == _PREVIEW_TRIES
                        or feed.epoch_batches is None
                        or attempt >= feed.epoch_batches
                    ):
                        raise
            raise AssertionError
        finally:
            feed.stop()

    def _preview(self, config: dict[str, Any]) -> dict[str, Any]:
        # A function may have arguments of its own that need workers.
        loader = self._source.make(config | ({"workers": 1} if config.get("workers") == 0 else {}))
        preview: dict[str, Any] = {}
        if self._warn and is_iterable_style(loader) and not self._sharding_checked:
            self._sharding_checked = True
            preview["unsharded"], self._epoch_yield = _sharding.check(
                loader, "workers" in self._names
            )
            if preview["unsharded"]:
                self._warn(preview["unsharded"])
        # Without workers, a batch's size is learnt before any of it must fit in /dev/shm.
        by_torch = isinstance(loader, DataLoader)
        feed = self._feed(with_settings(loader, {"workers": 0}) if by_torch else loader, config)
        start = time.perf_counter()
        batch, samples = self._first_batch(feed)
        self._batch_seconds = time.perf_counter() - start
        preview |= {
            "batch_samples": samples,
            "epoch_batches": feed.epoch_batches,
            "batch_bytes": _batches.bytes_in(batch) if by_torch else None,
        }
        preview |= self._warm_step(batch)
        self._batch = config.get("batch_size"), batch, samples
        return preview

    def _warm_step(self, batch: Any) -> dict[str, Any]:
        """A first step picks kernels and allocates, while a probe's queue would fill."""
        if self._training.step is None and self._device == "cpu":
            return {"step_seconds": (self._training.step_ms or 0) / 1000}
        assert self._step is not None
        for _ in range(2):
            if self._training.lockstep and not self._training.lockstep.may_step():
                raise RuntimeError("another rank has stopped")
            start, cpu_start = time.perf_counter(), time.process_time()
            try:
                self._step(_batches.fresh(batch))
            except Exception as error:
                raise StepError from error
        seconds = time.perf_counter() - start
        busy = time.process_time() - cpu_start > seconds / 2
        return {"step_seconds": seconds, "step_uses_cpu": busy and self._device == "cpu"}

    def _probe(self, request: dict[str, Any], with_step: bool) -> dict[str, Any]:
        config = request["params"]
        if self._batch is None or (
            request["replay"] and self._batch[0] != config.get("batch_size")
        ):
            self._preview(config)
        assert self._batch is not None
        if request["replay"]:
            _, batch, samples = self._batch
            feed = Feed(map(_batches.fresh, itertools.repeat(batch)), 0, lambda _: samples)
        else:
            feed = self._feed(self._source.make(config), config)
        step = self._step if with_step else full_step(None, None, self._device)
        timeout = self._timeout or max(HANG_SECONDS, 10 * self._batch_seconds)
        measurement, yielded = timed_run(
            feed, step, request, timeout, self._training.lockstep if with_step else None
        )
        self._samples_read += int(measurement["samples"]) * 2 + (feed.produced() or 0)
        if yielded is not None and feed.workers <= 1:
            self._epoch_yield = yielded
        elif yielded is not None and self._epoch_yield and self._warn:
            dropped = feed.workers * feed.loader.batch_size if feed.loader.drop_last else 0
            if _sharding.differs(yielded, self._epoch_yield, dropped):
                message = (
                    f"the data set yields {yielded} samples with {feed.workers} workers "
                    f"and {self._epoch_yield} with one"
                )
                self._warn(f"{message.capitalize()}, so that setting is left out.")
                return {"error": "error", "message": message}
        return measurement
