"""PyTorch's DataLoader, and the pieces of it that other libraries leave to their users."""

import io
import warnings
from collections.abc import Callable
from typing import Any

import torch
import torchvision
from PIL import Image
from torch import Tensor
from torch.utils.data import DataLoader, Dataset, IterableDataset
from torchvision import transforms as v1
from torchvision.transforms import v2

from feedrate._libraries.job import Adapter, Job, read

Decode = Callable[[bytes], Tensor]

BUFFERED = "It shuffles shards, and samples only within a buffer of 1,000."
_CLASSES = {
    "random_resized_crop": "RandomResizedCrop",
    "resize": "Resize",
    "center_crop": "CenterCrop",
    "random_crop": "RandomCrop",
    "color_jitter": "ColorJitter",
    "cutout": "RandomErasing",
    "normalize": "Normalize",
}

warnings.filterwarnings("ignore", "The given buffer is not writable")


def _steps(module: Any, transforms: list[dict[str, Any]]) -> list[Any]:
    steps = []
    for transform in transforms:
        fields = dict(transform)
        flip = "RandomVerticalFlip" if fields.pop("vertical", False) else "RandomHorizontalFlip"
        steps.append(getattr(module, _CLASSES.get(fields.pop("op"), flip))(**fields))
    return steps


def _split(job: Job, *ops: str) -> tuple[list[dict[str, Any]], list[dict[str, Any]]]:
    """The transforms before the first of `ops`, and the rest."""
    places = (place for place, each in enumerate(job.transforms) if each["op"] in ops)
    first = next(places, len(job.transforms))
    return job.transforms[:first], job.transforms[first:]


def tensor_transform(job: Job) -> Callable[[Tensor], Tensor]:
    early, late = _split(job, "normalize")
    typed = [v2.ToDtype(job.dtype, scale=True)] if job.dtype.is_floating_point else []
    steps = [*_steps(v2, early), *typed, *_steps(v2, late)]
    return v2.Compose(steps) if steps else lambda image: image


def tensor_decoder(job: Job) -> Decode:
    transform = tensor_transform(job)

    def decode(file: bytes) -> Tensor:
        if file.startswith(b"BM"):  # decode_image reads no BMP
            return transform(v1.functional.pil_to_tensor(opened_image(file)))
        encoded = torch.frombuffer(file, dtype=torch.uint8)
        image = torchvision.io.decode_image(encoded, mode="RGB")[:3]
        if image.dtype != torch.uint8:
            image = v2.functional.to_dtype(image, torch.uint8, scale=True)
        return transform(image)

    return decode


def opened_image(file: bytes) -> Image.Image:
    return Image.open(io.BytesIO(file)).convert("RGB")


class Files(Dataset[tuple[Tensor, int]]):
    def __init__(self, job: Job, decode: Decode) -> None:
        self._samples, self._decode = job.samples, decode

    def __len__(self) -> int:
        return len(self._samples)

    def __getitem__(self, place: int) -> tuple[Tensor, int]:
        sample = self._samples[place]
        return self._decode(read(sample)), sample.label


def data_loader(job: Job, dataset: Dataset[Any], *differences: str) -> Adapter:
    def make(workers: int, prefetch: int, pin_memory: bool) -> DataLoader[Any]:
        return DataLoader(
            dataset,
            job.batch_size,
            shuffle=not isinstance(dataset, IterableDataset),
            num_workers=workers,
            prefetch_factor=prefetch,
            pin_memory=pin_memory,
            persistent_workers=True,
            multiprocessing_context="fork",
        )

    return Adapter(make, list(differences))


def pillow(job: Job) -> Adapter:
    early, late = _split(job, "normalize", "cutout")
    typed = v1.ToTensor() if job.dtype.is_floating_point else v1.PILToTensor()
    transform = v1.Compose([opened_image, *_steps(v1, early), typed, *_steps(v1, late)])
    return data_loader(job, Files(job, lambda file: transform(file).to(job.dtype)))


def decode_image(job: Job) -> Adapter:
    return data_loader(job, Files(job, tensor_decoder(job)))
