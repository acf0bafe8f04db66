"""Ends an engine and its descendants on Linux and macOS, even if the host is killed.

Each engine leads a process group. Run as a script, this module is the reaper: it is told of each group
through a pipe, and ends those that remain when the pipe closes, which it does however the host ends.
"""

import os
import signal
import subprocess
import sys
import threading
from contextlib import suppress
from functools import cache

import psutil

# Engines start on several threads, and there must be just one reaper.
_reaper_lock = threading.Lock()


class ProcessTree:
    def __init__(self, leader: int) -> None:
        self._leader = leader
        self._descendants: list[psutil.Process] = []
        _tell_reaper(leader)

    def remember_descendants(self) -> None:
        """Those that left the group can be found only while their parents live."""
        self._descendants += _descendants(self._leader)

    def kill(self) -> None:
        _kill(self._leader, self._descendants)
        _tell_reaper(-self._leader)


def _descendants(leader: int) -> list[psutil.Process]:
    try:
        return psutil.Process(leader).children(recursive=True)
    except psutil.Error:
        return []


def _kill(leader: int, remembered: list[psutil.Process]) -> None:
    for process in remembered + _descendants(leader):
        with suppress(psutil.Error):
            process.kill()
    with suppress(ProcessLookupError, PermissionError):
        os.killpg(leader, signal.SIGKILL)


@cache
def _reaper_pipe() -> int:
    read_end, write_end = os.pipe()
    subprocess.run(
        [sys.executable, "-P", __file__],
        stdin=read_end,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        start_new_session=True,
        check=False,
    )
    os.close(read_end)
    return write_end


def _tell_reaper(group: int) -> None:
    """A group's id adds it, and minus its id takes it back."""
    with _reaper_lock, suppress(BrokenPipeError):
        os.write(_reaper_pipe(), b"%d\n" % group)


def _reap() -> None:
    groups: set[int] = set()
    for group in map(int, sys.stdin):
        if group > 0:
            groups.add(group)
        else:
            groups.discard(-group)
    for group in groups:
        _kill(group, [])


# The fork takes the reaper out of the host's family, so that it outlasts whatever ends that.
if __name__ == "__main__" and os.fork() == 0:
    _reap()
