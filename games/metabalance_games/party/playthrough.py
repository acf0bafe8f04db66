"""`party` played one decision at a time."""

import numpy as np

from metabalance_games.party.records import ALLY_MASKS, BATTLE, NONE, SIGNALS, VALUES
from metabalance_games.party.roster import Roster, scales_of
from metabalance_games.party.spec import SPEC
from metabalance_games.party.stepping import advance, open_battles, report
from metabalance_solvers.decisions import Status, Steps
from metabalance_solvers.game import Battles, Ints


class PartyPlaythrough:
    def __init__(self, roster: Roster) -> None:
        self._roster = roster
        self._battles = np.zeros(0, BATTLE)
        self._free: list[int] = []
        # Each maps a battle's number to its index in `_battles`.
        self._unreported: dict[int, int] = {}
        self._waiting: dict[int, int] = {}

    def start(self, numbers: Ints, battles: Battles) -> None:
        lineups, scales = self._roster.lineups(battles), scales_of(battles)
        if len(self._free) < len(battles):
            held = len(self._battles)
            self._battles = np.concatenate([self._battles, np.zeros(held + len(battles), BATTLE)])
            self._free += range(held, len(self._battles))
        chosen = [self._free.pop() for _ in range(len(battles))]
        seeds, staged = battles.seeds.astype(np.int64), battles.stages is not None
        open_battles(
            self._battles, np.array(chosen, np.int64), self._roster.units, lineups, scales, seeds, staged
        )
        self._unreported.update(zip(numbers.tolist(), chosen, strict=True))

    def act(self, numbers: Ints, picks: Ints) -> None:
        if picks.shape != (len(numbers), len(SPEC.choices)):
            raise ValueError(f"picks must be [{len(numbers)}, {len(SPEC.choices)}], not {list(picks.shape)}")
        acting = {number: self._waiting[number] for number in numbers.tolist() if number in self._waiting}
        if len(acting) < len(numbers):
            raise ValueError("only a battle that is waiting for an action can be given one")
        chosen = np.array(list(acting.values()), np.int64)
        refused = advance(self._battles, chosen, picks.astype(np.int64, order="C"))
        if refused != NONE:
            raise ValueError(f"battle {numbers[refused]} does not allow the picks {picks[refused].tolist()}")
        for number in acting:
            self._unreported[number] = self._waiting.pop(number)

    def abandon(self, numbers: Ints) -> None:
        self._free += [self._waiting.pop(number) for number in numbers.tolist() if number in self._waiting]

    def receive(self) -> Steps:
        if not self._unreported:
            raise RuntimeError("no step is owed: start a battle or act in one first")
        reported, self._unreported = self._unreported, {}
        count, chosen = len(reported), np.array(list(reported.values()), np.int64)
        steps = Steps(
            battles=np.array(list(reported), np.int64),
            statuses=np.zeros(count, np.int64),
            sides=self._battles["deciding"][chosen],
            values=np.zeros((count, SPEC.value_slices[-1].stop), np.float32),
            row_counts=np.zeros((count, len(SPEC.tables)), np.int64),
            masks=np.zeros((count, SPEC.mask_slices[-1].stop), np.bool_),
            signals=np.zeros((count, len(SPEC.signals)), np.float32),
            payoffs=np.zeros((count, 2)),
        )
        report(
            self._battles,
            chosen,
            steps.statuses,
            steps.values.view(VALUES)[:, 0],
            steps.row_counts,
            steps.masks.view(ALLY_MASKS),
            steps.signals.view(SIGNALS)[:, 0],
            steps.payoffs,
        )
        for (number, index), deciding in zip(
            reported.items(), steps.statuses == Status.DECIDING, strict=True
        ):
            if deciding:
                self._waiting[number] = index
            else:
                self._free.append(index)
        return steps
