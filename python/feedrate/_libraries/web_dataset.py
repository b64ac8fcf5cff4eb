"""WebDataset, on the data's own shards if it has them."""

import os
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import webdataset
from webdataset.gopen import gopen_schemes

from feedrate._libraries.job import Adapter, Job, Sample, opened, read
from feedrate._libraries.pytorch import BUFFERED, data_loader, tensor_decoder


def _converted(job: Job) -> list[Sample]:
    def write(number: int, share: list[Sample]) -> list[Sample]:
        shard = str(job.scratch / f"{number}.tar")
        with open(shard, "wb") as file, webdataset.TarWriter(file) as writer:
            for sample in share:
                writer.write({"__key__": str(sample.id), "img": read(sample), "cls": sample.label})
        return [sample._replace(name=f"{sample.id}.img", location=shard) for sample in share]

    shares = job.shares()
    with job.converting("tar shards"), ThreadPoolExecutor(16 if job.remote else job.cores) as pool:
        return [sample for part in pool.map(write, range(len(shares)), shares) for sample in part]


def shards(job: Job) -> Adapter:
    samples = job.samples if job.in_shards else _converted(job)
    # The library runs some URLs as commands, so it is only given numbers.
    locations = list(dict.fromkeys(sample.location for sample in samples))
    urls = {location: f"shard:{number}" for number, location in enumerate(locations)}
    gopen_schemes["shard"] = lambda url, *_, **__: opened(locations[int(url.partition(":")[2])])
    wanted = {}
    for sample in samples:
        ending = os.path.basename(sample.name).partition(".")[2]
        key = sample.name.removesuffix(f".{ending}").removeprefix("./")
        wanted[urls[sample.location], key] = ending.lower(), sample.label

    def select(records: Iterator[dict[str, Any]]) -> Iterator[tuple[bytes, int]]:
        for record in records:
            if found := wanted.get((record["__url__"], record["__key__"].removeprefix("./"))):
                yield record[found[0]], found[1]

    decode = tensor_decoder(job)
    dataset = (
        webdataset.WebDataset(list(urls.values()), shardshuffle=len(urls), empty_check=False)
        .compose(select)
        .shuffle(1000)
        .map_tuple(decode, None)
    )
    return data_loader(job, dataset, BUFFERED)
