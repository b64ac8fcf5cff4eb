"""The data sets of the loader comparison, generated or made from a few given photos."""

import itertools
import json
import os
import shutil
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

import numpy as np
from PIL import Image

CLASSES = 10


def _place(folder: Path, number: int) -> Path:
    file = folder / f"class{number % CLASSES}" / f"{number}.jpg"
    file.parent.mkdir(parents=True, exist_ok=True)
    return file


def _in_parallel(write: Callable[[int], None], count: int) -> None:
    with ProcessPoolExecutor() as pool:
        list(pool.map(write, range(count), chunksize=max(count // 200, 1)))


def _noise(folder: Path, number: int) -> None:
    levels = np.random.default_rng(number).integers(0, 256, (250, 250, 3), dtype=np.uint8)
    Image.fromarray(levels).save(_place(folder, number))


def _tiny(folder: Path, number: int) -> None:
    levels = np.random.default_rng(number).integers(0, 256, (8, 8, 3), dtype=np.uint8)
    Image.fromarray(levels).resize((32, 32)).save(_place(folder, number), quality=90)


# A mosaic has a photo's detail in each pixel, which an enlargement would not.
def _mosaic(folder: Path, photos: list[Path], number: int) -> None:
    whole = Image.new("RGB", (4000, 3000))
    corners = itertools.product(range(0, 4000, 500), range(0, 3000, 375))
    for place, corner in enumerate(corners, 7 * number):
        whole.paste(Image.open(photos[place % len(photos)]).resize((500, 375)), corner)
    whole.save(_place(folder, number), quality=90)


def _repeat(folder: Path, files: list[Path], count: int) -> None:
    for number, file in zip(range(len(files), count), itertools.cycle(files)):
        os.link(file, _place(folder, number))


def noise(folder: Path, _: list[Path]) -> None:
    _in_parallel(partial(_noise, folder), 50_000)


def tiny(folder: Path, _: list[Path]) -> None:
    _in_parallel(partial(_tiny, folder), 50_000)


def repeated_photos(folder: Path, photos: list[Path]) -> None:
    for number, photo in zip(range(6000), itertools.cycle(photos)):
        shutil.copyfile(photo, _place(folder, number))


def large_photos(folder: Path, photos: list[Path]) -> None:
    _in_parallel(partial(_mosaic, folder, photos), 16)
    _repeat(folder, sorted(folder.glob("*/*.jpg")), 512)


def _scene(folder: Path, photos: list[Path], number: int) -> None:
    photo = Image.open(photos[number % len(photos)]).convert("RGB").resize((640, 480))
    photo.save(_place(folder, number), quality=95, subsampling=0)


def coco(folder: Path, photos: list[Path]) -> None:
    """640 x 480 photos without chroma subsampling, with up to 14 boxes each."""
    _in_parallel(partial(_scene, folder, photos), 120)
    _repeat(folder, sorted(folder.glob("*/*.jpg")), 5000)
    random = np.random.default_rng(0)
    images = [
        {"id": number, "file_name": str(file.relative_to(folder)), "width": 640, "height": 480}
        for number, file in enumerate(sorted(folder.glob("*/*.jpg")))
    ]
    boxes = [
        {
            "image_id": image["id"],
            "category_id": int(random.integers(CLASSES)),
            "bbox": random.integers(10, 240, 4).tolist(),
        }
        for image in images
        for _ in range(random.integers(15))
    ]
    document = {
        "images": images,
        "annotations": [box | {"id": number} for number, box in enumerate(boxes)],
        "categories": [{"id": number, "name": f"class{number}"} for number in range(CLASSES)],
    }
    (folder / "instances.json").write_text(json.dumps(document))


def made(write: Callable[[Path, list[Path]], None], parent: Path, photos: Path) -> Path:
    """Its folder in `parent`, which is written unless an earlier run has."""
    folder = parent / write.__name__
    if not folder.exists():
        files = sorted(f for f in photos.glob("*/*") if f.suffix.lower() in (".jpg", ".jpeg"))
        if not files:
            raise ValueError(f"{photos} holds no class folders of JPEGs")
        unfinished = folder.with_suffix(".partial")
        shutil.rmtree(unfinished, ignore_errors=True)
        write(unfinished, files)
        unfinished.rename(folder)
    return folder
