"""How far below the true best each search ends, on simulated nodes, at equal probe seconds."""

import argparse
import math
import os
import re
import shutil
import tempfile
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from statistics import mean, median
from typing import Any

from common import feedrate, print_head, print_row
from nodes import PARAMS, Node, Prober
from peers import PEERS

BUDGETS = (7.5, 15, 30, 60)


@dataclass
class Scores:
    regrets: dict[tuple[str, float], float] = field(default_factory=dict)
    # Of feedrate's interval at 30 s.
    covered: bool = False
    half_width: float = 0


def tune(command: str, budget: float, store: Path) -> Any:
    return feedrate(
        "tune",
        "--command",
        command,
        "--param",
        *PARAMS,
        "--budget",
        budget,
        "--db",
        store,
        "-o",
        os.devnull,
    )


def score(peers: list[str], node: Node) -> Scores:
    scores = Scores()
    with Prober(node) as judge, tempfile.TemporaryDirectory() as scratch:
        rates: dict[tuple[str, float], float] = {}
        sibling = Path(scratch, "sibling.db")
        tune(node.command(sibling=1), 30, sibling)
        for budget in BUDGETS:
            cold = tune(node.command(), budget, Path(scratch, f"cold{budget}.db"))
            rates["feedrate", budget] = truth = judge.truth(cold["config"])
            if budget == 30:
                low, high = cold["tuned"]["interval"]
                scores.covered, scores.half_width = (
                    low <= truth <= high,
                    (high - low) / (high + low),
                )
            warm = tune(
                node.command(), budget, shutil.copyfile(sibling, Path(scratch, f"warm{budget}.db"))
            )
            rates["feedrate, warm start", budget] = judge.truth(warm["config"])
        for name in peers:
            with Prober(node) as prober:
                for config in PEERS[name](prober, node.seed):
                    rate = judge.truth(config)
                    rates |= {
                        (name, budget): rate
                        for budget in BUDGETS
                        if prober.spent <= budget or (name, budget) not in rates
                    }
                    if prober.spent >= max(BUDGETS):
                        break
        best = max(judge.truth({}), *rates.values())
    scores.regrets = {key: 1 - rate / best for key, rate in rates.items()}
    return scores


def report(title: str, scores: list[Scores]) -> None:
    print(f"\n{title}: mean regret (95th percentile)\n")
    print_head("Search", *(f"{budget} s" for budget in BUDGETS))
    for name in dict.fromkeys(name for name, _ in scores[0].regrets):
        columns = [sorted(each.regrets[name, budget] for each in scores) for budget in BUDGETS]
        print_row(
            [
                name,
                *(
                    f"{mean(column):.1%} ({column[math.ceil(0.95 * len(column)) - 1]:.1%})"
                    for column in columns
                ),
            ]
        )
    ours = [each.regrets["feedrate", 30] for each in scores]
    print(f"\nAt 30 s, {mean(regret <= 0.1 for regret in ours):.0%} of answers are within 10%.")
    print(f"{ours.count(1)} run out of memory.")
    print(f"{mean(each.covered for each in scores):.0%} of intervals cover the truth.")
    print(f"Their median half-width is {median(each.half_width for each in scores):.1%}.")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--nodes", type=int, default=52, help="of each family")
    parser.add_argument(
        "--first-seed", type=int, default=10_000, help="develop on seeds below this"
    )
    parser.add_argument("--families", nargs="+", default=["event", "formula"])
    parser.add_argument("--peers", default=".", help="a pattern for their names")
    options = parser.parse_args()
    peers = [name for name in PEERS if re.search(options.peers, name)]
    os.environ["OMP_NUM_THREADS"] = "1"
    with ProcessPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        for family in options.families:
            nodes = [Node(family, options.first_seed + i) for i in range(options.nodes)]
            report(f"{len(nodes)} {family} nodes", list(pool.map(partial(score, peers), nodes)))


if __name__ == "__main__":
    main()
