"""The built-in loader, in a DataLoader's place."""

import copy
import json
import operator
import os
import sys
import threading
from collections.abc import Iterable, Iterator, Mapping, Sequence, Sized
from dataclasses import dataclass
from typing import Any

import torch

from feedrate import _options
from feedrate._core import native
from feedrate._devices import device_name, resolved
from feedrate._json import to_json
from feedrate._targets import Targets
from feedrate.samples import Samples

_SIGNAL_CHECK_SECONDS = 0.05


@dataclass
class _Place:
    """How far an epoch has come. `drawn` is what a sampler gave for it."""

    epoch: int = 0
    batch: int = 0
    drawn: list[int] | None = None
    finished: bool = False


class Loader:
    """Batches of `(images, targets)`: labels, captions or boxes. Each loop is the next epoch.

    docs/python.md describes the arguments.
    """

    batch_sampler = None  # Lightning reads it from whatever has a sampler
    _stream: native.Stream | None
    _decoded: native.DecodedCache | None = None  # one that outlives the workers

    def __init__(
        self,
        data: _options.Path,
        batch_size: int = 64,
        *,
        workers: int = 2,
        prefetch: int = 2,
        pin_memory: bool = False,
        transform: _options.Transform = "train",
        size: int = 224,
        dtype: torch.dtype | str = torch.float32,
        channels_last: bool = False,
        device: str | int | torch.device = "cpu",
        shuffle: bool = True,
        drop_last: bool = False,
        seed: int = 0,
        classes: Sequence[str] | None = None,
        indices: Iterable[int] | None = None,
        weights: Iterable[float] | None = None,
        draws: int | None = None,
        sampler: Iterable[int] | None = None,
        rank: int | None = None,
        world_size: int | None = None,
        with_ids: bool = False,
        apply_exif: bool = False,
        skip_bad_files: bool = False,
        max_pixels: int | None = None,
        sample_timeout: float | None = None,
        target: str | None = None,
        pad_boxes: bool = False,
        images: _options.Path | None = None,
        where: str | Sequence[str] | None = None,
        subset: str | Iterable[int] | None = None,
        reads: int | None = None,
        block_order: bool = False,
        disk_cache: float | None = None,
        decoded_cache: float | None = None,
    ) -> None:
        if sampler is not None and any(each is not None for each in (indices, weights, draws)):
            raise ValueError(
                "a sampler picks the samples itself; leave out indices, weights and draws"
            )
        if isinstance(sampler, Iterator):
            raise TypeError("an iterator would be empty after one epoch; give a sampler or a list")
        if (rank is None) != (world_size is None) and world_size != 1:
            raise ValueError("give both rank and world_size, or neither")
        device = resolved(device_name(device))
        self._fields = _options.fields(
            data,
            transform,
            size,
            batch_size=batch_size,
            workers=workers,
            prefetch=prefetch,
            pin_memory=pin_memory,
            dtype=dtype,
            channels_last=channels_last,
            device=device,
            shuffle=shuffle and sampler is None,
            drop_last=drop_last,
            seed=seed,
            classes=classes,
            apply_exif=apply_exif,
            skip_bad_files=skip_bad_files,
            max_pixels=max_pixels,
            sample_timeout=sample_timeout,
            images=images,
            where=where,
            subset=subset,
            reads=reads,
            block_order=(block_order and shuffle and sampler is None) or None,
            disk_cache=disk_cache,
            decoded_cache=decoded_cache,
        )
        self._json = to_json(self._fields)
        native.validate(self._json)
        if not torch.cuda.device_count():
            native.check_device(device)
        self.batch_size = batch_size
        self.device = torch.device(device)
        self.drop_last = drop_last
        self.sampler = sampler
        self.dataset = Samples(self._json)
        for note in self.dataset.notes:
            print(f"feedrate: {note}", file=sys.stderr)
        self._targets = Targets(self.dataset.index_, target, pad_boxes)
        self._indices = None if indices is None else _options.as_indices(indices)
        self._weights = None if weights is None else _options.as_list(weights)
        self._draws = draws
        self._stated_share = None if world_size is None else (rank or 0, world_size)
        self._with_ids = with_ids
        self._bad_files: dict[str, str] = {}
        self._next = _Place()
        self._latest = self._next
        self._forget_process()
        self._selection(None)

    @classmethod
    def from_config(cls, file: _options.Path = "feedrate.json", **changes: Any) -> "Loader":
        """The loader that `feedrate tune` wrote to `file`, with any arguments changed."""
        arguments = _options.arguments(json.loads(native.read_config(os.fsencode(file))))
        if "size" in changes and "transform" not in changes:
            raise ValueError("a config's transforms have their size; give transform= with size=")
        return cls(**arguments | changes)

    @property
    def classes(self) -> list[str]:
        return self.dataset.classes

    @property
    def bad_files(self) -> dict[str, str]:
        """With `skip_bad_files`, the files that others have stood in for, and why."""
        with self._locked():
            return self._bad_files | (self._stream.bad_files() if self._stream else {})

    def __len__(self) -> int:
        if self.sampler is None:
            return self._selection(None)[1]
        if not isinstance(self.sampler, Sized):
            raise TypeError("the loader has no length, because its sampler has none")
        return (
            len(self.sampler) + (0 if self.drop_last else self.batch_size - 1)
        ) // self.batch_size

    def __iter__(self) -> Iterator[tuple[Any, ...]]:
        return _Epoch(self)

    def set_epoch(self, epoch: int) -> None:
        """Sets the epoch of the next loop, and the sampler's. One that is being resumed goes on."""
        if operator.index(epoch) < 0:
            raise ValueError(f"an epoch is counted from 0, not {epoch}")
        if hasattr(self.sampler, "set_epoch"):
            self.sampler.set_epoch(epoch)  # type: ignore[union-attr]
        if epoch != self._next.epoch:
            self._next = _Place(int(epoch))
        self._next.finished = False
        self._latest = self._next

    def state_dict(self) -> dict[str, Any]:
        """The place after the last batch that a loop was given."""
        place = self._latest
        state: dict[str, Any] = {
            "epoch": place.epoch,
            "batch": place.batch,
            "finished": place.finished,
        }
        if place.drawn is not None and not place.finished:
            state |= {"drawn": list(place.drawn), "rank": self._share()[0]}
        return state | self._order()

    def load_state_dict(self, state: Mapping[str, Any]) -> None:
        """Makes the next loop go on from `state`. Workers, prefetch and device may differ."""
        if not {"epoch", "batch", "finished"} <= state.keys():
            raise ValueError("this is not the state_dict() of a feedrate.Loader")
        within_epoch = state["batch"] > 0 and not state["finished"]
        for name, ours in self._order().items():
            if state.get(name) != ours and (within_epoch or name == "seed"):
                raise ValueError(
                    f"the state was saved with {name}={state.get(name)}, and this loader has "
                    f"{name}={ours}; make it as before, or start an epoch with set_epoch()"
                )
        # Another rank's draws are not ours, so our own sampler is asked again.
        drawn = state.get("drawn") if state.get("rank") == self._share()[0] else None
        self._next = self._latest = _Place(state["epoch"], state["batch"], drawn, state["finished"])

    def close(self) -> None:
        """Ends the workers now. A later loop starts new ones."""
        with self._locked():
            self._bad_files, self._stream = self.bad_files, None

    def __getstate__(self) -> dict[str, Any]:
        state = vars(self) | {"_next": _Place(**vars(self._next))}
        return {name: state[name] for name in state.keys() - {"_lock", "_stream", "_selected"}}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self._forget_process()

    def _forget_process(self) -> None:
        self._pid = os.getpid()
        self._lock = threading.RLock()
        self._stream = None
        self._selected: dict[tuple[int, int], tuple[native.Selection, int]] = {}

    # Looked up late, since trainers start the process group after loaders are made.
    def _share(self) -> tuple[int, int]:
        return self._stated_share or _options.process_group()

    def _order(self) -> dict[str, Any]:
        """What decides which samples a place stands for."""
        loader = self._fields["loader"]
        return {
            "seed": int(loader["seed"]),
            "shuffle": loader["shuffle"],
            "block_order": loader.get("block_order"),
            "batch_size": int(self.batch_size),
            "samples": len(self.dataset if self._indices is None else self._indices),
            "world_size": self._share()[1],
        }

    def _selection(self, drawn: list[int] | None) -> tuple[native.Selection, int]:
        """With its number of batches."""
        if drawn is not None:
            selection = native.Selection(drawn, None, None, 0, 1)
            return selection, selection.batches(self._json, self.dataset.index_)
        share = self._share()
        if share not in self._selected and self.sampler is None:
            selection = native.Selection(self._indices, self._weights, self._draws, *share)
            self._selected[share] = selection, selection.batches(self._json, self.dataset.index_)
        return self._selected.get(share) or self._selection([])

    def _begin_epoch(self) -> _Place:
        place = _Place(self._next.epoch + 1) if self._next.finished else self._next
        if self.sampler is not None and place.drawn is None:
            place.drawn = _options.as_indices(self.sampler)
        self._latest, self._next = place, _Place(place.epoch + 1)
        return place

    def _locked(self) -> "threading.RLock":
        """A fork's copy starts workers of its own, and its lock may have been copied held."""
        if self._pid != os.getpid():
            self._forget_process()
        return self._lock

    def _with(self, **settings: Any) -> "Loader":
        """A copy with other settings, for which the data is not opened again."""
        other = copy.copy(self)
        given = {name: value for name, value in settings.items() if value is not None}
        other._fields = self._fields | {"config": self._fields["config"] | given}
        other._json = to_json(other._fields)
        return other

    def _started(self, selection: native.Selection) -> native.Stream:
        if self._stream is None:
            self._stream = native.Stream(self._json, self.dataset.index_, selection, self._decoded)
        return self._stream

    def _take(self, selection: native.Selection, place: _Place) -> tuple[Any, ...]:
        stream = self._started(selection)
        batch = None
        try:
            while batch is None:
                batch = stream.take(selection, place.epoch, place.batch, _SIGNAL_CHECK_SECONDS)
        except (ValueError, RuntimeError):
            place.batch += 1  # as with a DataLoader, the loop can go on past a bad batch
            raise
        place.batch += 1
        latest = stream.latest()
        pair = batch[0], self._targets(*batch, latest)
        return (*pair, latest.ids()) if self._with_ids else pair


class _Epoch:
    """Takes its epoch at its first batch, since trainers call iter() just to see that they can."""

    def __init__(self, loader: Loader) -> None:
        self._loader = loader
        self._place: _Place | None = None

    def __iter__(self) -> "_Epoch":
        return self

    def __len__(self) -> int:
        return len(self._loader)

    def __next__(self) -> tuple[Any, ...]:
        with self._loader._locked():
            if self._place is None:
                place = self._loader._begin_epoch()
                self._selection, self._batches = self._loader._selection(place.drawn)
                self._place = place
            try:
                if self._place.batch >= self._batches:
                    raise StopIteration
                return self._loader._take(self._selection, self._place)
            finally:
                self._place.finished = self._place.batch >= self._batches
