"""`creatures` behind the Simulator seam."""

from concurrent.futures import Future

import numpy as np

from metabalance_games.creatures import content
from metabalance_solvers.game import MAX_SEED, Battles, Game, InvalidSettingError, Outcomes, already_played

MAX_ROSTER_SIZE = 1_000
MAX_TEAM_SIZE = 6


class Creatures:
    def __init__(self, roster_size: int = 10, team_size: int = 2, roster_seed: int = 0) -> None:
        for option, value, low, high in (
            ("roster_size", roster_size, 2, MAX_ROSTER_SIZE),
            ("team_size", team_size, 1, min(roster_size - 1, MAX_TEAM_SIZE)),
            ("roster_seed", roster_seed, 0, MAX_SEED),
        ):
            if not low <= value <= high:
                raise InvalidSettingError(f"options.{option}", f"must be from {low} to {high}, not {value}")
        self._moves = content.shared_moves()
        self._roster = content.draw_roster(self._moves, roster_size, roster_seed)
        same_type = self._moves.types[self._roster.moves] == self._roster.types[:, None]
        against = content.type_chart()[self._moves.types[self._roster.moves]][:, :, self._roster.types]
        self._multipliers = np.ascontiguousarray(against * np.where(same_type, 1.5, 1.0)[:, :, None])
        self.game = Game(
            name="creatures",
            build=f"roster-{roster_seed}",
            items=self._roster.names,
            team_size=team_size,
            parameters=content.parameters_of(self._moves, self._roster),
        )

    def submit(self, battles: Battles) -> Future[Outcomes]:
        # Imported here so that reading the game's description does not load numba.
        from metabalance_games.creatures.battle import play_battles

        values = self._moves.stats if battles.values is None else battles.values
        payoffs, turns, margins = play_battles(
            np.sort(battles.teams, axis=2).astype(np.int64, order="C"),
            battles.seeds.astype(np.uint64),
            np.require(values, np.float64, ["C", "W"]).reshape(-1, *self._moves.stats.shape),
            self._roster.health,
            self._roster.moves,
            self._moves.effects,
            self._multipliers,
        )
        return already_played(Outcomes(np.column_stack([payoffs, 0.0 - payoffs]), turns, margins))
