"""The rules that a game's manifest must keep, and what identifies a build."""

import hashlib
import math
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import islice

from metabalance.v1.game_pb2 import Manifest, Parameter

MAX_ITEMS = 2_000
MAX_TEAM_SIZE = 64
MAX_PARAMETERS = 10_000
MAX_NAME_LENGTH = 200
MAX_MANIFEST_BYTES = 2_000_000
_DIFFERENCES_SHOWN = 5


class ManifestError(ValueError):
    """A manifest that breaks a rule."""


def validate(manifest: Manifest) -> None:
    """Raises ManifestError for the first rule that the manifest breaks."""
    if manifest.ByteSize() > MAX_MANIFEST_BYTES:
        raise ManifestError(f"it takes {manifest.ByteSize():,} bytes; the limit is {MAX_MANIFEST_BYTES:,}")
    _check_names("game", [manifest.game])
    _check_names("build", [manifest.build])
    if "@" in manifest.game:
        raise ManifestError(f"game: {manifest.game!r} holds '@', which separates a game from its build")
    if not 2 <= len(manifest.items) <= MAX_ITEMS:
        raise ManifestError(f"items: there must be from 2 to {MAX_ITEMS:,}, not {len(manifest.items):,}")
    _check_names("items", manifest.items)
    largest_team = min(len(manifest.items), MAX_TEAM_SIZE)
    if not 1 <= manifest.team_size <= largest_team:
        raise ManifestError(f"teamSize: must be from 1 to {largest_team}, not {manifest.team_size}")
    if len(manifest.parameters) > MAX_PARAMETERS:
        raise ManifestError(f"parameters: the limit is {MAX_PARAMETERS:,}, not {len(manifest.parameters):,}")
    _check_names("parameters", [parameter.name for parameter in manifest.parameters])
    items = set(manifest.items)
    for parameter in manifest.parameters:
        if problem := _parameter_problem(parameter, items):
            raise ManifestError(f"parameter {parameter.name!r}: {problem}")


def build_name(manifest: Manifest) -> str:
    return f"{manifest.game}@{manifest.build}"


def build_id(manifest: Manifest) -> str:
    """The name and a hash, since designers change numbers without renaming the build."""
    digest = hashlib.sha256(manifest.SerializeToString(deterministic=True)).hexdigest()
    return f"{build_name(manifest)}#{digest[:12]}"


def describe_difference(old: Manifest, new: Manifest) -> str:
    """The first few ways in which `new` differs from `old`."""
    differences = _differences(old, new)
    shown = list(islice(differences, _DIFFERENCES_SHOWN))
    if more := sum(1 for _ in differences):
        shown.append(f"and {more} more")
    return "; ".join(shown) or "items or parameters are in another order"


def _check_names(field: str, names: Sequence[str]) -> None:
    for name, count in Counter(names).items():
        if not name.strip():
            raise ManifestError(f"{field}: a name is empty")
        if len(name) > MAX_NAME_LENGTH:
            raise ManifestError(f"{field}: {name[:40]!r}... is longer than {MAX_NAME_LENGTH} characters")
        if any(character < " " or "\x7f" <= character <= "\x9f" for character in name):
            raise ManifestError(f"{field}: {name!r} holds a control character")
        if count > 1:
            raise ManifestError(f"{field}: {name!r} appears {count} times")


def _parameter_problem(parameter: Parameter, items: set[str]) -> str | None:
    value, low, high, step = parameter.value, parameter.min, parameter.max, parameter.step
    if not all(map(math.isfinite, (value, high - low, step))):
        return "value, min, max and step must be finite"
    if low > high:
        return f"min {low:.15g} is above max {high:.15g}"
    if not low <= value <= high:
        return f"value {value:.15g} is outside its range, {low:.15g} to {high:.15g}"
    if parameter.HasField("step") and step <= 0:
        return f"step must be above 0, or absent for a continuous value, not {step:.15g}"
    if unknown := [item for item in parameter.items if item not in items]:
        return f"{unknown[0]!r} is not one of the game's items"
    return None


def _differences(old: Manifest, new: Manifest) -> Iterator[str]:
    if old.build != new.build:
        yield f"build is {new.build!r}, not {old.build!r}"
    if old.team_size != new.team_size:
        yield f"teamSize is {new.team_size}, not {old.team_size}"
    before = {parameter.name: parameter for parameter in old.parameters}
    after = {parameter.name: parameter for parameter in new.parameters}
    for kind, had, has in (("item", set(old.items), set(new.items)), ("parameter", set(before), set(after))):
        yield from (f"{kind} {name!r} is new" for name in sorted(has - had))
        yield from (f"{kind} {name!r} is missing" for name in sorted(had - has))
    for name in sorted(before.keys() & after.keys()):
        for field in ("value", "min", "max", "step"):
            was, now = getattr(before[name], field), getattr(after[name], field)
            if was != now:
                yield f"{name!r} has {field} {now:.15g}, not {was:.15g}"
        if before[name].items != after[name].items:
            yield f"{name!r} affects {list(after[name].items)}, not {list(before[name].items)}"
