"""torchdata's nodes, with threads where a DataLoader has processes."""

from collections.abc import Iterator
from typing import Any

import torch
from torch.utils.data import RandomSampler, default_collate
from torchdata import nodes

from feedrate._libraries.job import Adapter, Epochs, Job
from feedrate._libraries.pytorch import Files, tensor_decoder


# It has no public way to, and its threads would go on into another library's turn.
def _stop(node: Any) -> None:
    while (node := getattr(node, "_it", None)) is not None:
        getattr(node, "_shutdown", lambda: None)()


def threads(job: Job) -> Adapter:
    files = Files(job, tensor_decoder(job))

    def load(places: list[int]) -> Any:
        torch.set_num_threads(1)  # of this thread, as a DataLoader's worker does
        return default_collate([files[place] for place in places])

    def make(workers: int, prefetch: int, pin_memory: bool) -> Epochs:
        def epoch() -> Iterator[Any]:
            node = nodes.SamplerWrapper(RandomSampler(files))
            node = nodes.Batcher(node, job.batch_size, drop_last=False)
            mapper = nodes.ParallelMapper(node, load, workers, method="thread")
            last = nodes.Prefetcher(nodes.PinMemory(mapper) if pin_memory else mapper, prefetch)
            try:
                yield from nodes.Loader(last)
            finally:
                _stop(last)
                _stop(mapper)

        loader = Epochs(epoch, job)
        loader.workers = workers
        return loader

    return Adapter(make)
