"""The process behind one library in `feedrate compare`. It answers service/compare_job.cpp."""

import importlib
import importlib.metadata
import importlib.util
import os
import shutil
import sys
from pathlib import Path
from typing import Any

import feedrate
from feedrate._libraries import LIBRARIES
from feedrate._serving import answer_lines

_JOB_DESCRIPTOR = 3
_QUIET = {
    "BUGGER_OFF": "true",  # Deep Lake 3
    "OTEL_SDK_DISABLED": "true",
    "DO_NOT_TRACK": "1",
}


def _has(module: str) -> bool:
    try:
        return importlib.util.find_spec(module) is not None
    except ImportError:
        return False


def _listing() -> dict[str, Any]:
    libraries = [
        {
            "name": name,
            "title": library.title,
            "lacks": [module for module in ("torch", *library.needs) if not _has(module)],
        }
        for name, library in LIBRARIES.items()
    ]
    return {"libraries": libraries, "package": os.path.dirname(feedrate.__file__)}


def _version(module: str) -> str:
    stated = getattr(importlib.import_module(module), "__version__", None)
    # FFCV's own is not kept up to date.
    return str(importlib.metadata.version(module) if module == "ffcv" else stated or "")


class _Entrant:
    def __init__(self, name: str, scratch: Path) -> None:
        from feedrate._host import Host, Training
        from feedrate._libraries.job import Job
        from feedrate._libraries.models import training_step
        from feedrate._sources import FunctionSource

        shutil.rmtree(scratch, ignore_errors=True)  # a process that crashed may have begun
        scratch.mkdir()
        job = Job(os.pread(_JOB_DESCRIPTOR, os.fstat(_JOB_DESCRIPTOR).st_size, 0), scratch)
        library = LIBRARIES[name]
        module, function = library.adapter.split(".")
        adapter = getattr(importlib.import_module(f"feedrate._libraries.{module}"), function)(job)
        device, step = job.options["device"], job.facts["step"]
        model = step.get("model") and training_step(step["model"], job.facts["classes"], device)
        self.host = Host(
            FunctionSource(adapter.make),
            Training(model, step.get("step_ms"), device),
            timeout=None,
            warn=None,
        )
        self.facts = {
            "version": _version(library.needs[0]),
            "torch": _version("torch"),
            "conversion": job.conversion,
            "differences": adapter.differences,
        }
        self.description = {
            "target": "library",
            "name": f"{library.title} on {job.facts['name']}",
            "subject": job.facts["subject"],
            "identity": f"{name} {self.facts['version']} {job.facts['fingerprint']}",
            "epoch_samples": len(job.samples),
        }


def serve() -> None:
    os.environ.update(_QUIET)
    sys.path = [folder for folder in sys.path if folder]  # the user's folder may hold an `ffcv`
    entrant = None

    def answer(message: dict[str, Any]) -> dict[str, Any]:
        nonlocal entrant
        if "list" in message:
            return _listing()
        entrant = entrant or _Entrant(sys.argv[1], Path(sys.argv[2]))
        if "prepare" in message:
            return entrant.facts
        reply = entrant.host.answer(message)
        return reply | entrant.description if "describe" in message else reply

    answer_lines(answer)
