"""The built-in loader: on the files as they are, packed, and with its decoded cache."""

from typing import Any

from feedrate import _options
from feedrate._core import native
from feedrate._libraries.job import Adapter, Job
from feedrate.loader import Loader

_VIEW = ("images", "classes", "where", "subset")


def _loader(job: Job, **changes: Any) -> Loader:
    arguments = _options.arguments({"loader": job.options, "config": {}})
    arguments["indices"] = [sample.id for sample in job.samples]
    arguments["channels_last"] = "model" in job.facts.get("step", {})  # as the step wants them
    return Loader(**arguments | changes, batch_size=job.batch_size, rank=0, world_size=1)


def _adapter(loader: Loader, *differences: str) -> Adapter:
    def make(workers: int, prefetch: int, pin_memory: bool, reads: int | None = None) -> Loader:
        return loader._with(workers=workers, prefetch=prefetch, pin_memory=pin_memory, reads=reads)

    return Adapter(make, list(differences))


def files(job: Job) -> Adapter:
    return _adapter(_loader(job))


def packed(job: Job) -> Adapter:
    source = _loader(job).dataset.index_
    folder, side = job.scratch / "pack", job.max_side()
    with job.converting(f"pack {f'--max-side {side} ' if side else ''}--recompress"):
        native.recompress(source, [sample.id for sample in job.samples], bytes(folder), side)
    loader = _loader(job, data=folder, indices=None, block_order=False, **dict.fromkeys(_VIEW))
    shrunk = f" and at most {side} px" if side else ""
    return _adapter(loader, f"Images are re-encoded at quality 90{shrunk}, where that is smaller.")


def cached(job: Job) -> Adapter:
    room = job.facts["cache_bytes"]
    loader = _loader(job, decoded_cache=room, workers=job.cores, prefetch=4)
    loader._decoded = native.DecodedCache(loader.dataset.index_, room)
    with job.converting("a first epoch, into memory") as conversion:
        for _ in loader:
            pass
        conversion["bytes"] = loader._decoded.used_bytes()
    loader.close()
    return _adapter(loader)
