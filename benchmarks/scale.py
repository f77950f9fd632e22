"""How the lab's cost grows with a network's units and with the size of an observation.

Name some of `probes`, `fixed-points`, `images` and `whole` to run only those. The last is all of
`workbench probe` on the image run, which takes the longest. Memory and open files are read from
Linux's /proc.
"""

import os
import shutil
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import psutil

from benchmarks.report import finish, report
from benchmarks.scratch import command_seconds, private_folder, released_code
from tests.support import COMMAND, ROOT

BASELINE = "8ba6ad6"


def recording(out, policy, env):
    """Return the command that records a policy of scale_agents.py, which is copied beside `out`."""
    agents = out.parent / "scale_agents.py"
    if not agents.exists():
        shutil.copy(Path(__file__).with_name(agents.name), agents)
    return "record", f"{agents}:{policy}", "--env", f"{agents}:{env}", "--out", out, "--rendered", 0


def wide_run(folder, units, code=ROOT):
    """100 episodes of 100 steps, of a GRU with 256, 1,024 or 2,048 units."""
    command_seconds(*recording(folder / f"wide-{units}", f"wide_{units}", "Evidence"), code=code)
    return folder / f"wide-{units}"


def image_run(folder):
    """100 episodes of 500 observations of 210×160×3, of a GRU with 32 units."""
    command_seconds(*recording(folder / "images", "watcher", "Screen"))
    return folder / "images"


def method_seconds(run, method, *options, code=ROOT):
    with tempfile.TemporaryDirectory() as kept:
        arguments = "probe", run, "--only", method, "--json", *options
        return command_seconds(*arguments, code=code, WORKBENCH_ANALYSES=kept)


def against_baseline(folder, method, units, most, *options):
    """Time a method on a wide run, and the baseline's on its own recording of 256 units."""
    old = folder / "release"
    if not old.exists():
        wide_run(released_code(folder, BASELINE), 256, old)
    times = [method_seconds(old / "wide-256", method, *options, code=old) for _ in range(3)]
    before, name = sorted(times)[1], " ".join([method, *options])
    report(f"{name}, 256 units, {BASELINE}", f"{before:.1f} s")
    for size in (256, units):
        run = folder / f"wide-{size}"
        now = method_seconds(run if run.exists() else wide_run(folder, size), method, *options)
        figure, target = f"{now:.1f} s, {now / before:.1f}×", f"{most}×" * (size == units)
        report(f"{name}, {size:,} units", figure, not target or now <= most * before, target)


def peaks(*arguments):
    """Run a command, and return a sentence on its time and memory, and two of its peaks in MB.

    Those are the memory of all its processes, and the size of its temporary files. The memory is
    their proportional set size, in which shared pages count once. Other programs that have loaded
    torch take a share of its pages, so close them first.
    """
    largest, total, files, started = 0, 0, 0, time.perf_counter()
    with tempfile.TemporaryDirectory() as temporary, tempfile.TemporaryDirectory() as kept:
        variables = {"PYTHONPATH": str(ROOT), "TMPDIR": temporary, "WORKBENCH_ANALYSES": kept}
        command = psutil.Popen(
            [*COMMAND, *map(str, arguments)], env=os.environ | variables, stdout=subprocess.DEVNULL
        )
        while command.poll() is None:
            with suppress(psutil.Error, OSError):  # a process or a file has just gone
                family = [command, *command.children(recursive=True)]
                sizes = [process.memory_full_info() for process in family]
                largest = max(largest, *(size.rss / 1e6 for size in sizes))
                total = max(total, sum(size.pss for size in sizes) / 1e6)
                opened = [fd for one in family for fd in Path(f"/proc/{one.pid}/fd").iterdir()]
                own = [fd for fd in opened if fd.readlink().is_relative_to(temporary)]
                files = max(files, sum(fd.stat().st_size for fd in own))
            time.sleep(0.05)
    assert command.returncode == 0
    seconds = time.perf_counter() - started
    words = f"{seconds:.0f} s, {total:.0f} MB in all processes, {largest:.0f} MB resident in one"
    return words, total, files / 1e6


def record_images(folder):
    words, _, files = peaks(*recording(folder / "images", "watcher", "Screen"))
    size = sum(path.stat().st_size for path in (folder / "images").rglob("*.h5")) / 1e6
    report("record 50,000 images", f"{words}; a run of {size:.0f} MB")
    report("its temporary files", f"{files:.0f} MB, {files / size:.2f}×", files <= 3 * size, "3×")


def probe_images(folder, *options):
    words, total, _ = peaks("probe", folder / "images", *options)
    report(" ".join(["probe images", *options, ""]), words, total <= 600, "600 MB")


if __name__ == "__main__":
    parts = sys.argv[1:] or ["probes", "fixed-points", "images", "whole"]
    with private_folder() as folder:
        if "probes" in parts:
            against_baseline(folder, "probes", 2048, 8)
            against_baseline(folder, "probes", 2048, 8, "--trust")
        if "fixed-points" in parts:
            against_baseline(folder, "fixed-points", 1024, 10, "--trust")
        if {"images", "whole"} & set(parts):
            record_images(folder)
        if "images" in parts:
            probe_images(folder)
            probe_images(folder, "--trust", "--only", "probes")
        if "whole" in parts:
            probe_images(folder, "--trust")
    finish()
