"""NVIDIA DALI, with every operator on the CPU."""

import random
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np
import torch
from nvidia.dali import Pipeline, fn, types
from torch.utils.dlpack import from_dlpack

from feedrate._libraries.job import Adapter, Epochs, Job, read, unsupported

_TYPES = {torch.uint8: types.UINT8, torch.float16: types.FLOAT16, torch.float32: types.FLOAT}
_READS = 16


def _batches(job: Job) -> Callable[[], Iterator[Any]]:
    """For what its file reader cannot read, or reads one request at a time."""

    def endless() -> Iterator[Any]:
        with ThreadPoolExecutor(_READS) as pool:
            while True:
                samples = random.choices(job.samples, k=job.batch_size)
                files = (pool.map if job.remote else map)(read, samples)
                labels = np.array([[sample.label] for sample in samples], np.int32)
                yield [np.frombuffer(file, np.uint8) for file in files], labels

    return endless


def _files(job: Job) -> Any:
    if job.remote or job.in_shards:
        return fn.external_source(_batches(job), num_outputs=2)
    return fn.readers.file(
        files=[sample.location for sample in job.samples],
        labels=[sample.label for sample in job.samples],
        shuffle_after_epoch=True,
    )


def _decoded(files: Any, steps: list[dict[str, Any]]) -> Any:
    """Takes a crop that it can decode alone out of `steps`."""
    if not steps or steps[0]["op"] != "random_resized_crop":
        return fn.decoders.image(files, adjust_orientation=False)
    crop = steps[0]
    steps[0] = {"op": "resize", "size": crop["size"]}
    return fn.decoders.image_random_crop(
        files,
        random_area=crop["scale"],
        random_aspect_ratio=crop["ratio"],
        adjust_orientation=False,
    )


def _images(job: Job, files: Any) -> Any:
    steps = list(job.transforms)
    images = _decoded(files, steps)
    last: dict[str, Any] = {}
    for step in steps:
        op, size = step["op"], step.get("size")
        if op == "resize" and not last:
            shape = {"resize_shorter": size} if isinstance(size, int) else {"size": size}
            images = fn.resize(images, interp_type=types.INTERP_LINEAR, antialias=True, **shape)
        elif op == "random_crop" and not last:
            spare = images.shape()[:2] + np.array(2 * step["padding"] + 1 - np.array(size))
            start = fn.cast(
                spare * fn.random.uniform(range=(0, 1), shape=2) - 0.5, dtype=types.INT32
            )
            images = fn.slice(
                images,
                start=start - step["padding"],
                shape=size,
                axis_names="HW",
                out_of_bounds_policy="pad",
            )
        elif op == "center_crop" and "crop" not in last:
            last |= {"crop": size, "out_of_bounds_policy": "pad"}
        elif op == "flip" and not step["vertical"] and "mirror" not in last:
            last["mirror"] = fn.random.coin_flip(probability=step["p"])
        elif op == "normalize":
            last |= {name: [255 * value for value in step[name]] for name in ("mean", "std")}
        else:
            raise unsupported(f"this {op}")
    if job.dtype.is_floating_point:
        last = {"std": 255.0} | last
    elif last.keys() <= {"mirror"}:
        return fn.flip(images, horizontal=last["mirror"]) if last else images
    return fn.crop_mirror_normalize(images, dtype=_TYPES[job.dtype], output_layout="HWC", **last)


def on_cpu(job: Job) -> Adapter:
    if job.dtype not in _TYPES:
        raise unsupported(job.options["dtype"])

    def make(workers: int, prefetch: int) -> Epochs:
        pipeline = Pipeline(job.batch_size, workers, None, prefetch_queue_depth=prefetch)
        with pipeline:
            files, labels = _files(job)
            pipeline.set_outputs(_images(job, files), labels)

        def epoch() -> Iterator[Any]:
            pipeline.build()
            for _ in range(0, len(job.samples), job.batch_size):
                images, labels = (from_dlpack(out.as_tensor()) for out in pipeline.run())
                yield images.permute(0, 3, 1, 2), labels[:, 0].long()

        return Epochs(epoch, job)

    return Adapter(make, ["It decodes on the CPU here; its GPU decoder is not tried."])
