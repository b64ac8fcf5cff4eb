"""Runs the feedrate program as a user does."""

import contextlib
import functools
import io
import json
import os
import signal
import sqlite3
import subprocess
import sys
import tarfile
import textwrap
import time
from pathlib import Path

from pixels import picture

from feedrate import Loader

QUICK = ("--size", "32", "--budget", "2s")
HOSTILE = "<img src=x onerror=alert(1)>'\"&amp;<script>"


def feedrate(*arguments, status=0, **options):
    command = ["feedrate", *map(str, arguments)]
    run = subprocess.run(
        command, capture_output=True, text=True, check=False, timeout=120, **options
    )
    assert run.returncode == status, run.stderr
    return run


def document(*arguments):
    return json.loads(feedrate(*arguments, "--json").stdout)


def write_photos(folder, count=40):
    for number in range(count):
        path = Path(folder) / f"class{number % 3}" / f"{number}.jpg"
        path.parent.mkdir(parents=True, exist_ok=True)
        picture(60 + number, 50, number).save(path)
    return Path(folder).resolve()


def stored_trials(file):
    """Empty while the store is still being made."""
    try:
        with contextlib.closing(sqlite3.connect(f"file:{file}?mode=rw", uri=True)) as store:
            return [json.loads(row[0]) for row in store.execute("SELECT record FROM trials")]
    except sqlite3.OperationalError:
        return []


@functools.cache
def can_unshare():
    return subprocess.run("unshare -rnmu true", shell=True, capture_output=True).returncode == 0


def wait_for(condition):
    deadline = time.monotonic() + 60
    while not (found := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.02)
    return found


def descendants(pid):
    """By process number, the program's name."""
    found = {}
    for stat in Path("/proc").glob("[0-9]*/stat"):
        try:
            head, _, rest = stat.read_text().rpartition(")")
        except OSError:
            continue
        if int(rest.split()[1]) == pid:
            child = int(stat.parent.name)
            found |= {child: head.partition("(")[2]} | descendants(child)
    return found


def kill_one(family, name, chance):
    """Whether there was one."""
    pids = [pid for pid, its_name in family.items() if its_name == name]
    with contextlib.suppress(ProcessLookupError, IndexError):
        os.kill(chance.choice(pids), signal.SIGKILL)
        return True
    return False


def alive(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] != "Z"
    except OSError:
        return False


def python(script, wait=True, prefix=()):
    """Runs a script that has no main guard. Gives its output, or without `wait` its process."""
    command = [*prefix, sys.executable, "-c", textwrap.dedent(script)]
    environment = os.environ | {"GLOO_SOCKET_IFNAME": "lo"}
    process = subprocess.Popen(
        command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True, env=environment
    )
    if not wait:
        return process
    output, _ = process.communicate(timeout=120)
    assert process.returncode == 0
    return output


def epochs(data, count=1, **options):
    """Each batch's bytes and targets."""
    loader = Loader(data, **{"batch_size": 8, "size": 16, "dtype": "uint8"} | options)
    batches = [
        (images.numpy().tobytes(), targets.tolist() if hasattr(targets, "tolist") else targets)
        for _ in range(count)
        for images, targets in loader
    ]
    loader.close()
    return batches


def write_tar(path, members, mode="w", **options):
    with tarfile.open(path, mode, **options) as tar:
        for name, content in members:
            content = content.encode() if isinstance(content, str) else content
            member = tarfile.TarInfo(name)
            member.size = len(content)
            tar.addfile(member, io.BytesIO(content))


def members_of(photos):
    """Class folders as a shard's members, in the same order."""
    for number, file in enumerate(sorted(Path(photos).glob("*/*"))):
        yield f"{number}.jpg", file.read_bytes()
        yield f"{number}.cls", file.parent.name[-1]
