"""`feedrate serve` and `feedrate merge`."""

import base64
import json
import os
import signal
import socket
import sqlite3
import subprocess
import threading
from contextlib import closing
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import pytest
from running import QUICK, document, feedrate
from team import SIMULATED, Server

import feedrate as package

TOKEN = "a-token-of-some-length"


@pytest.fixture
def server():
    with Server() as running:
        yield running


def test_every_front_end_uses_a_server_as_it_does_a_file(server, photos, monkeypatch):
    monkeypatch.setenv("FEEDRATE_DB", server.url)
    tuned = document("tune", photos, *QUICK)
    assert "stored answer of study 1" in feedrate("tune", photos, *QUICK).stderr
    assert package.tune(photos, size=32, budget=2, quiet=True).study == 1
    for _ in range(10):
        server.add_copy(f"copy{len(document('history'))}", "other")

    assert document("best", photos) == tuned
    assert server.ask(f"/api/best?machine={tuned['machine']['fingerprint']}") == (200, tuned)
    for query in (
        ["history"],
        ["history", "--limit", 3],
        ["machines"],
        ["best", "--machine", "other"],
    ):
        assert document(*query) == document(*query, "--db", "team.db")
    feedrate("report", 1, "-o", "served.html")
    feedrate("report", 1, "-o", "direct.html", "--db", "team.db")
    assert Path("served.html").read_text() == Path("direct.html").read_text()
    assert document("doctor")["store"]["studies"] == 11
    assert "it is a database" in feedrate("report", "-o", "team.db", status=2).stderr
    feedrate("best", "--machine", "absent", status=3)
    assert not Path("xdg_data_home").exists()

    server.process.send_signal(signal.SIGTERM)
    assert server.process.wait(10) == 143


def test_a_study_outlasts_an_outage_and_merging_twice_changes_nothing(server):
    server.kill()
    run = feedrate(*SIMULATED, "--db", server.url, "--json")
    assert f"`feedrate merge --db {server.url}` sends it later" in run.stderr
    tuned = json.loads(run.stdout)
    assert document("best", "--db", server.url) == tuned
    assert "cannot use the server" in feedrate("merge", "--db", server.url, status=1).stderr

    server.start()
    assert document("merge", "--db", server.url) == {"changed": 1, "unchanged": 0, "refused": 0}
    before = Path("team.db").read_bytes()
    assert document("merge", "--db", server.url) == {"changed": 0, "unchanged": 1, "refused": 0}
    assert document("merge", "team.db", "--db", "team.db")["changed"] == 0
    assert Path("team.db").read_bytes() == before
    document("merge", server.url, "--db", "copy.db")
    assert document("best", "--db", "copy.db") == document("best", "--db", "team.db") == tuned
    assert "there is no store" in feedrate("merge", "absent.db", status=2).stderr


def test_32_writers_at_once_lose_no_study(server):
    stores = ["team.db", server.url] * 16
    tunes = [
        subprocess.Popen(
            ["feedrate", *SIMULATED, "--db", store, "--json", "-o", f"{number}.json"],
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
        )
        for number, store in enumerate(stores)
    ]
    outputs = [tune.communicate(timeout=240) for tune in tunes]
    assert not [said for _, said in outputs if b"cannot use" in said]
    trials = {each["study"]: each["trials"] for each in (json.loads(out) for out, _ in outputs)}
    with closing(sqlite3.connect("team.db")) as store:
        assert dict(store.execute("SELECT study, count(*) FROM trials GROUP BY study")) == trials
    assert [study["status"] for study in document("history", "--db", server.url)] == [
        "finished"
    ] * 32


def test_another_address_needs_a_token():
    assert "FEEDRATE_TOKEN" in feedrate("serve", "--host", "0.0.0.0", status=2).stderr
    short = os.environ | {"FEEDRATE_TOKEN": "short"}
    assert "16 or more" in feedrate("serve", "--host", "0.0.0.0", status=2, env=short).stderr
    assert "cannot read the token" in feedrate("serve", "--token-file", "absent", status=2).stderr
    refusal = feedrate("history", "--db", f"http://me:{TOKEN}@127.0.0.1:1", status=2).stderr
    assert "FEEDRATE_TOKEN" in refusal
    assert TOKEN not in refusal


@pytest.mark.parametrize(
    "url",
    ["http://127.0.0.1:84700", "http://127.0.0.1:0", "localhost:8470", "ftp://a", "http://a/b"],
)
def test_a_mistyped_server_is_refused_before_any_probe(url):
    assert "http://HOST:PORT" in feedrate(*SIMULATED, "--db", url, status=2).stderr
    assert not list(Path.cwd().iterdir())


def test_a_token_is_asked_of_everyone(monkeypatch):
    Path("token").write_text(f"\ufeff{TOKEN}\r\n")
    with Server("--token-file", "token") as server:
        basic = base64.b64encode(f"feedrate:{TOKEN}".encode()).decode()
        for given in ("", "Bearer ", f"Bearer {TOKEN[:-1]}", f"Bearer {TOKEN * 2}"):
            assert server.ask("/", Authorization=given)[0] == 401
        assert server.ask("/", Authorization=f"Basic {basic}", Host="team.example")[0] == 200
        assert server.ask("/api/machines", Authorization=f"Bearer {TOKEN}") == (200, [])
        assert "set FEEDRATE_TOKEN" in feedrate("history", "--db", server.url, status=1).stderr
        monkeypatch.setenv("FEEDRATE_TOKEN", TOKEN)
        feedrate(*SIMULATED, "--db", server.url)
        assert len(document("history", "--db", "team.db")) == 1
        assert TOKEN.encode() not in Path("team.db").read_bytes()
        assert "Address already in use" in feedrate("serve", "--port", server.port, status=1).stderr


def test_wrong_requests_are_refused_and_store_nothing(server):
    feedrate(*SIMULATED, "--db", server.url)
    good = server.ask("/api/studies/1")[1] | {"uid": "new"}
    before = Path("team.db").read_bytes()
    for body in (
        "{",
        "[" * 100_000,
        [],
        good | {"uid": "../x"},
        good | {"result": None},
        good | {"status": "done"},
        good | {"space": [{"name": "workers", "values": []}]},
        good | {"trials": [{"config": {}}]},
        good | {"notes": ["x" * 70_000]},
        good | {"started": "today"},
    ):
        assert server.ask("/api/studies", body)[0] == 400
    for headers, status in (
        ({"Content_Type": "text/plain"}, 415),
        ({"Content_Encoding": "gzip"}, 411),
        ({"Content_Length": str(1 << 30)}, 413),
        ({"Origin": "http://pages.example"}, 403),
        ({"Host": f"pages.example:{server.port}"}, 403),
        ({"Host": "127.0.0.1.pages.example"}, 403),
    ):
        assert server.ask("/api/studies", "{}", **headers)[0] == status
    for path, status in (
        ("best", 400),
        ("studies?limit=0", 400),
        ("studies?x=1", 400),
        ("studies/9", 404),
    ):
        assert server.ask(f"/api/{path}")[0] == status

    # A page's refused request holds another, of which the browser would have allowed every byte.
    body = json.dumps(good)
    head = "POST /api/studies HTTP/1.1\r\nHost: localhost\r\n"
    head += "Content-Type: {}\r\nContent-Length: {}\r\n\r\n"
    inner = head.format("application/json", len(body)) + body
    with socket.create_connection(("127.0.0.1", server.port)) as connection:
        connection.sendall(head.format("text/plain", len(inner)).encode())
        assert b" 415 " in connection.recv(4096)
        with pytest.raises(OSError, match=r"pipe|reset"):  # noqa: PT012
            for _ in range(10_000):
                connection.sendall(inner.encode())
    assert Path("team.db").read_bytes() == before
    assert server.ask("/api/studies", good) == (200, {"study": 2, "changed": True})


def test_what_a_server_returns_is_never_run(server):
    feedrate(*SIMULATED, "--db", server.url)
    study = server.ask("/api/studies/1")[1] | {"uid": "new", "trials": []}
    config = {"a$(touch run)": "'; touch run; '$(touch run)`touch run`\n", "python": "/bin/false"}
    study["space"] = [{"name": name, "values": [value]} for name, value in config.items()]
    study["result"] |= {"landscape": {}, "tuned": study["result"]["tuned"] | {"config": config}}
    assert server.ask("/api/studies", study)[0] == 200

    script = f'eval "$(feedrate best --format env --db {server.url})"; printf %s "$FEEDRATE_PYTHON"'
    shell = subprocess.run(
        ["bash", "-c", f'{script} "$FEEDRATE_A__TOUCH_RUN_"'], capture_output=True, check=True
    )
    assert shell.stdout.decode() == config["a$(touch run)"]
    assert not Path("run").exists()


def test_a_server_of_another_kind_is_named_and_loses_no_result():
    class Other(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(200)
            self.end_headers()
            self.wfile.write(b'[{"uid": 7}]')

    with HTTPServer(("127.0.0.1", 0), Other) as other:
        threading.Thread(target=other.serve_forever, daemon=True).start()
        url = f"http://127.0.0.1:{other.server_port}"
        assert "not a feedrate server's" in feedrate("history", "--db", url, status=1).stderr
        assert "sends it later" in feedrate(*SIMULATED, "--db", url).stderr
        other.shutdown()
