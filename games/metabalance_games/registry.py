"""The built-in games by name."""

from collections.abc import Callable, Mapping
from inspect import signature

from metabalance_games.creatures.simulator import Creatures
from metabalance_games.party.simulator import Party
from metabalance_solvers.game import InvalidSettingError, Simulator

GAMES: dict[str, Callable[..., Simulator]] = {"creatures": Creatures, "party": Party}


def open_game(name: str, options: Mapping[str, int]) -> Simulator:
    if name not in GAMES:
        raise InvalidSettingError("game", f"no built-in game is named {name!r}; there is {', '.join(GAMES)}")
    known = signature(GAMES[name]).parameters
    for option in options:
        if option not in known:
            raise InvalidSettingError(f"options.{option}", f"{name} takes only {', '.join(known)}")
    return GAMES[name](**options)
