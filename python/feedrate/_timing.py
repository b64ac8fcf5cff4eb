"""The loop of a probe. When it has seen enough, and what it saw, is the meter's to say."""

import time
import warnings
from collections.abc import Callable
from typing import Any, Protocol

import torch

from feedrate import _batches
from feedrate._feeds import WAITING, Feed
from feedrate._meter import Meter

Step = Callable[[Any], Any]


class Lockstep(Protocol):
    """Keeps ranks to the same number of steps; see probes/ranks/ranks.h."""

    def may_step(self) -> bool: ...

    def step_failed(self) -> None: ...


class HangError(RuntimeError):
    pass


class StepError(Exception):
    """Tells what the step raised, which is its cause, from what the loader did."""


def full_step(
    step: Step | None, step_ms: float | None, device: str | None, lockstep: Lockstep | None = None
) -> Step | None:
    """Returns when the GPU has finished. Without a step of the user's, it copies to `device`."""
    if step is not None and step_ms is not None:
        raise ValueError("give either step or step_ms")
    if step_ms is not None and not step_ms >= 0:
        raise ValueError(f"step_ms must be at least 0, not {step_ms}")
    gpu = torch.device(device) if device and device != "cpu" else None
    if step is None and step_ms is None and gpu is None:
        return None

    def run(batch: Any) -> None:
        if step is not None:
            try:
                step(batch)
            except Exception:
                if lockstep is not None:
                    lockstep.step_failed()
                raise
        elif gpu is not None:
            _batches.copy_to(gpu, batch)
        if torch.cuda.is_initialized():  # type: ignore[no-untyped-call]
            torch.cuda.synchronize(gpu)
        if step_ms:
            time.sleep(step_ms / 1000)

    return run


class _Run:
    def __init__(
        self,
        feed: Feed,
        step: Step | None,
        request: dict[str, Any],
        timeout: float,
        lockstep: Lockstep | None,
    ) -> None:
        self._feed, self._step, self._timeout, self._lockstep = feed, step, timeout, lockstep
        self._start = time.perf_counter()
        feed.begin_epoch()
        self._begun_at = self._now()
        self._pids = feed.pids()
        rhythm = {
            "workers": feed.workers,
            "epoch_batches": feed.epoch_batches,
            "batch_samples": feed.batch_samples,
            "lockstep": feed.lockstep,
            "persistent": feed.persistent,
            "start_seconds": self._begun_at,
        }
        self._meter = Meter(request, rhythm, self._pids)
        self._stop_seconds: float | None = None
        self.epoch_yield: int | None = None

    def _now(self) -> float:
        return time.perf_counter() - self._start

    def _epoch(self) -> bool:
        """Whether it ran to its end."""
        feed, meter, step = self._feed, self._meter, self._step
        progress, progress_at, batches = None, self._now(), 0
        while True:
            try:
                batch = feed.next()
            except StopIteration:
                if feed.persistent or not self._pids:
                    meter.read_usage()
                if self._stop_seconds is None:
                    self._stop_seconds, self.epoch_yield = self._now() - progress_at, feed.yielded()
                return True
            if batch is not WAITING and self._lockstep and not self._lockstep.may_step():
                meter.read_usage()
                return False
            arrived = self._now()
            if batch is WAITING:
                produced = feed.produced()
                if produced != progress:
                    progress, progress_at = produced, arrived
                elif arrived - progress_at > self._timeout:
                    self._give_up()
                done = meter.waited(arrived, produced)
            else:
                samples = feed.samples_in(batch)
                if step is not None:
                    try:
                        step(batch)
                    except Exception as error:
                        raise StepError from error
                progress_at, batches = self._now(), batches + 1
                done = meter.stepped(arrived, progress_at, samples, feed.produced())
            # Workers take their clocks with them when their epoch ends.
            if done or batches == feed.epoch_batches:
                meter.read_usage()
            if done:
                return False

    def _give_up(self) -> None:
        for process in self._feed.processes():
            process.terminate()
        raise HangError(
            f"the loader gave nothing for {self._timeout:.0f} s; "
            "raise --probe-timeout if it is only slow"
        )

    def measure(self) -> dict[str, Any]:
        while self._epoch() and not self._meter.epoch_ended(self._now()):
            self._feed.begin_epoch()
        ended = self._now()
        shared_bytes = self._feed.shared_bytes()
        self._feed.stop()
        stop_seconds = self._stop_seconds or self._now() - ended
        measurement = self._meter.result(stop_seconds)
        if not measurement["samples"]:
            raise ValueError("the loader yields no batches")
        if "memory_bytes" in measurement["usage"]:
            measurement["usage"]["memory_bytes"] += shared_bytes
        has_epochs = self._feed.epoch_batches is not None or self._stop_seconds is not None
        if self._pids and has_epochs and not self._feed.persistent:
            restart = self._begun_at + stop_seconds
            stall = max(measurement["epoch_stall_seconds"], restart)
            measurement |= {"restart_seconds": restart, "epoch_stall_seconds": stall}
        return measurement


def timed_run(
    feed: Feed,
    step: Step | None,
    request: dict[str, Any],
    timeout: float,
    lockstep: Lockstep | None,
) -> tuple[dict[str, Any], int | None]:
    """A measurement, and what an iterable data set yielded if an epoch ended. Stops the feed."""
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "This DataLoader will create")
        try:
            run = _Run(feed, step, request, timeout, lockstep)
            measurement = run.measure()
        finally:
            feed.stop()
    if step is None:
        measurement["time"].pop("step_fraction", None)
    return measurement, run.epoch_yield
