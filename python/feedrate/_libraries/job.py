"""What an adapter is given, and what it gives."""

import functools
import io
import json
import os
import time
import urllib.request
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO, Any, NamedTuple

import torch


@dataclass
class Adapter:
    make: Callable[..., Any]
    """From settings to a loader of (images, labels)."""
    differences: list[str] = field(default_factory=list)
    """How its batches differ from torchvision's, a sentence each."""


class Sample(NamedTuple):
    id: int
    label: int
    offset: int
    size: int
    """Zero for a file of its own."""
    name: str
    location: str


@functools.cache
def _s3(pid: int) -> Any:
    """A client's connections cannot be shared with a fork."""
    import boto3
    from botocore.config import Config

    return boto3.session.Session().client("s3", config=Config(max_pool_connections=256))


def opened(location: str, byte_range: str | None = None) -> IO[bytes]:
    ranged = {"Range": f"bytes={byte_range}"} if byte_range else {}
    stream: IO[bytes]
    if location.startswith("s3://"):
        bucket, _, key = location.removeprefix("s3://").partition("/")
        stream = _s3(os.getpid()).get_object(Bucket=bucket, Key=key, **ranged)["Body"]
    elif location.startswith(("http://", "https://")):
        stream = urllib.request.urlopen(urllib.request.Request(location, headers=ranged))
    else:
        stream = open(location, "rb")  # noqa: SIM115
    return stream


def read(sample: Sample) -> bytes:
    if sample.location.startswith("/"):
        with io.FileIO(sample.location) as file:
            return (
                os.pread(file.fileno(), sample.size, sample.offset) if sample.size else file.read()
            )
    span = f"{sample.offset}-{sample.offset + sample.size - 1}" if sample.size else None
    with opened(sample.location, span) as stream:
        return stream.read()


class Job:
    """Reads what service/comparison_part.cpp writes: JSON, then the samples' fields, NUL apart."""

    def __init__(self, text: bytes, scratch: Path) -> None:
        head, *cells = text.split(b"\0")
        self.facts: dict[str, Any] = json.loads(head)
        self.samples = [
            Sample(int(id_), int(label), int(offset), int(size), *map(os.fsdecode, (name, place)))
            for id_, label, offset, size, name, place in zip(*[iter(cells)] * 6, strict=True)
        ]
        self.options: dict[str, Any] = self.facts["loader"]
        self.batch_size: int = self.facts["batch_size"]
        self.cores: int = self.facts["cores"]
        self.remote: bool = self.facts["remote"]
        self.in_shards = self.samples[0].size > 0
        self.dtype: torch.dtype = getattr(torch, self.options["dtype"])
        self.transforms: list[dict[str, Any]] = [
            each
            for each in self.options["transform"]
            if each["op"] != "normalize" or self.dtype.is_floating_point
        ]
        self.scratch = scratch
        self.conversion: dict[str, Any] | None = None

    def max_side(self) -> int | None:
        """What a format may shrink images to: FFCV's advice of 500 pixels for 224."""
        if not self.transforms or self.transforms[0]["op"] not in ("random_resized_crop", "resize"):
            return None
        size = self.transforms[0]["size"]
        return max(500, round(1.95 * (size if isinstance(size, int) else max(size))))

    @contextmanager
    def converting(self, into: str) -> Iterator[dict[str, Any]]:
        """Times a conversion, and measures what it leaves in the scratch folder."""
        conversion: dict[str, Any] = {"format": into}
        start = time.perf_counter()
        yield conversion
        seconds = time.perf_counter() - start
        written = sum(file.stat().st_size for file in self.scratch.rglob("*") if file.is_file())
        self.conversion = {"seconds": seconds, "bytes": written} | conversion

    def shares(self) -> list[list[Sample]]:
        """For formats in shards: enough that each worker has several."""
        count = min(max(16, 8 * self.cores), len(self.samples))
        return [self.samples[share::count] for share in range(count)]


def unsupported(what: str) -> ValueError:
    return ValueError(f"its adapter cannot run {what}")


class Epochs:
    """A loader that says what it is made of, from a function that runs one epoch."""

    def __init__(self, epoch: Callable[[], Iterator[Any]], job: Job) -> None:
        self._epoch = epoch
        self._batches = -(-len(job.samples) // job.batch_size)
        self.batch_size = job.batch_size
        self.workers = 1  # its threads make one batch together, so batches do not come in rounds

    def __iter__(self) -> Iterator[Any]:
        return self._epoch()

    def __len__(self) -> int:
        return self._batches
