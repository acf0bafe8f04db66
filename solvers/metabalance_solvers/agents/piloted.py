"""An agent as the pilot of any solver."""

from concurrent.futures import Future

import numpy as np

from metabalance_solvers.agents.agent import Agent
from metabalance_solvers.agents.network import Network, one_thread
from metabalance_solvers.agents.policy import Policy
from metabalance_solvers.agents.rollout import Episode, Rollout, part_of
from metabalance_solvers.agents.settings import DEFAULT_MAX_DECISIONS, decisions_of
from metabalance_solvers.game import Battles, DecisionSimulator, Outcomes

_OPEN_BATTLES = 512


class Piloted:
    """A Simulator whose battles the agent plays: the party on a stage, or both teams."""

    def __init__(
        self, simulator: DecisionSimulator, agent: Agent, max_decisions: int = DEFAULT_MAX_DECISIONS
    ) -> None:
        self.game = simulator.game
        agent.check(self.game)
        self._simulator = simulator
        self._policy = Policy(Network.of(agent, decisions_of(self.game)))
        self._max_decisions = max_decisions

    def submit(self, battles: Battles) -> Future[Outcomes]:
        """Plays the batch before it returns."""
        payoffs = np.array([episode.payoffs for episode in self.play(battles)]).reshape(-1, 2)
        unreported = np.full(len(battles), np.nan)
        outcomes: Future[Outcomes] = Future()
        outcomes.set_result(Outcomes(payoffs, turns=unreported, margins=unreported))
        return outcomes

    def play(self, battles: Battles) -> list[Episode]:
        episodes: list[Episode] = []
        with one_thread(), self._simulator.playthrough() as playthrough:
            rollout = Rollout(playthrough, self._policy, self._max_decisions, explore=False)
            while len(episodes) < len(battles):
                unstarted = slice(len(episodes) + rollout.open_battles, len(episodes) + _OPEN_BATTLES)
                if more := part_of(battles, unstarted):
                    rollout.start(more)
                episodes += rollout.advance()
        return sorted(episodes, key=lambda episode: episode.serial)
