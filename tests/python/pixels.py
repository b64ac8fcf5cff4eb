"""Generated pictures, and what the C++ loader makes of them."""

import io
import json
import subprocess
from pathlib import Path

import numpy as np
from PIL import Image


def picture(width=97, height=61, seed=0):
    """Smooth colours with grain and hard edges."""
    random = np.random.default_rng(seed)
    patch = max(12, min(width, height) // 80)
    coarse = random.integers(0, 256, (height // patch + 2, width // patch + 2, 3), dtype=np.uint8)
    levels = np.asarray(Image.fromarray(coarse).resize((width, height), Image.BICUBIC), dtype=int)
    levels = levels + random.integers(-20, 20, (height, width, 1))
    levels[height // 3 : height // 2, width // 4 : width // 2] = (250, 5, 128)
    return Image.fromarray(levels.clip(0, 255).astype(np.uint8))


def encoded(image, kind, **options):
    file = io.BytesIO()
    image.save(file, kind, **options)
    return file.getvalue()


class LoadError(Exception):
    pass


def load(data, transform=(), epochs=1, **options):
    """Every image as HWC, and every label, in the data set's order."""
    loader = {"data": str(data), "transform": transform, "shuffle": False, "dtype": "uint8"}
    config = {"format": 1, "config": {"workers": 1}, "workload": {"loader": loader | options}}
    Path("config.json").write_text(json.dumps(config))
    run = subprocess.run(
        ["dump-epochs", "config.json", str(epochs)], capture_output=True, check=False
    )
    if run.returncode:
        raise LoadError(run.stderr.decode())
    stream, images, labels = io.BytesIO(run.stdout), [], []
    dtype = np.dtype(options.get("dtype", "uint8"))
    while header := stream.read(32):
        shape = np.frombuffer(header, np.int64)
        labels += np.frombuffer(stream.read(8 * shape[0]), np.int64).tolist()
        batch = np.frombuffer(stream.read(shape.prod() * dtype.itemsize), dtype).reshape(shape)
        images += list(batch.transpose(0, 2, 3, 1))
    return images, labels


def load_files(files, transform=(), **options):
    """Loads files given as bytes. All are named .JPEG: their content must pick the decoder."""
    folder = Path("files/class")
    folder.mkdir(parents=True, exist_ok=True)
    for old in folder.iterdir():
        old.unlink()
    for number, content in enumerate(files):
        (folder / f"{number:03}.JPEG").write_bytes(content)
    return load(folder.parent, transform, **options)[0]


def difference(ours, theirs):
    assert ours.shape == np.asarray(theirs).shape
    return np.abs(ours.astype(float) - np.asarray(theirs, dtype=float))
