"""Squirrel, on its own MessagePack shards of the files' bytes."""

import random
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from squirrel.driver import MessagepackDriver
from torch.utils.data import IterableDataset, get_worker_info

from feedrate._libraries.job import Adapter, Job, Sample, read
from feedrate._libraries.pytorch import BUFFERED, data_loader, tensor_decoder


class _Stream(IterableDataset[Any]):
    def __init__(self, job: Job, driver: MessagepackDriver) -> None:
        self._driver, self._keys, self._decode = driver, sorted(driver.keys()), tensor_decoder(job)

    def __iter__(self) -> Iterator[Any]:
        worker = get_worker_info()
        keys = self._keys[worker.id :: worker.num_workers] if worker else self._keys
        records = self._driver.get_iter(
            keys_iterable=random.sample(keys, len(keys)),
            shuffle_item_buffer=1000,
            item_shuffle_kwargs={"initial": 100},
            max_workers=1,
        )
        return iter(records.map(lambda record: (self._decode(record["image"]), record["label"])))


def shards(job: Job) -> Adapter:
    driver = MessagepackDriver(str(job.scratch))

    def write(share: list[Sample]) -> None:
        driver.store.set([{"image": read(sample), "label": sample.label} for sample in share])

    with job.converting("MessagePack shards"), ThreadPoolExecutor(job.cores) as pool:
        list(pool.map(write, job.shares()))
    return data_loader(job, _Stream(job, driver), BUFFERED)
