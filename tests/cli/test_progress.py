import os
import subprocess
from contextlib import suppress

import pytest

from tests.processes import METABALANCE, ladder_engine

pty = pytest.importorskip("pty")


def test_a_terminal_gets_a_progress_bar_and_standard_output_only_the_result():
    screen, terminal = pty.openpty()
    arguments = ["estimate", "--engine", ladder_engine(), "--battles", "300", "--json"]
    environment = os.environ | {"TERM": "xterm", "COLUMNS": "120"}
    with subprocess.Popen(
        [*METABALANCE, *arguments], stdout=subprocess.PIPE, stderr=terminal, env=environment
    ) as run:
        os.close(terminal)
        shown = b""
        # Linux ends a terminal's stream with an error.
        with suppress(OSError), os.fdopen(screen, "rb", buffering=0) as display:
            while chunk := display.read(4096):
                shown += chunk
        assert run.stdout.read().startswith(b"{")
    assert run.returncode == 0
    assert b"300 of 300 battles" in shown
