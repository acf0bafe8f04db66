"""Balances the Showdown example through a real server, then audits it: `python -m benchmarks.showdown`.

The audit talks to the engine itself, so it shares nothing with the host or the gateway.
"""

import json
import subprocess
import sys
import tempfile
from concurrent.futures import Future
from pathlib import Path

import numpy as np

from benchmarks.audit import audit
from metabalance_solvers.game import Battles, Game, Outcomes, Parameter, already_played
from tests.processes import METABALANCE, Processes

ENGINE = "node examples/showdown/engine.js"
AUDIT_BATTLES = 90_000


class DirectEngine:
    def __init__(self, process: subprocess.Popen[str]) -> None:
        self._process = process
        manifest = json.loads(process.stdout.readline())["manifest"]
        parameters = [Parameter(p["name"], p["value"], p["min"], p["max"]) for p in manifest["parameters"]]
        self.game = Game("showdown", "", tuple(manifest["items"]), manifest["teamSize"], tuple(parameters))

    def submit(self, battles: Battles) -> Future[Outcomes]:
        overrides = {p.name: value for p, value in zip(self.game.parameters, battles.values[0], strict=True)}
        payoffs = []
        for seed, teams in zip(battles.seeds.tolist(), battles.teams, strict=True):
            sides = [{"items": [self.game.items[item] for item in team]} for team in teams]
            battle = {"id": 1, "seed": seed, "teams": sides, "parameters": overrides}
            print(json.dumps({"play": {"battles": [battle]}}), file=self._process.stdin, flush=True)
            payoffs.append(json.loads(self._process.stdout.readline())["results"]["battles"][0]["payoffs"])
        unreported = np.full(len(battles), np.nan)
        return already_played(Outcomes(np.reshape(payoffs, (-1, 2)), unreported, unreported))


def optimize(seed: str) -> dict:
    with tempfile.TemporaryDirectory() as folder, Processes(Path(folder)) as processes:
        server = ["--server", processes.serve().address]
        processes.start("host", *server, "--engine", ENGINE, "--copies", 2)
        command = [*METABALANCE, "optimize", *server, "--build", "showdown", "--seed", seed, "--json"]
        return json.loads(subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout)


def main(seed: str = "1") -> None:
    result = optimize(seed)
    changes = {change["name"]: change["newValue"] for change in result["changes"]}
    print(f"{len(changes)} changes in {result['battles']} battles")
    with subprocess.Popen(
        ENGINE.split(), stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
    ) as process:
        engine = DirectEngine(process)
        proposed = np.array([changes.get(p.name, p.value) for p in engine.game.parameters])
        for label, values in (("before", engine.game.values), ("after", proposed)):
            reported, truth = result[label], audit(engine, values, AUDIT_BATTLES)
            print(
                f"{label}: reported {'{value:.3f} ({low:.3f} to {high:.3f})'.format(**reported)}, "
                f"audited {truth.score:.3f}, rarest item at {truth.rarest_share:.2f} of an even share",
                flush=True,
            )


if __name__ == "__main__":
    main(*sys.argv[1:])
