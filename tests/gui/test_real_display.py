"""Faults that kill the process are looked for in a process of their own, on an X server."""

import os
import shutil
import subprocess
import sys

import pytest
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QApplication

from tests.gui.user import LEFT
from tests.support import ROOT
from workbench.gui.runs.new_run import NewRunDialog

pytestmark = [
    pytest.mark.slow,
    pytest.mark.cold_workers,
    pytest.mark.skipif(not shutil.which("Xvfb"), reason="Xvfb is not installed"),
]


@pytest.fixture
def display():
    command = ["Xvfb", "-displayfd", "1", "-screen", "0", "1600x1000x24", "-nolisten", "tcp"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        yield f":{server.stdout.readline().strip()}"
        server.terminate()


def choose_preset(user, dialog, name):
    user.qtbot.mouseClick(dialog.preset, LEFT)
    user.wait(QApplication.activePopupWidget)
    user.qtbot.keyClick(dialog.preset.view(), Qt.Key.Key_Home)
    for _ in range(dialog.preset.findText(name)):
        user.qtbot.keyClick(dialog.preset.view(), Qt.Key.Key_Down)
    user.qtbot.keyClick(dialog.preset.view(), Qt.Key.Key_Return)
    user.qtbot.wait(200)


def scenario_added_arms(user):
    dialog = user.fill_new_run()
    user.qtbot.waitExposed(dialog)
    tabs = dialog.form.tabBar()
    user.qtbot.mouseClick(tabs, LEFT, pos=tabs.tabRect(tabs.count() - 1).center())
    for _ in range(2):
        user.qtbot.mouseClick(dialog.arms.add, LEFT)
    choose_preset(user, dialog, "capture-paper")
    assert dialog.form.fields["learner.method"].currentText() == "paper"
    assert dialog.arms.arms() == {"baseline": []}
    assert dialog.arms.isVisible()


def scenario_arms_from_the_filter(launch):
    user = launch("racing")
    user.turn_to("Filter")
    user.qtbot.mouseClick(user.control("filter-editor", "Train with this filter…"), LEFT)
    dialog = user.dialog(NewRunDialog)
    arms = dialog.arms.arms()
    choose_preset(user, dialog, "racing-smoke")
    assert dialog.form.fields["rnn.iterations"].text() == "200"
    assert dialog.arms.arms() == arms


@pytest.mark.parametrize("scenario", [scenario_added_arms, scenario_arms_from_the_filter])
def test_the_preset_can_change_while_the_arms_show(scenario, display):
    # The application is made first, as the tests' own set-up would choose the offscreen platform.
    program = (
        "import sys, pytest; from PySide6.QtWidgets import QApplication; "
        "application = QApplication(['tests', '-platform', 'xcb']); sys.exit(pytest.main())"
    )
    options = ["-o", "python_functions=scenario_*", "-p", "no:cacheprovider"]
    child = subprocess.run(
        [sys.executable, "-c", program, *options, f"{__file__}::{scenario.__name__}"],
        cwd=ROOT,
        env=os.environ | {"DISPLAY": display},
        capture_output=True,
        text=True,
    )
    assert child.returncode == 0, child.stdout + child.stderr
