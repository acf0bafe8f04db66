"""sb3-contrib's RecurrentPPO on a stage, given every advantage that its interface allows.

Its environments step as one compiled batch, with no wrappers. It has no masks, so a forbidden pick
becomes the first allowed row. One LSTM serves both actor and critic, as in ours.
"""

import numpy as np
from gymnasium import spaces
from sb3_contrib import RecurrentPPO
from stable_baselines3.common.torch_layers import BaseFeaturesExtractor
from stable_baselines3.common.vec_env import VecEnv
from torch import Tensor, nn

from metabalance_solvers.agents.settings import TrainSettings
from metabalance_solvers.decisions import NO_PICK, DecisionSpec, Status
from metabalance_solvers.game import Battles, Playthrough


class StageEnvs(VecEnv):
    def __init__(self, playthrough: Playthrough, spec: DecisionSpec, stage: int, count: int) -> None:
        self._playthrough, self._spec, self._stage = playthrough, spec, stage
        self._weights = np.array([signal.weight for signal in spec.signals], np.float32)
        self._numbers, self._started = np.zeros(count, np.int64), 0
        self._values = np.zeros((count, spec.value_slices[-1].stop), np.float32)
        self._masks = np.zeros((count, spec.mask_slices[-1].stop), bool)
        actions = spaces.MultiDiscrete([rows for _, rows in spec.mask_shapes])
        super().__init__(count, spaces.Box(-1, 1, self._values.shape[1:]), actions)

    def reset(self) -> np.ndarray:
        self._restart(np.arange(self.num_envs))
        return self._values.copy()

    def step_async(self, actions: np.ndarray) -> None:
        picks, envs = actions.astype(np.int64), np.arange(self.num_envs)
        for index, choice in enumerate(self._spec.choices):
            options = self._masks[:, self._spec.mask_slices[index]].reshape(
                -1, *self._spec.mask_shapes[index]
            )
            leading = np.zeros_like(envs) if choice.after is None else picks[:, choice.after]
            allowed = options[envs, leading] & (leading != NO_PICK)[:, None]
            legal = np.where(allowed[envs, picks[:, index]], picks[:, index], allowed.argmax(1))
            picks[:, index] = np.where(allowed.any(1), legal, NO_PICK)
        self._playthrough.act(self._numbers, picks)

    def step_wait(self) -> tuple[np.ndarray, np.ndarray, np.ndarray, list[dict]]:
        steps = self._playthrough.receive()
        assert (steps.battles == self._numbers).all()
        self._values, self._masks = steps.values, steps.masks
        over = steps.statuses != Status.DECIDING
        if over.any():
            self._restart(np.flatnonzero(over))
        return self._values.copy(), steps.signals @ self._weights, over, [{} for _ in over]

    def _restart(self, envs: np.ndarray) -> None:
        self._numbers[envs] = numbers = self._started + 1 + np.arange(len(envs))
        self._started += len(envs)
        self._playthrough.start(numbers, Battles.on_stages(np.full(len(envs), self._stage), numbers))
        steps = self._playthrough.receive()
        self._values[envs], self._masks[envs] = steps.values, steps.masks

    def get_attr(self, *_: object) -> list[None]:
        return [None] * self.num_envs

    def _unused(self, *_: object) -> None:
        pass

    close = set_attr = env_method = env_is_wrapped = _unused


class _Encoder(BaseFeaturesExtractor):
    def __init__(self, observations: spaces.Box, width: int) -> None:
        super().__init__(observations, width)
        self.layer = nn.Linear(observations.shape[0], width)

    def forward(self, observations: Tensor) -> Tensor:
        return self.layer(observations).relu()


def recurrent_ppo(envs: StageEnvs, settings: TrainSettings, width: int) -> RecurrentPPO:
    return RecurrentPPO(
        "MlpLstmPolicy",
        envs,
        n_steps=settings.batch_decisions // envs.num_envs,
        batch_size=settings.minibatch_decisions,
        n_epochs=settings.epochs,
        ent_coef=settings.entropy_bonus,
        policy_kwargs={
            "features_extractor_class": _Encoder,
            "features_extractor_kwargs": {"width": width},
            "lstm_hidden_size": width,
            "shared_lstm": True,
            "enable_critic_lstm": False,
            "net_arch": {"pi": [width], "vf": [width]},
            "optimizer_kwargs": {"eps": 1e-5, "fused": True},
        },
        seed=0,
        device="cpu",
    )
