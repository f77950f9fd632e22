"""The window's thread neither reads episodes nor draws views, and never shows stale numbers."""

import threading
import traceback
from dataclasses import replace
from unittest.mock import Mock

import pytest
from PySide6.QtCore import QObject, Qt

from workbench.compute.jobs import Job, Unfinished
from workbench.gui.analyst import Analyst
from workbench.gui.drawing import Waiting
from workbench.gui.playback.branch import BranchDialog
from workbench.gui.turns import Turns
from workbench.plots.plot import Plot
from workbench.plots.view import View
from workbench.store import hdf5
from workbench.store.folder import RunFolder
from workbench.store.parts import EpisodesInParts

pytestmark = pytest.mark.slow

# Cached files are read without `hdf5`, so the ways to them are watched too.
WATCHED = [
    (hdf5, "_open_file"),
    (RunFolder, "checkpoint"),
    (RunFolder, "episodes_without_frames"),
    (EpisodesInParts, "frame"),
    (Job, "steps"),
    (View, "draw"),
    (Plot, "frame"),
]


@pytest.fixture
def threads(user, monkeypatch):
    """The stacks of all watched calls, by whether they were on the window's thread."""
    calls = {True: [], False: []}

    def watch(function):
        def watched(*arguments):
            is_ours = threading.current_thread() is threading.main_thread()
            calls[is_ours].append("".join(traceback.format_stack(limit=9)) if is_ours else "")
            return function(*arguments)

        return watched

    for owner, name in WATCHED:
        monkeypatch.setattr(owner, name, watch(getattr(owner, name)))
    monkeypatch.setattr(Job, "ready", property(watch(Job.ready.fget)))
    return calls


@pytest.mark.parametrize("run", ["capture-paper", "racing", "cartpole"])
def test_nothing_is_read_or_analysed_on_the_windows_thread(user, threads, run, monkeypatch):
    monkeypatch.setattr(Analyst, "_start_next", lambda self: None)  # no worker is needed
    window = user.window
    user.choose_run(run)
    user.press(Qt.Key.Key_Right)
    user.click(window.transport.pin)
    user.click_slider(window.transport.checkpoint_slider, 0)
    user.click_row("episodes", 1)
    user.click(window.panels["episodes"].copy)
    user.click(window.transport.branch)
    user.qtbot.mouseClick(user.dialog(BranchDialog).branch, Qt.MouseButton.LeftButton)
    user.click(window.transport.pair.unpin)
    for page in window.pages.offered:
        window.pages.open(page)
    assert threads[False]
    assert not threads[True], threads[True][0]


@pytest.fixture
def gate(user, monkeypatch):
    """While this event is clear, every view is slow: it waits for the event."""
    event, draw = threading.Event(), View.draw
    monkeypatch.setattr(View, "draw", lambda *arguments: event.wait(60) and draw(*arguments))
    monkeypatch.setattr("workbench.gui.turns.TURN_SECONDS", 0.01)
    monkeypatch.setattr("workbench.gui.veil.GRACE_MS", 0)
    yield event
    event.set()


def test_a_slow_view_hides_its_old_numbers_until_it_has_the_new(user, gate):
    field, before = user.window.panels["field"], user.canvas("field").plot
    user.click_slider(user.window.transport.checkpoint_slider, 0)
    user.wait(lambda: field.veil.isVisible() and field.veil.text() == "Drawing…")
    assert field.veil.geometry() == field.widget().rect()
    gate.set()
    user.wait(lambda: not user.workspace.turns.busy)
    assert not field.veil.isVisible()
    assert user.canvas("field").plot is not before


def test_another_run_hides_the_old_numbers_at_once(user, gate, monkeypatch):
    monkeypatch.setattr("workbench.gui.veil.GRACE_MS", 10**6)
    user.choose_run("capture-paper")
    drawn = [panel for panel in user.window.panels.values() if panel.has_content]
    assert {panel.veil.isVisible() for panel in drawn} == {True}


def test_a_view_of_an_earlier_selection_is_never_shown(user, gate, monkeypatch):
    panel, shown = user.window.panels["field"], []
    drawing = threading.Event()

    def draw(run, selection):
        drawing.set()
        gate.wait(60)
        return replace(original(run, selection), title=str(selection.episode))

    original = panel.view.function
    monkeypatch.setattr(View, "draw", lambda view, runs, now: draw(runs[0], now))
    monkeypatch.setattr(panel.canvas, "show_plot", lambda plot, *_: shown.append(plot.title))
    for other in set(user.window.panels.values()) - {panel}:
        other.hide()
    user.workspace.select_episode(1)
    user.wait(drawing.is_set)
    user.workspace.select_episode(2)
    gate.set()
    user.wait(lambda: not user.workspace.turns.busy)
    assert shown == ["2"]


def test_a_step_and_a_page_that_are_asked_for_early_are_kept(user, gate):
    user.workspace.select_checkpoint(0)
    user.wait(user.window.panels["field"].veil.isVisible)
    user.choose_run("racing")
    user.workspace.go_to_step(500)
    user.window.pages.turn_to(lambda page: page.title == "World model")
    gate.set()
    user.wait(lambda: not user.workspace.turns.busy)
    assert (user.workspace.step, user.window.pages.title) == (500, "World model")


def test_a_row_can_be_chosen_again_before_the_table_is_drawn(user, gate):
    first = user.workspace.selection.episode
    user.click_row("episodes", 3)
    user.click_row("episodes", first)
    assert user.workspace.selection.episode == first


@pytest.fixture
def analyst(qapp, monkeypatch):
    """An analyst whose jobs' replies come from their mocks, in a process that is never idle."""
    monkeypatch.setattr("workbench.gui.analyst._CPU_SHARE", 0)
    monkeypatch.setattr("workbench.gui.analyst._LONGEST_PAUSE_SECONDS", float("inf"))
    monkeypatch.setattr(Analyst, "start", lambda self, work, done, failed: done(work()))
    parent = QObject()
    analyst = Analyst(Turns(parent), parent)
    yield analyst
    analyst.close()


def test_a_busy_window_draws_only_an_analysis_first_progress_and_its_result(analyst, qtbot):
    replies = [*(Unfinished(done, 9, None) for done in range(1, 9)), "result"]
    job = Mock(warms_up=False, work_a_moment=Mock(side_effect=replies))
    drawn = []

    def redraw():
        progress = analyst.analyses.progress.get(job)
        drawn.append(progress.done if progress else job.keep.call_args.args[0])
        if progress:
            analyst.require(Waiting(job, None, progress), redraw)

    analyst.require(Waiting(job), redraw)
    qtbot.waitUntil(lambda: not analyst.busy)
    assert drawn == [1, "result"]


def test_the_next_seed_is_analysed_without_drawing_again(analyst, qtbot):
    first, *later = jobs = [Mock(warms_up=False) for _ in range(4)]
    waiting, kept = Waiting(first), []
    waiting.later, waiting.so_far = later, "the seeds that are ready"
    analyst.require(waiting, lambda: kept.append([job.keep.called for job in jobs]))
    qtbot.waitUntil(lambda: not analyst.busy)
    assert kept == [[True] * 4]


def test_a_result_is_kept_off_the_windows_thread(analyst, qtbot):
    job, threads = Mock(warms_up=False), []
    job.keep = lambda result: threads.append(threading.current_thread())
    analyst.require(Waiting(job), print)
    qtbot.waitUntil(lambda: not analyst.busy)
    assert threads[0] is not threading.main_thread()


def test_an_export_that_waits_its_turn_never_takes_another_run(user, gate):
    user.click_row("episodes", 1)
    user.click(user.window.panels["field"].to_tray)
    user.choose_run("capture-paper")
    gate.set()
    user.wait(lambda: not user.workspace.turns.busy)
    assert not user.window.tray.kept
