"""`feedrate tune --command`."""

import ast
import os
import shlex
import subprocess
import sys
from pathlib import Path

from running import document, feedrate

NODE = (
    "--param",
    "workers=0..96",
    "batch_size=8..512",
    "prefetch=1..16",
    "--pin-memory",
    "false,true",
)


def script(body):
    """A command that answers with the rate that `body` computes from `p`."""
    Path("target.py").write_text(
        "import json, sys\n"
        "for line in sys.stdin:\n"
        "    asked = json.loads(line); p = asked['params']; print('saw', repr(p), sys.argv)\n"
        f"    rate = {body}\n"
        "    seconds = asked['seconds']\n"
        "    print(json.dumps({'samples': rate * seconds, 'seconds': seconds}), flush=True)\n"
    )
    return f"{shlex.quote(sys.executable)} target.py"


def test_reported_seconds_are_charged_and_a_similar_study_seeds_the_next():
    cold = document("tune", "--command", "simulated-node formula 3", *NODE, "--budget", "30s")
    assert 10 < cold["spent_seconds"] < 31
    assert (cold["gain"]["significant"], cold["bottleneck"], cold["waiting_fraction"]) == (
        True,
        None,
        None,
    )
    assert "warm_start" not in cold
    assert document("tune", "--command", "simulated-node formula 3 1", *NODE)["warm_start"] == 1
    assert "built-in loader" in feedrate("measure", "--config", "feedrate.json", status=2).stderr


def test_the_baseline_gives_the_hours_saved():
    command = script("100 * min(max(p['workers'], 1), 4)")
    tuned = document(
        "tune",
        "--command",
        command,
        "--workers",
        "2..8",
        "--baseline",
        "workers=1",
        "--job-epochs",
        10,
        "--epoch-samples",
        144000,
    )
    assert (tuned["config"], tuned["baseline"]["config"]) == ({"workers": 4}, {"workers": 1})
    assert round(tuned["job"]["hours_saved"], 6) == 3
    assert "saves 3.0 h" in feedrate("best").stdout


def test_an_edited_script_or_a_much_longer_budget_is_tuned_again():
    def tuned(knee, budget):
        command = script(f"100 * min(max(p['workers'], 1), {knee})")
        return document("tune", "--command", command, "--workers", "0..32", "--budget", budget)

    assert any("Raise --budget" in note for note in tuned(12, "1s")["notes"])
    assert tuned(12, "1m")["config"] == {"workers": 12}
    assert tuned(12, "1h")["study"] == 2
    assert tuned(5, "1m")["config"] == {"workers": 5}


def test_values_arrive_as_given_and_leave_as_text():
    odd = "a'b\"; $(touch owned) <b>"
    best = {"x": 0.5, "flag": True, "name": odd}
    command = script(f"100 + 50 * (p == {best!r})")
    feedrate(
        "tune", "--command", command, "--param", "x=0.5,2", "flag=true,false", f"name=plain,{odd}"
    )
    assert ast.literal_eval(feedrate("best", "--format", "python").stdout) == best
    shell = feedrate("best", "--format", "env").stdout + 'printf %s "$FEEDRATE_NAME"'
    assert subprocess.check_output(["sh", "-c", shell], text=True) == odd
    assert not Path("owned").exists()


def test_a_secret_reaches_only_the_private_log():
    command = f"KEY=hunter2 {script('100')} --token hunter2"
    run = feedrate(
        "tune",
        f"--command={command}",
        "--workers",
        "1,2",
        "--report",
        "r.html",
        "--db",
        "s.db",
        "--json",
    )
    for text in (
        run.stdout,
        run.stderr,
        *(Path(name).read_text("latin-1") for name in ("s.db", "r.html", "feedrate.json")),
    ):
        assert "hunter2" not in text
    [log] = Path(os.environ["XDG_STATE_HOME"]).rglob("*.log")
    assert str(log) in run.stderr
    assert "hunter2" in log.read_text()
    assert log.stat().st_mode & 0o777 == 0o600


def test_nothing_is_recommended_if_every_probe_fails():
    Path("feedrate.json").write_text("an earlier answer")
    run = feedrate("tune", "--command", script("1 / 0"), "--workers", "0..8", status=1)
    assert "ZeroDivisionError" in run.stderr
    assert "No recommendation" in run.stderr
    assert (run.stdout, Path("feedrate.json").read_text()) == ("", "an earlier answer")
    assert [study["status"] for study in document("history")] == ["failed"]
    feedrate("best", status=3)
