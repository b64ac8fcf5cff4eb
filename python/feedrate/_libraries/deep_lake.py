"""Deep Lake 4, on a local data set of the files' bytes, which is quicker than its image type."""

import os
import tempfile
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import torch
from torch.utils.data import Dataset

from feedrate._libraries.job import Adapter, Job, read
from feedrate._libraries.pytorch import data_loader, tensor_decoder

_APPENDED = 256


# Its crash reporter has no switch. A proxy of a kind that libcurl does not know keeps it offline.
def _offline_deeplake(job: Job) -> Any:
    if job.remote:
        read(job.samples[0])  # the data's own client takes its proxy from the environment now
    os.environ.update(https_proxy="off://off", no_proxy="", NO_PROXY="")
    # A report would wait there for the user's next run. Python keeps the folder that it has seen.
    tempfile.gettempdir()
    os.environ["TMPDIR"] = str(job.scratch)
    import deeplake

    return deeplake


class _Rows(Dataset[Any]):
    def __init__(self, job: Job, deeplake: Any) -> None:
        self._job, self._deeplake, self._decode = job, deeplake, tensor_decoder(job)
        self._opened: Any = None

    def __len__(self) -> int:
        return len(self._job.samples)

    def __getitems__(self, rows: list[int]) -> list[tuple[torch.Tensor, int]]:
        if self._opened is None:
            self._opened = self._deeplake.open_read_only(str(self._job.scratch / "lake"))
        files, labels = (self._opened[column][list(rows)] for column in ("file", "label"))
        return list(zip(map(self._decode, files), labels, strict=True))


def dataset(job: Job) -> Adapter:
    deeplake = _offline_deeplake(job)
    with job.converting("a Deep Lake data set"), ThreadPoolExecutor(16) as pool:
        lake = deeplake.create(str(job.scratch / "lake"))
        lake.add_column("file", deeplake.types.Bytes())
        lake.add_column("label", "int64")
        for start in range(0, len(job.samples), _APPENDED):
            part = job.samples[start : start + _APPENDED]
            lake.append({"file": list(pool.map(read, part)), "label": [s.label for s in part]})
        lake.commit()
    return data_loader(job, _Rows(job, deeplake))
