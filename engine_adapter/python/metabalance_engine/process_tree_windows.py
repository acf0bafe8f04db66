"""Ends an engine and its descendants on Windows, even if the host is killed.

Each engine runs in a job object whose processes Windows ends when the host's handle to it closes.
"""

import sys

assert sys.platform == "win32"

import subprocess  # noqa: E402

import psutil  # noqa: E402
import win32api  # noqa: E402
import win32con  # noqa: E402
import win32job  # noqa: E402

# It starts suspended, so that it is in the job before it can start anything, and out of Ctrl-C's reach.
CREATION_FLAGS = win32con.CREATE_SUSPENDED | subprocess.CREATE_NEW_PROCESS_GROUP


class ProcessTree:
    def __init__(self, leader: int) -> None:
        self._job = win32job.CreateJobObject(None, "")
        limits = win32job.QueryInformationJobObject(self._job, win32job.JobObjectExtendedLimitInformation)
        limits["BasicLimitInformation"]["LimitFlags"] = (
            win32job.JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE
            # Otherwise a crash may wait behind a dialog for someone to click on it.
            | win32job.JOB_OBJECT_LIMIT_DIE_ON_UNHANDLED_EXCEPTION
        )
        win32job.SetInformationJobObject(self._job, win32job.JobObjectExtendedLimitInformation, limits)
        process = win32api.OpenProcess(win32con.PROCESS_SET_QUOTA | win32con.PROCESS_TERMINATE, False, leader)
        win32job.AssignProcessToJobObject(self._job, process)
        process.Close()
        psutil.Process(leader).resume()

    def remember_descendants(self) -> None:
        """The job already holds them all."""

    def kill(self) -> None:
        self._job.Close()
