"""A line-protocol engine that misbehaves to order. It imports little, since tests restart it often.

Its one argument is a JSON object of orders. Those ending in `_when` are Python expressions over `seed`,
`items` (both teams'), `losers`, `overrides`, `played` (by this process) and `chance()`.
"""

import json
import os
import random
import sys
import time

ITEMS = ["knight", "archer", "mage", "rogue", "cleric", "giant", "bard", "monk"]


def manifest(**changes):
    parameters = [
        {"name": f"{item}.hp", "value": 90 + 3 * index, "min": 50, "max": 200, "step": 1, "items": [item]}
        for index, item in enumerate(ITEMS)
    ]
    parameters.append({"name": "luck", "value": 1.1, "min": 0.5, "max": 2, "step": 0.05})
    return {"game": "duel", "build": "1", "items": ITEMS, "teamSize": 2, "parameters": parameters} | changes


OWN_VALUES = {parameter["name"]: parameter["value"] for parameter in manifest()["parameters"]}


def play(teams, overrides, roll):
    """The first side's payoff, and the margin."""
    values = OWN_VALUES | overrides
    first, second = (sum(values[f"{item}.hp"] for item in team) for team in teams)
    margin = first - second + 400 * values["luck"] * (roll - 0.5)
    return (1 if margin > 0 else -1), margin


def roll_of(seed):
    return (seed * 2654435761 % 2**32) / 2**32


def say(message):
    print(json.dumps(message), flush=True)


def answer(battle, played, orders):
    teams = [team["items"] for team in battle["teams"]]
    overrides = battle.get("parameters", {})
    payoff, margin = play(
        teams, overrides, random.random() if orders.get("unseeded") else roll_of(battle["seed"])
    )
    facts = {
        "seed": battle["seed"],
        "items": teams[0] + teams[1],
        "losers": teams[payoff > 0],
        "overrides": overrides,
        "played": played,
        "chance": random.random,
    }

    def ordered(name):
        return name in orders and eval(orders[name], facts)

    if "seconds" in orders and not os.access(orders.get("hurry_file", ""), os.F_OK):
        time.sleep(orders["seconds"])
    if ordered("crash_when"):
        print(f"assertion failed in battle {battle['seed']}", file=sys.stderr, flush=True)
        os._exit(7)
    if ordered("freeze_when"):
        while True:
            print("still thinking", flush=True)
            time.sleep(0.05)
    if ordered("truncate_when"):
        print(f'{{"results": {{"battles": [{{"id": {battle["id"]}, "payoffs": [0, 0]}}', end="", flush=True)
        os._exit(7)
    payoffs = "victory" if ordered("garble_when") else [payoff, -payoff]
    return {"id": battle["id"], "payoffs": payoffs, "turns": battle["seed"] % 9, "margin": margin}


def main(orders):
    if "needs_file" in orders and not os.access(orders["needs_file"], os.R_OK):
        sys.exit("the licence file is missing")
    changes = (
        {"build": str(os.getpid())} if orders.get("new_build_each_start") else orders.get("manifest", {})
    )
    say({"manifest": manifest(**changes)})
    if orders.get("quit_at_once"):
        sys.exit("the save file is corrupt")
    played = 0
    for line in sys.stdin:
        if "transcript" in orders:
            with open(orders["transcript"], "a") as transcript:  # noqa: PTH123
                transcript.write(line)
        results = []
        for battle in json.loads(line)["play"]["battles"]:
            results.append(answer(battle, played, orders))
            played += 1
            if not orders.get("at_end"):
                say({"results": {"battles": [results.pop()] * orders.get("repeats", 1)}})
        if results:
            say({"results": {"battles": results[::-1]}})


if __name__ == "__main__":
    main(json.loads(sys.argv[1]))
