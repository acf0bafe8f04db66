"""Finds what `.ci/install-toolchains` installs."""

import os
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]


def require(found, name):
    """Skips the test when a toolchain is absent, except in CI, where that must not pass unseen."""
    if not found:
        stop = pytest.fail if os.environ.get("CI") == "true" else pytest.skip
        stop(f"{name} is not installed: see .ci/install-toolchains")
    return found
