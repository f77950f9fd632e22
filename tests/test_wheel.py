import json
import os
import shutil
import subprocess
import sys

import pytest
from numba.core.caching import UserProvidedCacheLocator

from tests.support import ROOT, TINY, set_options
from workbench.compute import jit

pytestmark = pytest.mark.slow

OPEN_THE_WINDOW = """
from PySide6.QtWidgets import QApplication
from workbench.gui.window import MainWindow
from workbench.export.session import examples
application = QApplication()
window = MainWindow()
window.show()
while application.processEvents() or window.workspace.turns.busy:
    pass
assert all(panel.has_content for panel in window.panels.values())
print(window.workspace.run.path)
for path in examples():
    window.open_path(path)
    while application.processEvents() or window.workspace.analyst.busy:
        pass
    assert all(panel.has_content for panel in window.panels.values())
    print(window.workspace.run.path, window.pages.title)
window.close()
"""


def copy_compiled_kernels(site, cache):
    """numba files machine code by its source's path, so the wheel would compile it all again."""
    subfolder = UserProvidedCacheLocator.get_suitable_cache_subpath
    for kernels in ROOT.glob("workbench/*/kernels"):
        folder, file = jit._cache_folder(kernels), kernels.relative_to(ROOT) / "__init__.py"
        if (compiled := folder / subfolder(ROOT / file)).exists():
            copy = cache / "workbench/kernels" / folder.name / subfolder(site / file)
            shutil.copytree(compiled, copy, ignore=shutil.ignore_patterns("*.tmp*"))


def test_the_wheel_opens_its_runs_and_trains_outside_the_checkout(tmp_path):
    site = tmp_path / "site"
    environment = os.environ | {"PYTHONPATH": str(site), "XDG_CONFIG_HOME": str(tmp_path)}
    environment["XDG_CACHE_HOME"] = str(tmp_path / "cache")
    copy_compiled_kernels(site, tmp_path / "cache")

    def python(*arguments):
        done = subprocess.run(
            [sys.executable, *arguments], env=environment, capture_output=True, text=True
        )
        assert done.returncode == 0, done.stderr
        return done.stdout

    python("-m", "build", "--wheel", "--no-isolation", "--outdir", tmp_path, ROOT)
    (wheel,) = tmp_path.glob("*.whl")
    assert wheel.stat().st_size < 50e6
    python("-m", "pip", "install", "--no-deps", "--no-index", "--target", site, wheel)

    shown = ["capture", "capture Episode", "capture Probes", *["racing Driving"] * 2]
    shown += ["cartpole Episode", "delayed-cue/gru/seed-0 Episode"]
    assert python("-c", OPEN_THE_WINDOW).splitlines() == [
        str(site / "workbench/models" / name) for name in shown
    ]
    info = json.loads(python(site / "bin/workbench", "info", "capture-paper", "--json"))
    assert info["path"] == str(site / "workbench/models/capture-paper")
    assert "Finished" in python(
        site / "bin/workbench", "train", "capture", "--out", "run", *set_options(TINY)
    )
