"""A Python process that the `feedrate` program talks to. It answers a line of JSON with a line."""

import json
import os
import traceback
from collections.abc import Callable
from typing import Any

from feedrate._json import to_json


def answer_lines(answer: Callable[[dict[str, Any]], dict[str, Any]]) -> None:
    # Other code's input and output must not meet the conversation.
    questions, answers = os.fdopen(os.dup(0)), os.fdopen(os.dup(1), "w")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    os.register_at_fork(after_in_child=lambda: os.dup2(0, answers.fileno()))
    for line in questions:
        message = json.loads(line)
        try:
            reply = to_json(answer(message))
        except (Exception, SystemExit) as error:
            traceback.print_exc()
            reply = to_json(_failure(error, running=bool({"preview", "probe"} & message.keys())))
        print(reply, file=answers, flush=True)


def _failure(error: BaseException, running: bool) -> dict[str, str]:
    if not running:
        text = str(error) if type(error) is ValueError else f"{type(error).__name__}: {error}"
        return {"error": "bad_input", "message": text[:1000].encode(errors="replace").decode()}
    from feedrate._host import failure_of

    return failure_of(error)
