"""Counts samples in a DataLoader's workers as they are finished, without touching the Dataset."""

import ctypes
import itertools
import multiprocessing
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sized
from typing import Any

from feedrate._meter import remove_openmp_mark

# Batches quicker than this are counted whole, which costs nothing.
_QUICK_SECONDS = 0.02


class EnoughError(Exception):
    """Ends a batch that nobody waits for."""


class Tally:
    """Also the workers' worker_init_fn."""

    def __init__(self, workers: int, worker_init_fn: Callable[[int], None] | None) -> None:
        self.counts = multiprocessing.RawArray(ctypes.c_int64, max(workers, 1))
        self.stopping = multiprocessing.RawValue(ctypes.c_bool)
        self._worker_init_fn = worker_init_fn

    def __call__(self, worker: int) -> None:
        _Worker.tally, _Worker.number = self, worker
        remove_openmp_mark()  # a worker never exits cleanly, and a tune starts hundreds
        if self._worker_init_fn is not None:
            self._worker_init_fn(worker)


class _Worker:
    """This process, if it is a worker."""

    tally: Tally | None = None
    number = 0
    last_batch_at = float("-inf")


class _Indices(list[Any]):
    """A batch's indices. The next is asked for when a sample is finished."""

    counted = False

    def __iter__(self) -> Iterator[Any]:
        tally, plain = _Worker.tally, super().__iter__()
        if tally is None or self.counted:
            return plain
        self.counted = True
        before, _Worker.last_batch_at = _Worker.last_batch_at, time.monotonic()
        if _Worker.last_batch_at - before < _QUICK_SECONDS:
            tally.counts[_Worker.number] += len(self)
            return plain
        return self._counting(plain, tally)

    @staticmethod
    def _counting(indices: Iterator[Any], tally: Tally) -> Iterator[Any]:
        for index in indices:
            if tally.stopping.value:
                raise EnoughError
            yield index
            tally.counts[_Worker.number] += 1


class CountingBatches:
    """A batch sampler's epoch, begun `skip` batches in so that a probe reads new samples."""

    def __init__(self, batches: Iterable[Any], skip: int) -> None:
        self._batches = batches
        self._skip = skip
        self.sizes: deque[int | None] = deque()
        """Of the batches that were handed out and have not arrived."""

    def __len__(self) -> int:
        return len(self._batches)  # type: ignore[arg-type]

    def __iter__(self) -> Iterator[Any]:
        self.sizes.clear()
        rest = itertools.islice(self._batches, self._skip, None)
        for batch in itertools.chain.from_iterable(self._then_skipped(rest)):
            self.sizes.append(len(batch) if isinstance(batch, Sized) else None)
            yield _Indices(batch) if type(batch) is list else batch

    def _then_skipped(self, rest: Iterator[Any]) -> Iterator[Iterator[Any]]:
        yield rest
        if self._skip:
            yield itertools.islice(self._batches, self._skip)


class CountingCollate:
    """For iterable data sets, which have no indices."""

    def __init__(self, collate_fn: Callable[[Any], Any], tally: Tally) -> None:
        self._collate_fn = collate_fn
        self._tally = tally

    def __call__(self, samples: list[Any]) -> Any:
        self._tally.counts[_Worker.number] += len(samples)
        return self._collate_fn(samples)
