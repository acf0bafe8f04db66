"""Agents need packages that the base install lacks."""

from importlib.util import find_spec

from metabalance_solvers.game import InvalidSettingError

_PACKAGES = ("torch", "safetensors", "onnx", "onnxscript", "tensorboardX")


def require_training_extra() -> None:
    """Imports nothing, so it is cheap enough for every request."""
    missing = [name for name in _PACKAGES if find_spec(name) is None]
    if missing:
        raise InvalidSettingError(
            "agent", f'{", ".join(missing)} must be installed: pip install "metabalance[train]"'
        )
