"""adapter_epoch.py LIBRARY: saves an epoch of each job*/listing, in that library's Python."""

import importlib
import sys
from pathlib import Path

import numpy as np

from feedrate._libraries import LIBRARIES
from feedrate._libraries.job import Job
from feedrate._sources import FunctionSource

module, function = LIBRARIES[sys.argv[1]].adapter.split(".")
adapter = getattr(importlib.import_module(f"feedrate._libraries.{module}"), function)
for folder in sorted(Path.cwd().glob("job*")):
    (folder / "scratch").mkdir()
    source = FunctionSource(
        adapter(Job((folder / "listing").read_bytes(), folder / "scratch")).make
    )
    takes = source.describe([])["takes"]
    settings = {"workers": 2, "prefetch": 2, "pin_memory": False}
    loader = source.make({name: settings[name] for name in takes})
    batches = [(images.numpy().copy(), labels.numpy().copy()) for images, labels in loader]
    images, labels = map(np.concatenate, zip(*batches, strict=True))
    np.savez(folder / "epoch.npz", images=images, labels=labels)
    del loader
