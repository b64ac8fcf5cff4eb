"""A real `feedrate serve`, and studies to give it."""

import contextlib
import http.client
import json
import subprocess
from urllib.parse import urlsplit

SIMULATED = ("tune", "--command", "simulated-node formula 3", "--budget", "6s", "--force")
SIMULATED += ("--workers", "0..8", "--batch-size", "32", "--prefetch", "1..2")


class Server:
    def __init__(self, *flags, db="team.db", **options):
        self._command, self._options = ["feedrate", "serve", "--db", db, *flags], options
        self.port = 0
        self.start()

    def start(self):
        """On the same port as before."""
        self.process = subprocess.Popen(
            [*self._command, "--port", str(self.port)],
            stdout=subprocess.PIPE,
            text=True,
            **self._options,
        )
        with self.process.stdout as output:
            self.url = output.readline().strip()
        self.port = urlsplit(self.url).port

    def kill(self):
        self.process.kill()
        self.process.wait()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.kill()

    def ask(self, path, body=None, **headers):
        """The status, and the JSON or the page. With a body, it posts."""
        headers = {name.replace("_", "-"): value for name, value in headers.items()}
        if body is not None:
            body = body if isinstance(body, str) else json.dumps(body)
            headers = {"Content-Type": "application/json"} | headers
        with contextlib.closing(http.client.HTTPConnection("127.0.0.1", self.port)) as connection:
            connection.request("GET" if body is None else "POST", path, body, headers)
            response = connection.getresponse()
            text = response.read().decode()
        return response.status, json.loads(text) if path.startswith("/api/") else text

    def add_copy(self, uid, host, speed=1.0, **changes):
        """Study 1 again, as if from another machine."""
        study = self.ask("/api/studies/1")[1] | {"uid": uid} | changes
        study["machine"] |= {"host": host, "fingerprint": f"{uid:f>12}"}
        study["result"]["tuned"]["samples_per_second"] *= speed
        study["result"]["tuned"]["interval"] = [
            speed * end for end in study["result"]["tuned"]["interval"]
        ]
        status, answer = self.ask("/api/studies", study)
        assert status == 200, answer
