"""What /proc says of the processes under test."""

import os
import pathlib
import time


def wait_until(condition):
    deadline = time.monotonic() + 60
    while not (result := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.01)
    return result


def children_of(pid):
    return [int(child) for child in pathlib.Path(f"/proc/{pid}/task/{pid}/children").read_text().split()]


def state_of(pid):
    """The fields of /proc/PID/stat from the third on; None once the process has ended."""
    try:
        fields = pathlib.Path(f"/proc/{pid}/stat").read_text().rsplit(")", 1)[1].split()
    except (FileNotFoundError, ProcessLookupError):
        return None
    return None if fields[0] == "Z" else fields


def cpu_seconds(state):
    return (int(state[11]) + int(state[12])) / os.sysconf("SC_CLK_TCK")


def wait_until_busy(pid):
    """Until the process has computed for a further fifth of a second."""
    start = cpu_seconds(state_of(pid))
    wait_until(lambda: cpu_seconds(state_of(pid)) >= start + 0.2)


def comes_to_rest(pid):
    """Whether the process waits for something, or ends, before it has computed for a tenth of a second."""
    start = state = state_of(pid)
    while state and state[0] in "RD":
        if cpu_seconds(state) >= cpu_seconds(start) + 0.1:
            return False
        time.sleep(0.002)
        state = state_of(pid)
    return True
