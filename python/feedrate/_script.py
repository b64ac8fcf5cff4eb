"""The process behind `feedrate tune FILE.py:NAME`."""

import importlib.util
import inspect
import json
import sys
from pathlib import Path
from typing import Any

from feedrate._serving import answer_lines
from feedrate._torch_check import mismatch

_SETTINGS = {"workers", "num_workers", "prefetch", "prefetch_factor", "pin_memory"}


def _load(file: Path, name: str) -> Any:
    """As a module beside its neighbours, so that `if __name__ == "__main__"` does not run."""
    spec = importlib.util.spec_from_file_location(file.stem, file)
    if not file.is_file() or spec is None or spec.loader is None:
        raise ValueError(f"there is no file {file}")
    sys.path.insert(0, str(file.parent))
    sys.argv = [str(file)]
    module = importlib.util.module_from_spec(spec)
    sys.modules.setdefault(file.stem, module)
    spec.loader.exec_module(module)
    if not hasattr(module, name):
        raise ValueError(f"{file} defines no '{name}'")
    return getattr(module, name)


def _takes_settings(function: Any, names: list[str]) -> bool:
    return any(
        each.default is each.empty or each.name in {*_SETTINGS, *names}
        for each in inspect.signature(function).parameters.values()
    )


def _host(script: str, options: dict[str, Any], names: list[str]) -> Any:
    if message := mismatch():
        raise ImportError(message.replace("\n ", ""))
    from feedrate._host import Host, Training
    from feedrate._options import process_group
    from feedrate._sources import source_of

    file, _, name = script.rpartition(":")
    data = _load(Path(file), name)
    if (callable(data) and not hasattr(data, "__len__")) or isinstance(data, type):
        data = data if _takes_settings(data, names) else data()
    arguments = dict(data) if isinstance(data, dict) else {"data": data}
    if "data" not in arguments:
        raise ValueError(
            f"a dict from {name} needs 'data', and may have 'step' and a DataLoader's arguments"
        )
    arguments.pop("restore", None)
    if "step" in arguments and process_group()[1] > 1:
        raise ValueError(
            f"{name} has a step in a process group, which a restarted probe could not rejoin; "
            "call feedrate.tune in the script itself"
        )
    training = Training(
        arguments.pop("step", None),
        options.get("step_ms"),
        options["device"],
        arguments.pop("count", None),
    )
    return Host(
        source_of(arguments.pop("data"), arguments), training, options.get("probe_timeout"), print
    )


def serve() -> None:
    script, options = sys.argv[1], json.loads(sys.argv[2])
    names = options["names"]
    host = None
    description: dict[str, Any] = {}

    def answer(message: dict[str, Any]) -> dict[str, Any]:
        nonlocal host, description
        if host is None:
            host = _host(script, options, names)
            description = host.answer({"describe": names})
            description |= {"subject": script, "name": f"{script}: {description['name']}"}
        return description if "describe" in message else host.answer(message)

    answer_lines(answer)
