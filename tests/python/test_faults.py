"""Kills, full disks and damaged files. FEEDRATE_KILLS and FEEDRATE_SOAK_SECONDS make it longer."""

import contextlib
import gc
import json
import os
import random
import re
import shlex
import signal
import sqlite3
import subprocess
import time
from collections import Counter
from pathlib import Path

import pytest
import torch
from running import can_unshare, descendants, document, feedrate, kill_one, stored_trials, wait_for
from team import SIMULATED, Server

from feedrate import Loader


def marked(mark):
    """The processes that have inherited it."""
    found = []
    for environment in Path("/proc").glob("[0-9]*/environ"):
        with contextlib.suppress(OSError):
            found += [environment.parent] if mark.encode() in environment.read_bytes() else []
    return found


def test_kills_at_random_moments_lose_no_trial_and_leave_nothing(photos, tmp_path):
    chance, kills, acknowledged = random.Random(0), Counter(), {}
    environment = os.environ | {"MARK": (mark := f"mark {tmp_path}")}
    shared_before = set(os.listdir("/dev/shm"))
    with Server(env=environment) as server:
        while kills.total() < int(os.environ.get("FEEDRATE_KILLS", 16)):
            # A simulated node answers at once, so its tuner is nearly always writing.
            real = len(acknowledged) % 2 == 0
            tune = ("tune", photos, "--size", "32", "--force") if real else SIMULATED
            name, store = f"{len(acknowledged)}.json", chance.choice(["team.db", server.url])
            with subprocess.Popen(
                ["feedrate", *tune, "--db", store, "-o", name],
                stdout=subprocess.DEVNULL,
                stderr=subprocess.PIPE,
                text=True,
                env=environment,
            ) as tuner:
                while time.sleep(chance.uniform(0, 1 if real else 0.1)) or tuner.poll() is None:
                    victim = chance.choice(["feedrate-worker", "feedrate-probe", "server", "tuner"])
                    if victim == "server":
                        server.kill()
                        server.start()
                    elif victim == "tuner":
                        tuner.kill()
                    elif not kill_one(descendants(tuner.pid), victim, chance):
                        continue
                    kills[victim] += 1
                said = tuner.stderr.read()
            assert tuner.returncode in (0, -9) or "No recommendation" in said, said
            acknowledged[name] = len(re.findall(r"^\[", said, re.MULTILINE))
        if Path("xdg_data_home/feedrate/store.db").exists():
            # A tuner may have been killed as it made the file.
            subprocess.run(["feedrate", "merge", "--db", server.url], check=False)

    print(dict(kills), sum(acknowledged.values()), "trials")
    wait_for(lambda: not marked(mark))
    assert set(os.listdir("/dev/shm")) <= shared_before
    with contextlib.closing(sqlite3.connect("team.db")) as store:
        assert store.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
        counts = "SELECT record, (SELECT count(*) FROM trials WHERE study = id) FROM studies"
        stored = {json.loads(r)["command_line"].split()[-1]: n for r, n in store.execute(counts)}
    assert sum(acknowledged.values()) > 0
    assert not {name for name, count in acknowledged.items() if stored.get(name, 0) < count}


def test_a_loader_whose_workers_are_killed_gives_the_same_bytes_and_stays_flat(photos):
    def footprint():
        pids = [os.getpid(), *descendants(os.getpid())]
        statuses = (Path(f"/proc/{pid}/status").read_text() for pid in pids)
        kibibytes = sum(int(n) for text in statuses for n in re.findall(r"RssAnon:\s+(\d+)", text))
        return kibibytes, len(os.listdir("/proc/self/fd")), len(pids)

    gc.collect()  # earlier tests' loaders
    chance, seconds = random.Random(1), float(os.environ.get("FEEDRATE_SOAK_SECONDS", 4))
    troubled, clean = (Loader(photos, 8, size=64, workers=n, prefetch=3) for n in (3, 0))
    start, kills, batches, footprints = time.monotonic(), 0, 0, []
    for quarter in range(1, 5):
        while time.monotonic() < start + seconds * quarter / 4:
            for one, other in zip(troubled, clean, strict=True):
                if chance.random() < 0.02:
                    workers = dict.fromkeys(troubled._stream.pids(), "worker")
                    kills += kill_one(workers, "worker", chance)
                assert all(map(torch.equal, one, other))
                batches += 1
        time.sleep(0.1)  # so that the last to be killed is replaced
        assert sum(len(labels) for _, labels in troubled) == sum(len(labels) for _, labels in clean)
        footprints.append(footprint())
    print(batches, "batches,", kills, "kills; KiB, descriptors and processes:", footprints)
    assert kills > 0
    assert footprints[-1][0] < footprints[0][0] + 4096
    assert footprints[-1][1:] == footprints[0][1:]


@pytest.mark.parametrize("sent", [signal.SIGTERM, signal.SIGKILL])
def test_a_study_that_was_cut_off_carries_on(photos, sent):
    tune = ("tune", photos, "--size", "32", "--db", "s.db")
    with subprocess.Popen(["feedrate", *tune], stderr=subprocess.DEVNULL) as first:
        wait_for(lambda: len(stored_trials("s.db")) >= 3)
        feedrate("merge", "s.db", "--db", "live.db")
        first.send_signal(signal.SIGSTOP)
        assert "carrying on" not in feedrate(*tune[:4], "--budget", 1, "--db", "live.db").stderr
        first.send_signal(signal.SIGCONT)
        # A scheduler signals every process of the job.
        for pid in (first.pid, *descendants(first.pid)):
            with contextlib.suppress(ProcessLookupError):
                os.kill(pid, sent)
    before = stored_trials("s.db")
    kept = [
        trial for trial in before if trial["phase"] == "search" and "samples" in trial["outcome"]
    ]

    run = feedrate(*tune, "--budget", 4, "--json")
    assert f"carrying on from {len(kept)} trials of study 1" in run.stderr
    tuned = json.loads(run.stdout)
    assert tuned["resumed_from"] == 1
    assert run.stderr.count("\n[") == tuned["trials"] - len(kept)
    carried = stored_trials("s.db")[len(before) :][: len(kept)]
    assert [trial["outcome"] for trial in carried] == [trial["outcome"] for trial in kept]


def on_a_small_disk(script):
    if not can_unshare():
        pytest.skip("this user may not make a mount namespace")
    Path("disk").mkdir()
    tune = shlex.quote(shlex.join(SIMULATED))
    script = f"mount -t tmpfs -o size=256k none disk; tune={tune}\n{script}"
    run = subprocess.run(
        ["unshare", "-rm", "bash", "-ec", script], capture_output=True, text=True, check=False
    )
    assert run.returncode == 0, run.stderr
    return run


def test_a_full_disk_loses_neither_the_result_nor_what_was_stored():
    run = on_a_small_disk("""
        eval feedrate $tune --db disk/s.db -o disk/config.json >/dev/null
        cp disk/config.json before.json
        cat /dev/zero >disk/filler || true
        eval feedrate $tune --db disk/s.db -o disk/config.json --json || echo $? >status
        cmp disk/config.json before.json
        ls -A disk >left
        cp disk/s.db .
    """)
    assert json.loads(run.stdout)["study"] is None
    assert "disk is full" in run.stderr
    assert "No space left" in run.stderr
    assert Path("status").read_text() == "1\n"
    assert Path("left").read_text().split() == ["config.json", "filler", "s.db"]
    assert document("best", "--db", "s.db") == json.loads(Path("before.json").read_text())


def test_a_read_only_store_still_answers():
    run = on_a_small_disk("""
        eval feedrate $tune --db disk/s.db >/dev/null
        mount -o remount,ro disk
        feedrate best --db disk/s.db --json >best.json
        eval feedrate $tune --db disk/s.db --json
    """)
    assert json.loads(Path("best.json").read_text())["study"] == 1
    assert json.loads(run.stdout)["study"] is None
    assert "readonly database" in run.stderr


def test_a_study_is_stored_once_a_lock_is_gone():
    feedrate(*SIMULATED, "--db", "s.db")
    with contextlib.closing(sqlite3.connect("s.db")) as holder:
        holder.execute("BEGIN EXCLUSIVE")
        command = ["feedrate", *SIMULATED, "--db", "s.db"]
        with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as tune:
            assert "database is locked" in tune.stderr.readline()
            holder.rollback()
            tune.communicate(timeout=60)
    assert [study["status"] for study in document("history", "--db", "s.db")] == ["finished"] * 2


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda whole: whole[:4096] + bytes(len(whole) - 4096), "malformed"),
        (lambda whole: whole[:10_000], "malformed"),
        (lambda whole: whole[:60] + (9).to_bytes(4, "big") + whole[64:], "upgrade feedrate"),
    ],
)
def test_a_damaged_or_newer_store_is_named_and_left_as_it_is(damage, cause):
    feedrate(*SIMULATED, "--db", "s.db")
    Path("s.db").write_bytes(damaged := damage(Path("s.db").read_bytes()))
    for command in (["best"], ["history"], ["machines"], ["merge", "s.db"]):
        assert cause in feedrate(*command, "--db", "s.db", status=1).stderr
    run = feedrate(*SIMULATED, "--db", "s.db", "--json")
    assert cause in run.stderr
    assert json.loads(run.stdout)["config"]
    assert Path("s.db").read_bytes() == damaged


@pytest.mark.parametrize("skip", [False, True])
def test_files_that_vanish_in_mid_epoch_are_named(photos, skip):
    loader = Loader(photos, 4, size=16, shuffle=False, prefetch=1, skip_bad_files=skip)
    epoch = iter(loader)
    next(epoch)
    gone = Path(loader.dataset[38][0])
    gone.unlink()
    if skip:
        assert sum(len(labels) for _, labels in epoch) == 36
        assert list(loader.bad_files) == [str(gone)]
    else:
        with pytest.raises(ValueError, match=re.escape(f"{gone}: No such file")):
            list(epoch)


@pytest.mark.parametrize(
    ("edit", "cause"),
    [
        (lambda config: config["config"].update(workers="four"), "'workers'"),
        (lambda config: config["config"].update(num_workers=4), "no field 'num_workers'"),
        (lambda config: config["config"].update(prefetch=0), "prefetch"),
        (lambda config: config.update(format=2), "format"),
        (lambda config: config.clear() or config.update(name="my-app"), "format"),
        (lambda config: config["workload"]["loader"].update(data="/elsewhere"), "/elsewhere"),
        (lambda config: config["workload"]["loader"].update(device="cuda:99"), "cuda|CUDA"),
    ],
)
def test_a_hand_edited_or_foreign_config_names_its_fault(photos, edit, cause):
    loader = {"data": str(photos), "device": "cpu"}
    config = {"format": 1, "config": {"workers": 1}, "workload": {"loader": loader}}
    edit(config)
    Path("c.json").write_text(json.dumps(config))
    assert re.search(cause, feedrate("measure", "--config", "c.json", status=2).stderr)
    with pytest.raises(ValueError, match=cause):
        next(iter(Loader.from_config("c.json")))
