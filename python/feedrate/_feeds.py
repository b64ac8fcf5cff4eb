"""A loader as a probe sees it."""

import contextlib
import copy
import multiprocessing
import sys
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Any

from torch.utils.data import DataLoader

from feedrate import _batches
from feedrate._dataloaders import altered, detached, is_iterable_style, is_plain
from feedrate._tally import CountingBatches, CountingCollate, Tally

if TYPE_CHECKING:
    from feedrate.loader import Loader

Count = Callable[[Any], int]

WAITING = object()
_POLL_SECONDS = 0.02


def length_of(sized: Any) -> int | None:
    try:
        return len(sized)
    except (TypeError, NotImplementedError):
        return None


def _whole_attribute(loader: Any, *names: str) -> int | None:
    values = (getattr(loader, name, None) for name in names)
    return next((value for value in values if type(value) is int), None)


class Feed:
    """Any iterable of batches."""

    batch_samples: int | None = None

    def __init__(self, loader: Any, workers: int, count: Count | None) -> None:
        self.loader = loader
        self.workers = _whole_attribute(loader, "num_workers", "workers") or workers
        self.persistent = bool(getattr(loader, "persistent_workers", False))
        self.lockstep = getattr(loader, "prefetch_factor", None) == 1
        self.epoch_batches = length_of(loader)
        self._batch_size = _whole_attribute(loader, "batch_size")
        self._count = count
        self._iterator: Iterator[Any] = iter(())
        self._others = set(multiprocessing.active_children())

    def begin_epoch(self) -> None:
        self._iterator = iter(self.loader)

    def next(self) -> Any:
        """A batch, or WAITING. Raises StopIteration."""
        return next(self._iterator)

    def samples_in(self, batch: Any) -> int:
        return self._count(batch) if self._count else _batches.samples_in(batch, self._batch_size)

    def produced(self) -> int | None:
        """The samples that workers have finished, once each has finished one."""
        return None

    def yielded(self) -> int | None:
        """The samples that an iterable data set has given to workers."""
        return None

    def processes(self) -> list[multiprocessing.process.BaseProcess]:
        return [each for each in multiprocessing.active_children() if each not in self._others]

    def pids(self) -> list[int]:
        return [each.pid for each in self.processes() if each.pid]

    def shared_bytes(self) -> int:
        """Of memory that belongs to no one process, where the loader can tell."""
        return 0

    def stop(self) -> None:
        self._iterator = iter(())


class _BuiltinFeed(Feed):
    def __init__(self, loader: "Loader", count: Count | None) -> None:
        super().__init__(copy.copy(loader), 1, count)
        self.persistent = True

    def begin_epoch(self) -> None:
        super().begin_epoch()
        self.loader._started(self.loader._selection(None)[0])

    def pids(self) -> list[int]:
        return list(self.loader._stream.pids())

    def shared_bytes(self) -> int:
        return int(self.loader._stream.shared_bytes())

    def stop(self) -> None:
        self.loader.close()


class _DataLoaderFeed(Feed):
    def __init__(self, loader: DataLoader[Any], count: Count | None) -> None:
        dataset = loader.dataset if loader.num_workers else detached(loader.dataset)
        super().__init__(altered(loader, dataset=dataset), 0, count)

    # An error's traceback would keep the iterator, and so the workers, alive.
    def stop(self) -> None:
        with contextlib.suppress(RuntimeError):
            getattr(self._iterator, "_shutdown_workers", lambda: None)()
        super().stop()


class _CountedFeed(_DataLoaderFeed):
    """A plain DataLoader, whose timeout lets the loop look at the workers' count as it waits."""

    def __init__(self, loader: DataLoader[Any], count: Count | None, skip_samples: int) -> None:
        super().__init__(loader, count)
        self._tally = Tally(self.workers, loader.worker_init_fn)
        self._batches = None
        attributes: dict[str, Any] = {"worker_init_fn": self._tally}
        # Persistent workers answer at each epoch's start under the same timeout.
        if self.workers and not self.persistent:
            attributes["timeout"] = _POLL_SECONDS
        self._collates = is_iterable_style(loader) and loader.batch_sampler is not None
        if self._collates:
            attributes["collate_fn"] = CountingCollate(loader.collate_fn, self._tally)
        elif loader.batch_sampler is not None:
            skip = skip_samples // (self._batch_size or 64) % (self.epoch_batches or 1)
            self._batches = CountingBatches(loader.batch_sampler, skip if self.epoch_batches else 0)
            attributes["batch_sampler"] = self._batches
        vars(self.loader).update(attributes)

    def begin_epoch(self) -> None:
        super().begin_epoch()
        if self._batches is not None and self._batches.sizes and self._count is None:
            self.batch_samples = self._batch_size or self._batches.sizes[0]

    def next(self) -> Any:
        try:
            return super().next()
        except RuntimeError as error:
            if str(error).startswith(f"DataLoader timed out after {_POLL_SECONDS} "):
                return WAITING
            raise

    def samples_in(self, batch: Any) -> int:
        size = self._batches.sizes.popleft() if self._batches is not None else None
        return super().samples_in(batch) if size is None or self._count else size

    def produced(self) -> int | None:
        counts = self._tally.counts[: self.epoch_batches]
        return sum(counts) if self.batch_samples and all(counts) else None

    def yielded(self) -> int | None:
        return sum(self._tally.counts) if self._collates else None

    def stop(self) -> None:
        self._tally.stopping.value = True
        super().stop()


def feed_of(
    loader: Any, workers: int = 0, count: Count | None = None, skip_samples: int = 0
) -> Feed:
    """`workers` is a guess for a loader that does not say."""
    builtin = sys.modules.get("feedrate.loader")  # another library's environment cannot load it
    if builtin and isinstance(loader, builtin.Loader):
        return _BuiltinFeed(loader, count)
    if is_plain(loader):
        return _CountedFeed(loader, count, skip_samples)
    if isinstance(loader, DataLoader):
        return _DataLoaderFeed(loader, count)
    if not hasattr(loader, "__iter__"):
        raise TypeError(f"expected a loader, which yields batches, not a {type(loader).__name__}")
    return Feed(loader, workers, count)
