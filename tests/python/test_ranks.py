"""Several ranks tuning together: under torchrun, with Slurm's variables, and with --ranks."""

import json
import os
import random
import shlex
import signal
import subprocess
import sys
import textwrap
from pathlib import Path

import pytest
from running import (
    QUICK,
    alive,
    can_unshare,
    descendants,
    document,
    feedrate,
    kill_one,
    stored_trials,
    wait_for,
)
from servers import free_port

LOOPBACK_UP = """
import fcntl, os, socket, struct, sys
fcntl.ioctl(socket.socket(), 0x8914, struct.pack("16sH22x", b"lo", 0x41))
os.execvp(sys.argv[1], sys.argv[1:])
"""
TRAIN = """
    model = DistributedDataParallel(torch.nn.Linear(3, 3))
    optimizer = torch.optim.SGD(model.parameters(), 0.1, momentum=0.9)
    steps = 0

    def step(batch):
        global steps
        steps += 1
        optimizer.zero_grad()
        torch.nn.functional.cross_entropy(model(batch[0].mean((2, 3))), batch[1]).backward()
        optimizer.step()

    def train(loader, **facts):
        epochs = [[], []]
        for seen in epochs:
            for batch in loader:
                step(batch)
                seen += batch[2].tolist()
        facts |= {"epochs": epochs, "weights": model.module.weight.tolist()}
        Path(f"rank{rank}.json").write_text(json.dumps(facts))
        dist.destroy_process_group()
"""


def write_job(body):
    head = """
    import json, time, torch, torch.distributed as dist, feedrate
    from pathlib import Path
    from torch.nn.parallel import DistributedDataParallel
    dist.init_process_group("gloo")
    rank = dist.get_rank()
    """
    Path("job.py").write_text("".join(map(textwrap.dedent, (head, TRAIN, body))))


def launch(script, status=0):
    """A TCPStore listens on every interface, so it gets a network of its own where it can."""
    private = ["unshare", "-rn", sys.executable, "-c", LOOPBACK_UP] if can_unshare() else []
    run = subprocess.run(
        [*private, "bash", "-c", script],
        env=os.environ | {"GLOO_SOCKET_IFNAME": "lo", "OMP_NUM_THREADS": "1"},
        capture_output=True,
        text=True,
        timeout=240,
        check=False,
    )
    assert run.returncode == status, run.stderr
    return run


def torchrun(ranks, port=None):
    meeting = f"--master-addr 127.0.0.1 --master-port {port or free_port()} --local-addr 127.0.0.1"
    return f"torchrun --nproc-per-node {ranks} {meeting}"


def trained(ranks, samples=40):
    """What each rank wrote, once each sample is known to have been seen once an epoch."""
    results = [json.loads(Path(f"rank{rank}.json").read_text()) for rank in range(ranks)]
    for epoch in range(2):
        assert sorted(n for each in results for n in each["epochs"][epoch]) == list(range(samples))
    assert all(each["weights"] == results[0]["weights"] for each in results)
    return results


def tune_then_train(photos):
    write_job("train(feedrate.Loader.from_config(f'config{rank}.json', with_ids=True))")
    tune = shlex.join(["feedrate", "tune", str(photos), *QUICK, "--batch-size", "3"])
    job = f"{tune} -o config$RANK.json --report report.html && {sys.executable} job.py"
    return f"--no-python bash -c {shlex.quote(job)}"


def one_config(ranks):
    (text,) = {Path(f"config{rank}.json").read_text() for rank in range(ranks)}
    config = json.loads(text)
    assert [study["study"] for study in document("history")] == [config["study"]]
    assert config["ranks"]["count"] == len(config["by_rank"]) == ranks
    return config


def test_two_ranks_tune_under_torchrun_and_then_train(photos):
    run = launch(f"{torchrun(2)} {tune_then_train(photos)}")
    one_config(2)
    trained(2)
    assert run.stdout.count("Settings") == 1
    assert "Each rank" in Path("report.html").read_text()


def test_two_agents_tune_as_two_nodes_and_then_train(photos):
    port, job = free_port(), tune_then_train(photos)
    agents = [f"{torchrun(2, port)} --nnodes 2 --node-rank {node} {job}" for node in range(2)]
    if can_unshare():
        name = f"{sys.executable} -c 'import socket, sys; socket.sethostname(sys.argv[1])'"
        agents = [
            f"unshare -u bash -c {shlex.quote(f'{name} node{node} && {agent}')}"
            for node, agent in enumerate(agents)
        ]
    launch(f"{agents[1]} & {agents[0]} && wait $!")
    config = one_config(4)
    trained(4)
    if can_unshare():
        assert [rank["host"] for rank in config["by_rank"]] == ["node0"] * 2 + ["node1"] * 2
        assert config["ranks"]["nodes"] == 2


def test_four_ranks_tune_with_a_ddp_step_and_then_train(photos):
    write_job(f"""
    class Uneven(torch.utils.data.Dataset):
        def __len__(self):
            return 60 + 9 * rank

        def __getitem__(self, index):
            time.sleep(0.002 * (rank == 2))
            return torch.ones(3, 2, 2), 1

    before = model.module.weight.tolist()
    common = dict(batch_size=3, step=step, restore=(model, optimizer), prefetch=2, budget=2)
    ours = feedrate.tune({str(photos)!r}, size=16, with_ids=True, workers=[1, 2], **common)
    theirs, again = (feedrate.tune(Uneven(), workers=[0, 1], key="k", **common) for _ in range(2))
    feedrate.measure(theirs.loader(), seconds=0.2, step=step, restore=(model, optimizer))
    assert model.module.weight.tolist() == before
    train(ours.loader(), steps=steps, documents=[each.document for each in (ours, theirs, again)])
    """)
    launch(f"{torchrun(4)} job.py")
    first, *others = trained(4)
    assert first["steps"] > 20
    assert all((o["steps"], o["documents"]) == (first["steps"], first["documents"]) for o in others)
    assert [each["study"] for each in first["documents"]] == [1, 2, 2]
    assert len(document("history")) == 2


def test_one_ranks_error_or_lack_of_memory_hangs_no_other(
    monkeypatch,
):
    monkeypatch.setenv("FEEDRATE_RANK_TIMEOUT", "5")
    write_job("""
    def tune(short_ranks):
        def hungry(batch):
            if len(batch[1]) > 2 and rank in short_ranks:
                raise torch.OutOfMemoryError("out of memory")
            step(batch)

        data = [(torch.ones(3, 2, 2), 1)] * 400
        ranges = dict(batch_size=[2, 4], workers=0, prefetch=1, budget=2, force=True)
        return feedrate.tune(data, step=hungry, restore=(model, optimizer), db="s.db", **ranges)

    for wrong in ({"budget": "1s" if rank else 1}, {"batch_size": 1 + rank}):
        try:
            feedrate.tune([0] * 9, workers=0, **wrong)
        except (TypeError, ValueError, RuntimeError) as error:
            print(error, flush=True)
    print(f"chose {tune({0, 1}).config['batch_size']}", flush=True)
    tune({1})
    """)
    run = launch(f"{torchrun(2)} job.py", status=1)
    for said in ("budget is a number", "rank 1 differs in its batch size", "chose 2"):
        assert run.stdout.count(said) == 2
    assert "out_of_device_memory" in {t["outcome"].get("error") for t in stored_trials("s.db")}
    assert "the step ran out of memory on this rank alone" in run.stderr


def command(answer, pause=0.0):
    """A target that logs when it runs, and answers with what `answer` makes of `w` and `rank`."""
    Path("target.py").write_text(
        textwrap.dedent(f"""
        import json, os, sys, time
        rank = int(os.environ.get("RANK") or os.environ.get("SLURM_PROCID", 0))
        for line in sys.stdin:
            w = json.loads(line)["params"]["workers"]
            print(w, file=open(f"asked{{rank}}", "a"))
            # No rank answers until all have been asked.
            while len({{os.path.getsize(f) for f in os.listdir() if f.startswith("asked")}}) > 1:
                time.sleep(0.001)
            time.sleep({pause})
            rate = {answer}
            answer = {{"samples": rate, "seconds": 1}} if rate else {{"error": "out_of_memory"}}
            print(json.dumps(answer), flush=True)
        """)
    )
    return ("tune", "--command", f"{sys.executable} target.py", "--workers", "1..8")


def test_the_slowest_rank_is_scored_and_any_ranks_memory_counts():
    tune = command("[100 * w, 300 - 10 * abs(w - 4), 1000 * (w < 7)][rank]")
    for rank in range(3):
        Path(f"asked{rank}").touch()
    tuned = document(*tune, "--ranks", 3, "--baseline", "workers=8", "--db", "s.db")
    assert (tuned["config"]["workers"], round(tuned["tuned"]["samples_per_second"])) == (4, 300)
    assert [rank["samples_per_second"] for rank in tuned["by_rank"]] == [400, 300, 1000]
    assert tuned["baseline"]["failure"] == "rank 2: out_of_memory"
    assert len({Path(f"asked{rank}").read_text() for rank in range(3)}) == 1

    again = feedrate(*tune, "--ranks", 3, "--baseline", "workers=8", "--db", "s.db")
    assert "stored answer of study 1" in again.stderr
    for rank in (1, 2):
        Path(f"asked{rank}").unlink()
    assert document(*tune, "--baseline", "workers=8", "--db", "s.db")["config"]["workers"] == 8
    assert document("best", "--ranks", 3, "--db", "s.db")["study"] == 1


def test_a_scripts_dataset_is_tuned_on_every_rank():
    Path("data.py").write_text(
        textwrap.dedent("""
        import os, time

        class Slow:
            def __len__(self):
                return 1000

            def __getitem__(self, index):
                time.sleep(0.01 if os.environ["RANK"] == "1" else 0.001)
                return index
        """)
    )
    ranges = ("--workers", "0,1", "--prefetch", 2, "--batch-size", 2, "--budget", 2)
    tuned = document("tune", "data.py:Slow", *ranges, "--ranks", 2)
    assert tuned["tuned"]["samples_per_second"] <= 100
    assert tuned["by_rank"][0]["samples_per_second"] > tuned["by_rank"][1]["samples_per_second"]


def test_slurms_variables_work_too():
    slurm = "SLURM_STEP_NUM_TASKS=2 SLURM_STEP_NODELIST='127.0.0.[1-2]'"
    tune = f"{slurm} SLURM_JOB_ID={os.getpid()} {shlex.join(['feedrate', *command('w + rank')])}"
    launch(
        f"SLURM_PROCID=1 {tune} -o config1.json & SLURM_PROCID=0 {tune} -o config0.json && wait $!"
    )
    assert one_config(2)["config"]["workers"] == 8


def test_a_restarted_probe_is_a_trial_and_a_dead_rank_an_error(photos, monkeypatch):
    monkeypatch.setenv("FEEDRATE_RANK_TIMEOUT", "10")
    tune = ["feedrate", "tune", photos, "--size", "32", "--ranks", "2", "--db", "s.db"]
    with subprocess.Popen(tune, stderr=subprocess.PIPE, text=True) as leader:
        wait_for(lambda: stored_trials("s.db"))
        (other,) = (pid for pid, name in descendants(leader.pid).items() if name == "feedrate")

        def outcomes():
            return [trial["outcome"].get("message", "") for trial in stored_trials("s.db")]

        # A probe that is killed between two trials is restarted without a word.
        while not any(message.startswith("rank 1: it was killed") for message in outcomes()):
            count = len(outcomes())
            kill_one(descendants(other), "feedrate-probe", random.Random(0))
            wait_for(lambda count=count: len(outcomes()) > count)
        wait_for(lambda: outcomes()[-1] == "")
        family = descendants(leader.pid)
        os.kill(other, signal.SIGKILL)
        assert "rank 1 has given no sign of life" in leader.communicate(timeout=60)[1]
        assert leader.returncode == 1
    wait_for(lambda: not any(map(alive, family)))
    assert [study["status"] for study in document("history", "--db", "s.db")] == ["interrupted"]


@pytest.mark.parametrize("sent", [signal.SIGTERM, signal.SIGKILL])
def test_the_other_ranks_end_with_rank_0(sent):
    tune = ["feedrate", *command("w", pause=0.2), "--ranks", "3", "--db", "s.db"]
    with subprocess.Popen(tune, stderr=subprocess.DEVNULL) as leader:
        wait_for(lambda: stored_trials("s.db"))
        family = descendants(leader.pid)
        leader.send_signal(sent)
        assert leader.wait(30) == (143 if sent == signal.SIGTERM else -9)
    wait_for(lambda: not any(map(alive, family)))


def test_a_rank_that_never_comes_is_named(monkeypatch):
    monkeypatch.setenv("FEEDRATE_RANK_TIMEOUT", "3")
    group = f"RANK=0 WORLD_SIZE=2 MASTER_ADDR=127.0.0.1 MASTER_PORT={free_port()}"
    tune = shlex.join(["feedrate", *command("w")])
    assert "rank 1 did not begin to tune" in launch(f"{group} {tune}", status=1).stderr
    launch(f"{group} {tune} --ranks 1")
