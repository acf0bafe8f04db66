"""The rules that a game's manifest must keep, and what identifies a build."""

import hashlib
import math
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import islice

from metabalance.steps import StepLayout
from metabalance.v1.game_pb2 import Decisions, Manifest, Parameter

MAX_ITEMS = 2_000
MAX_TEAM_SIZE = 64
MAX_PARAMETERS = 10_000
MAX_STAGES = 10_000
MAX_PILOTS = 100
MAX_CONCURRENT_BATTLES = 4_096
MAX_TABLES = 64
MAX_ROWS = 4_096
MAX_CHOICES = 64
MAX_SIGNALS = 256
MAX_OBSERVED_VALUES = 100_000
MAX_MASK_FLAGS = 100_000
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
    if manifest.items or manifest.team_size or not manifest.stages:
        _check_teams(manifest)
    _check_names("stages", manifest.stages, MAX_STAGES)
    _check_names("pilots", manifest.pilots, MAX_PILOTS)
    _check_names("parameters", [parameter.name for parameter in manifest.parameters], MAX_PARAMETERS)
    items = set(manifest.items)
    for parameter in manifest.parameters:
        if problem := _parameter_problem(parameter, items):
            raise ManifestError(f"parameter {parameter.name!r}: {problem}")
    if manifest.HasField("decisions"):
        _check_decisions(manifest.decisions)


def build_name(manifest: Manifest) -> str:
    return f"{manifest.game}@{manifest.build}"


def build_id(manifest: Manifest) -> str:
    """The name and a hash, since designers change numbers without renaming the build."""
    digest = hashlib.sha256(manifest.SerializeToString(deterministic=True)).hexdigest()
    return f"{build_name(manifest)}#{digest[:12]}"


def build_key(manifest: Manifest, owner: str) -> str:
    """What a job asks the gateway for. Engines with an owner are kept apart from others of their build."""
    return f"{build_id(manifest)}/{owner}" if owner else build_id(manifest)


def describe_difference(old: Manifest, new: Manifest) -> str:
    """The first few ways in which `new` differs from `old`."""
    differences = _differences(old, new)
    shown = list(islice(differences, _DIFFERENCES_SHOWN))
    if more := sum(1 for _ in differences):
        shown.append(f"and {more} more")
    return "; ".join(shown) or "items, stages, pilots or parameters are in another order"


def _check_teams(manifest: Manifest) -> None:
    if not 2 <= len(manifest.items) <= MAX_ITEMS:
        raise ManifestError(
            f"items: there must be from 2 to {MAX_ITEMS:,}, not {len(manifest.items):,}; "
            "only a game with stages and no teamSize may have none"
        )
    _check_names("items", manifest.items)
    _check_count("teamSize", manifest.team_size, min(len(manifest.items), MAX_TEAM_SIZE))


def _check_decisions(decisions: Decisions) -> None:
    _check_count("decisions.concurrentBattles", decisions.concurrent_battles, MAX_CONCURRENT_BATTLES)
    _check_features("decisions.globals", decisions.globals)
    _check_names("decisions.tables", [table.name for table in decisions.tables], MAX_TABLES)
    for table in decisions.tables:
        _check_count(f"table {table.name!r}: maxRows", table.max_rows, MAX_ROWS)
        if not table.features:
            raise ManifestError(f"table {table.name!r}: it needs a feature, or its rows cannot be told apart")
        _check_features(f"table {table.name!r}: features", table.features)
    _check_choices(decisions)
    _check_names("decisions.signals", [signal.name for signal in decisions.signals], MAX_SIGNALS)
    for signal in decisions.signals:
        if not math.isfinite(signal.weight):
            raise ManifestError(f"signal {signal.name!r}: weight must be finite")
    layout = StepLayout(decisions)
    _check_limit("decisions: the values of the globals and all tables", layout.values, MAX_OBSERVED_VALUES)
    _check_limit("decisions: the rows that all choices together may allow", layout.flags, MAX_MASK_FLAGS)


def _check_choices(decisions: Decisions) -> None:
    names = [choice.name for choice in decisions.choices]
    if not names:
        raise ManifestError("decisions.choices: there must be at least one")
    _check_names("decisions.choices", names, MAX_CHOICES)
    for position, choice in enumerate(decisions.choices):
        if all(table.name != choice.table for table in decisions.tables):
            raise ManifestError(f"choice {choice.name!r}: {choice.table!r} is not one of the tables")
        if choice.after and choice.after not in names[:position]:
            raise ManifestError(f"choice {choice.name!r}: after {choice.after!r} is not an earlier choice")


def _check_features(field: str, features: Sequence[Decisions.Feature]) -> None:
    _check_names(field, [feature.name for feature in features])
    for feature in features:
        if not (math.isfinite(feature.min) and math.isfinite(feature.max)):
            raise ManifestError(f"{field}: {feature.name!r}: min and max must be finite, or absent")
        if feature.HasField("min") and feature.HasField("max") and feature.min > feature.max:
            raise ManifestError(
                f"{field}: {feature.name!r}: min {feature.min:.15g} is above max {feature.max:.15g}"
            )


def _check_count(field: str, count: int, most: int) -> None:
    if not 1 <= count <= most:
        raise ManifestError(f"{field}: must be from 1 to {most:,}, not {count:,}")


def _check_limit(field: str, count: int, most: float) -> None:
    if count > most:
        raise ManifestError(f"{field}: the limit is {most:,}, not {count:,}")


def _check_names(field: str, names: Sequence[str], most: float = math.inf) -> None:
    _check_limit(field, len(names), most)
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
    for kind, had, has in (
        ("item", set(old.items), set(new.items)),
        ("stage", set(old.stages), set(new.stages)),
        ("pilot", set(old.pilots), set(new.pilots)),
        ("parameter", set(before), set(after)),
    ):
        yield from (f"{kind} {name!r} is new" for name in sorted(has - had))
        yield from (f"{kind} {name!r} is missing" for name in sorted(had - has))
    for part in Decisions.DESCRIPTOR.fields:
        if getattr(old.decisions, part.name) != getattr(new.decisions, part.name):
            yield f"decisions.{part.json_name} has changed"
    for name in sorted(before.keys() & after.keys()):
        for field in ("value", "min", "max", "step"):
            was, now = getattr(before[name], field), getattr(after[name], field)
            if was != now:
                yield f"{name!r} has {field} {now:.15g}, not {was:.15g}"
        if before[name].items != after[name].items:
            yield f"{name!r} affects {list(after[name].items)}, not {list(before[name].items)}"
