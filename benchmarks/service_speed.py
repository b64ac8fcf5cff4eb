"""A store of 10,000 studies from 1,000 machines: `feedrate best`, the server's lookups, its pages.

It needs wrk and Chromium.
"""

import json
import random
import re
import shutil
import sqlite3
import subprocess
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from statistics import median

from common import feedrate, print_head, print_row
from playwright.sync_api import sync_playwright

STUDIES, MACHINES, WORKLOADS = 10_000, 1000, 8
LOOKUPS = f"""
request = function()
  local query = "machine=node" .. math.random({MACHINES}) - 1 .. "&workload=w" .. math.random({WORKLOADS}) - 1
  return wrk.format("GET", "/api/best?" .. query)
end
"""  # noqa: E501


def fill(file: Path) -> None:
    """With copies of one whole study of a simulated node. Machine 0 is this one."""
    ranges = ("--workers", "0..96", "--batch-size", "8..512", "--prefetch", "1..16")
    command = ("--command", "simulated-node event 3", "--pin-memory", "false,true")
    feedrate("tune", *command, *ranges, "--db", file, "-o", file.with_name("config.json"))
    chance = random.Random(0)
    with sqlite3.connect(file) as store:
        study = json.loads(store.execute("SELECT record FROM studies").fetchone()[0])
        own = study["machine"]["fingerprint"]
        for number in range(1, STUDIES + 1):
            machine, workload = number % MACHINES, f"w{number // MACHINES % WORKLOADS}"
            fingerprint = f"{machine:012x}"[::-1] if machine else own
            study["machine"] |= {"fingerprint": fingerprint, "host": f"node{machine}"}
            study["workload"] |= {"fingerprint": workload, "name": f"/data/{workload}"}
            study["result"]["tuned"]["samples_per_second"] = chance.uniform(1000, 9000)
            row = store.execute(
                "INSERT INTO studies SELECT NULL, ?, ?, ?, ?, question, target, subject, status, "
                "started + ?, ? FROM studies WHERE id = 1",
                (f"u{number}", fingerprint, f"node{machine}", workload, number, json.dumps(study)),
            ).lastrowid
            store.execute(
                "INSERT INTO trials SELECT ?, number, record FROM trials WHERE study = 1", (row,)
            )


def milliseconds(action: Callable[[], object], runs: int) -> str:
    times = []
    for _ in range(runs):
        start = time.perf_counter()
        action()
        times.append(1000 * (time.perf_counter() - start))
    return f"{median(times):.0f} ms (worst {max(times):.0f})"


def lookups(url: str, script: Path, seconds: int) -> str:
    command = ["wrk", "-t1", "-c8", f"-d{seconds}s", "-s", str(script), url]
    output = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    if "Non-2xx" in output:
        raise RuntimeError(output)
    return f"{float(re.findall(r'Requests/sec: *(.*)', output)[0]):,.0f} a second"


def measure(file: Path, url: str) -> None:
    for name, store in (("a file", file), ("the server", url)):
        print_row(
            [f"`best`, from {name}", milliseconds(partial(feedrate, "best", "--db", store), 50)]
        )
    (script := file.with_name("lookups.lua")).write_text(LOOKUPS)
    print_row(["Lookups, in the first 2 s", lookups(url, script, 2)])
    lookups(url, script, 15)
    print_row(["Lookups, after 17 s", lookups(url, script, 5)])
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        for path in ("/", "/history", "/machines/node7", "/workloads/w3", "/studies/77"):
            print_row([f"The page `{path}`", milliseconds(partial(page.goto, url + path), 5)])


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        fill(file := Path(folder, "store.db"))
        print_head(f"With a store of {file.stat().st_size >> 20} MiB", "Median")
        command = ["feedrate", "serve", "--db", str(file), "--port", "0"]
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
            try:
                assert server.stdout is not None
                measure(file, server.stdout.readline().strip())
            finally:
                server.kill()


if __name__ == "__main__":
    main()
