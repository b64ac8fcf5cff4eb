"""The loaders that `feedrate compare` knows. Each is one function from a Job to an Adapter."""

from typing import NamedTuple


class Library(NamedTuple):
    title: str
    adapter: str
    """As MODULE.FUNCTION in this package."""
    needs: tuple[str, ...]
    """What it imports beside torch. The first is the library itself."""


LIBRARIES = {
    "feedrate": Library("feedrate", "builtin.files", ("feedrate",)),
    "feedrate-pack": Library("feedrate, packed", "builtin.packed", ("feedrate",)),
    "feedrate-cache": Library("feedrate, decoded cache", "builtin.cached", ("feedrate",)),
    "pillow": Library("DataLoader, Pillow", "pytorch.pillow", ("torchvision",)),
    "torchvision": Library("DataLoader, decode_image", "pytorch.decode_image", ("torchvision",)),
    "torchdata": Library("torchdata", "torchdata_nodes.threads", ("torchdata", "torchvision")),
    "webdataset": Library("WebDataset", "web_dataset.shards", ("webdataset", "torchvision")),
    "dali": Library("DALI", "dali.on_cpu", ("nvidia.dali",)),
    "ffcv-jpeg": Library("FFCV, JPEG", "ffcv_file.jpeg", ("ffcv", "torchvision")),
    "ffcv-raw": Library("FFCV, raw", "ffcv_file.raw", ("ffcv", "torchvision")),
    "deeplake": Library("Deep Lake", "deep_lake.dataset", ("deeplake", "torchvision")),
    "squirrel": Library("Squirrel", "squirrel_store.shards", ("squirrel", "torchvision")),
}
