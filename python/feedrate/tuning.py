"""feedrate.tune."""

import functools
import json
import os
import warnings
from collections.abc import Callable, Iterable, Mapping
from typing import Any

import torch
from torch import Tensor

from feedrate import _options
from feedrate._core import native
from feedrate._devices import device_name
from feedrate._feeds import Count
from feedrate._host import Host, Training
from feedrate._identity import identity_of, name_of
from feedrate._json import to_json
from feedrate._restore import restored, to_restore
from feedrate._session import Console, own_gpu, session_for
from feedrate._sources import source_of
from feedrate._targets import Targets
from feedrate._timing import Step, full_step
from feedrate.loader import Loader
from feedrate.result import Result

Range = int | str | Iterable[int] | None

_DRAWING = ("indices", "weights", "draws", "sampler", "rank", "world_size", "with_ids")
_OUR_NAMES = {"num_workers": "workers", "prefetch_factor": "prefetch"}


def _ranges(given: Mapping[str, Any]) -> dict[str, Any]:
    """Each as a list, or as text such as "0..16"."""
    ranges = {}
    for name, values in given.items():
        values = values.tolist() if hasattr(values, "tolist") else values
        if values is None:
            continue
        listed = (
            values
            if isinstance(values, str)
            else list(values)
            if isinstance(values, Iterable)
            else [values]
        )
        if not all(
            isinstance(value, bool | int | float | str) or hasattr(value, "item")
            for value in listed
        ):
            raise TypeError(f"the values of {name} must be numbers, booleans or text")
        ranges[_OUR_NAMES.get(name, name)] = listed
    return ranges


def _tune_folder(
    data: _options.Path,
    options: dict[str, Any],
    asked: dict[str, Any],
    training: Training,
    session: native.Session,
) -> tuple[native.Study, Callable[[Mapping[str, Any]], Any]]:
    if others := asked["ranges"].keys() - set(_options.SETTINGS):
        raise ValueError(f"the built-in loader has no setting {min(others)}")
    asked |= {"model": options.pop("model", None), "step_ms": training.step_ms}
    # They pick or name samples, and do not change the speed.
    drawing = {name: options.pop(name) for name in _DRAWING if name in options}
    collation = options.pop("target", None), options.pop("pad_boxes", False)
    targets_for = functools.cache(lambda index: Targets(index, *collation))
    fields = _options.fields(data, **options, device=training.device)
    step = training.step and full_step(training.step, training.step_ms, None, session)
    if step:
        asked["own_step"] = f"the step {name_of(training.step)} ({identity_of(training.step)})"

    def run_step(
        images: Tensor, labels: Tensor, index: native.Index, latest: native.Latest | None
    ) -> str | None:
        batch: tuple[Any, ...] = images, targets_for(index)(images, labels, latest)
        if drawing.get("with_ids"):
            batch += (latest.ids() if latest else torch.zeros(len(images), dtype=torch.int64),)
        try:
            return step and step(batch)
        except torch.OutOfMemoryError as error:
            return str(error)

    def make(document: Mapping[str, Any]) -> Loader:
        # The document's URLs have lost their secrets, and it may be another rank's.
        own = {
            name: fields["loader"][name] for name in fields["loader"].keys() & {"data", "images"}
        }
        if training.device != "auto":
            own["device"] = training.device
        tuned = {"loader": document["workload"]["loader"] | own, "config": document["config"]}
        return Loader(
            **_options.arguments(tuned), **drawing, target=collation[0], pad_boxes=collation[1]
        )

    return native.tune_builtin(to_json(fields), to_json(asked), step and run_step, session), make


def tune(
    data: Any,
    *,
    batch_size: Range = None,
    workers: Range = None,
    prefetch: Range = None,
    pin_memory: bool | Iterable[bool] | None = None,
    reads: Range = None,
    params: Mapping[str, Any] | None = None,
    step: Step | None = None,
    restore: Any = None,
    step_ms: float | None = None,
    device: str | int | torch.device = "auto",
    count: Count | None = None,
    budget: float | None = None,
    baseline: Mapping[str, Any] | None = None,
    job_epochs: float | None = None,
    key: str | None = None,
    force: bool = False,
    db: _options.Path | None = None,
    probe_timeout: float | None = None,
    collective: bool = True,
    quiet: bool = False,
    **options: Any,
) -> Result:
    """Finds the settings for a path or URL, a Dataset, a DataLoader or a function to a loader.

    Each setting takes one value or the values to search. `options` go to the loader: the built-in
    one for a path, and a DataLoader for a Dataset. docs/python.md describes the rest.
    """
    settings = {
        "workers": workers,
        "batch_size": batch_size,
        "prefetch": prefetch,
        "pin_memory": pin_memory,
        "reads": reads,
    }
    with session_for(Console(quiet), collective) as session:
        ranges = _ranges(
            settings
            | {name: options.pop(name) for name in _OUR_NAMES if name in options}
            | dict(params or {})
        )
        if isinstance(budget, str):
            raise TypeError(f"budget is a number of seconds, not {budget!r}")
        is_folder = isinstance(data, str | os.PathLike)
        asked = {
            "call": f"feedrate.tune({native.without_secrets(os.fsencode(data))!r}, ...)"
            if is_folder
            else f"feedrate.tune({name_of(data)}, ...)",
            "ranges": ranges,
            "baseline": {
                _OUR_NAMES.get(name, name): value
                for name, value in (baseline or {}).items()
                if value is not None
            },
            "budget": budget,
            "job_epochs": job_epochs,
            "key": None if key is None else str(key),
            "force": bool(force),
            "db": db,
            "gpu": own_gpu(),
            "probe_timeout": probe_timeout,
        }
        objects = to_restore(step, restore)
        training = Training(step, step_ms, device_name(device), count, session if step else None)
        if is_folder:
            with restored(objects):
                study, make = _tune_folder(data, options, asked, training, session)
        else:
            source = source_of(data, options)
            host = Host(
                source, training, probe_timeout, lambda text: warnings.warn(text, stacklevel=2)
            )
            with restored(objects, source.state()):
                study = native.tune_host(
                    lambda line: to_json(host.answer(json.loads(line))), to_json(asked), session
                )
            make = lambda document: source.make(document["config"])  # noqa: E731
    if not study.finished():
        raise RuntimeError(study.verdict())
    return Result(study, make)
