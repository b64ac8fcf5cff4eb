"""FFCV, on its own file of JPEGs or of raw pixels."""

from collections.abc import Iterator
from typing import Any

import numba
import numpy as np
import torch
from ffcv import transforms
from ffcv.fields import IntField, RGBImageField, decoders
from ffcv.loader import Loader, OrderOption
from ffcv.writer import DatasetWriter

from feedrate._libraries.job import Adapter, Epochs, Job, read, unsupported
from feedrate._libraries.pytorch import Files, opened_image


def _decoder(steps: list[dict[str, Any]]) -> Any:
    """Takes the steps that it does out of `steps`."""
    ops = [step["op"] for step in steps]
    if ops[:1] == ["random_resized_crop"]:
        crop = steps.pop(0)
        return decoders.RandomResizedCropRGBImageDecoder(
            tuple(crop["size"]), tuple(crop["scale"]), tuple(crop["ratio"])
        )
    if ops[:2] == ["resize", "center_crop"] and isinstance(steps[0]["size"], int):
        side, (height, width) = steps.pop(0)["size"], steps.pop(0)["size"]
        if height != width or height > side:
            raise unsupported("a centre crop that is padded or not square")
        return decoders.CenterCropRGBImageDecoder((height, width), height / side)
    return decoders.SimpleRGBImageDecoder()


def _pipeline(job: Job) -> list[Any]:
    if job.dtype == torch.bfloat16:
        raise unsupported("bfloat16")
    steps = list(job.transforms)
    pipeline, mean, std = [_decoder(steps)], [0.0] * 3, [1.0] * 3
    for step in steps:
        if step["op"] == "flip" and not step["vertical"]:
            pipeline.append(transforms.RandomHorizontalFlip(step["p"]))
        elif step["op"] == "normalize":
            mean, std = step["mean"], step["std"]
        elif (
            step is job.transforms[0]
            and step["op"] == "random_crop"
            and step["size"][::-1] == list(opened_image(read(job.samples[0])).size)
        ):
            pipeline.append(transforms.RandomTranslate(step["padding"]))
        else:
            raise unsupported(f"this {step['op']}")
    if job.dtype.is_floating_point:
        dtype = np.dtype(job.options["dtype"]).type
        pipeline.append(transforms.NormalizeImage(255 * np.array(mean), 255 * np.array(std), dtype))
    return [*pipeline, transforms.ToTensor(), transforms.ToTorchImage()]


def _adapter(job: Job, mode: str, encoding: str) -> Adapter:
    labels = [decoders.IntDecoder(), transforms.ToTensor(), transforms.Squeeze(1)]
    pipelines = {"image": _pipeline(job), "label": labels}
    file, side = str(job.scratch / "data.beton"), job.max_side()
    with job.converting("an FFCV file"):
        fields = {"image": RGBImageField(mode, side, jpeg_quality=90), "label": IntField()}
        writer = DatasetWriter(file, fields, num_workers=job.cores)
        writer.from_indexed_dataset(Files(job, opened_image), chunksize=32)  # type: ignore[arg-type]
    # A loader compiles for seconds on its first epoch, so one serves every probe.
    most_threads = numba.config.NUMBA_NUM_THREADS
    loader = Loader(
        file,
        job.batch_size,
        most_threads,
        order=OrderOption.RANDOM,
        pipelines=pipelines,
        drop_last=False,
    )

    def make(workers: int, prefetch: int) -> Epochs:
        def epoch() -> Iterator[Any]:
            loader.num_workers, loader.batches_ahead = min(workers, most_threads), prefetch
            threads, batches = torch.get_num_threads(), iter(loader)
            torch.set_num_threads(threads)  # FFCV gives the step its own number
            try:
                yield from batches
            finally:
                batches.close()
                batches.join()

        return Epochs(epoch, job)

    next(iter(make(most_threads, 1)))
    shrunk = f"Images are shrunk to at most {side} px, and resized by area. " if side else ""
    return Adapter(make, [f"{shrunk}{encoding}Its first batch leaves out its compiling."])


def jpeg(job: Job) -> Adapter:
    return _adapter(job, "jpg", "All are re-encoded at quality 90, and decoded with the fast DCT. ")


def raw(job: Job) -> Adapter:
    return _adapter(job, "raw", "")
