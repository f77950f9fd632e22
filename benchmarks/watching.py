"""Running a command while watching its memory and its workers'."""

import os
import subprocess
import time

from tests.support import COMMAND


def timed_with_peak_memory(*arguments, until=lambda: False):
    """Seconds, and the largest sum of resident bytes. Shared libraries count in each process."""
    started = time.perf_counter()
    peak = 0
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    with subprocess.Popen(
        [*COMMAND, *map(str, arguments)], start_new_session=True, **quiet
    ) as process:
        while process.poll() is None and not until():
            listed = subprocess.check_output(["ps", "-A", "-o", "pgid=,rss="], text=True)
            rows = [map(int, line.split()) for line in listed.splitlines()]
            peak = max(peak, 1024 * sum(rss for group, rss in rows if group == process.pid))
            time.sleep(0.25)
        assert not process.returncode, f"{arguments} failed"
        if process.returncode is None:
            os.killpg(process.pid, 9)
    return time.perf_counter() - started, peak
