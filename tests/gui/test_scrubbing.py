import pytest
from PySide6.QtCore import Qt
from PySide6.QtGui import QPainter, QPicture

from tests.gui.user import LEFT
from workbench.gui.panels.docks import PlotPanel

pytestmark = pytest.mark.slow

Key = Qt.Key
REWARD = 4


def assert_everything_shows(user, step):
    saved = user.workspace.run.episodes(user.workspace.checkpoint)
    row = saved["episodes/first_row"][user.workspace.selection.episode] + step
    assert user.field_text().startswith(f"step {step}:")
    assert user.canvas("q-values").cursor_line.value() == step
    assert user.window.transport.step_slider.value() == step
    assert user.curve("q-values")[step] == saved["steps/q"][row, 0]


def test_it_opens_on_a_trained_agent_with_nothing_empty(user):
    assert user.workspace.run.name == "capture"
    assert set(user.runs()) == {
        "capture",
        "capture-paper",
        "cartpole",
        "delayed-cue",
        *(f"{cell}/seed-{seed}" for cell in ("elman", "gru", "lstm") for seed in range(3)),
        "filter-study",
        "paper-networks",
        "prediction-study",
        *(f"capture/seed-{seed}" for seed in range(10, 20)),
        *(f"capture-paper/seed-{seed}" for seed in range(10, 15)),
        "racing",
    }
    assert all(panel.isVisible() and panel.has_content for panel in user.window.panels.values())
    assert_everything_shows(user, 0)
    user.press(Key.Key_End)
    assert "caught" in user.field_text()


def test_keys_step_every_panel(user):
    last = user.workspace.steps - 1
    for key, step in [
        (Key.Key_Left, 0),
        (Key.Key_Right, 1),
        (Key.Key_Right, 2),
        (Key.Key_End, last),
        (Key.Key_Right, last),
        (Key.Key_Left, last - 1),
        (Key.Key_Home, 0),
    ]:
        user.press(key)
        assert_everything_shows(user, step)
    user.press(Key.Key_Down)
    assert user.workspace.selection.episode == 1


def test_buttons_and_the_slider_step_too(user):
    bar = user.window.transport
    last = user.workspace.steps - 1
    for action, step in ((bar.last, last), (bar.back, last - 1), (bar.first, 0), (bar.forward, 1)):
        user.click(action)
        assert_everything_shows(user, step)
    user.click_slider(bar.step_slider, 5 / last)
    assert_everything_shows(user, 5)


def test_play_stops_at_the_end_unless_it_loops(user, qtbot):
    bar = user.window.transport
    seen = []
    user.workspace.stepped.connect(lambda: seen.append(user.workspace.step))
    slow = bar.timer.interval()
    qtbot.keyClicks(bar.speed, "8")
    assert bar.timer.interval() == pytest.approx(slow / 8, abs=1)
    user.press(Key.Key_Space)
    user.wait(lambda: not bar.timer.isActive())
    assert seen == list(range(1, user.workspace.steps))

    user.click(bar.loop)
    user.click(bar.play)
    user.wait(lambda: seen.count(0) == 2)
    user.press(Key.Key_Space)
    assert not bar.timer.isActive()


def test_dragging_in_a_time_plot_scrubs_and_pauses(user):
    user.press(Key.Key_Space)
    user.drag_in_plot("q-values", 2, 5, 11.2)
    assert_everything_shows(user, 11)
    assert not user.window.transport.timer.isActive()


def test_the_checkpoint_slider_replays_the_same_episode(user):
    user.click_row("episodes", 6)
    launch = user.cells("episodes")[6][:4]
    results = user.cells("results")
    user.click_slider(user.window.transport.checkpoint_slider, 0)
    assert (user.workspace.checkpoint, user.workspace.selection.episode) == (0, 6)
    assert user.window.transport.checkpoint_label.text() == "untrained"
    assert user.cells("episodes")[6][:4] == launch
    assert user.cells("results") != results
    assert_everything_shows(user, 0)

    user.press(Key.Key_Right, Qt.KeyboardModifier.ShiftModifier)
    assert user.workspace.checkpoint == user.workspace.checkpoints[1]
    user.drag_in_plot("learning-curve", 0.1, user.workspace.checkpoints[-1] / 1e6)
    assert user.cells("results") == results


def test_the_agents_path_follows_the_objects_x(user):
    user.add_panel(user.workspace.run.study.view("agent-path").title)
    user.press(Key.Key_Right)
    object_x = user.workspace.run.episodes()["steps/object_x"]
    assert user.canvas("agent-path").cursor_line.value() == object_x[1]
    user.drag_in_plot("agent-path", 1, 4.642)
    assert_everything_shows(user, 14)


@pytest.mark.parametrize(("column", "kind"), [(2, float), (3, float), (REWARD, float), (5, str)])
def test_columns_sort_by_value_both_ways(user, column, kind):
    user.click_slider(user.window.transport.checkpoint_slider, 0.1)
    user.wait_for_analyses()
    model = user.window.panels["episodes"].table.model
    for descending in (False, True):
        user.sort_by("episodes", column)
        rows = range(0, model.rowCount(), 29)
        values = [kind(model.index(row, column).data()) for row in rows]
        assert values == sorted(values, reverse=descending)


def test_a_hidden_panel_catches_up_when_shown(user):
    user.menu("View", "Q values")
    assert not user.window.panels["q-values"].isVisible()
    user.click_row("episodes", 9)
    user.click(user.window.transport.forward)
    user.menu("View", "Q values")
    assert_everything_shows(user, 1)


def test_a_double_click_undoes_a_zoom(user, qtbot):
    canvas = user.canvas("q-values")
    canvas.graph.box.setXRange(3, 4)
    qtbot.mouseClick(canvas.graph.viewport(), LEFT)
    qtbot.mouseDClick(canvas.graph.viewport(), LEFT)
    assert canvas.graph.box.viewRange()[0] == pytest.approx(canvas.plot.x.limits)
    assert user.workspace.step == 0


def test_the_numbers_on_an_axis_are_its_true_positions_whatever_came_before(user):
    def assert_true_numbers():
        for panel in user.window.findChildren(PlotPanel):
            for side in ("left", "bottom"):
                axis = panel.canvas.graph.axes[side]
                picture = QPicture()
                with QPainter(picture) as painter:
                    texts = [text for _, _, text in axis.generateDrawSpecs(painter)[2]]
                low, high = axis.range
                assert texts
                assert all(low <= float(text) <= high for text in texts), (
                    panel.view.name,
                    texts,
                )

    assert_true_numbers()
    user.choose_run("capture-paper")
    assert_true_numbers()
    for panel in user.window.findChildren(PlotPanel):
        panel.canvas.graph.box.setRange(xRange=(0.1, 0.2), yRange=(0.1, 0.2))
    user.menu("View", "Dark theme")
    user.click_row("episodes", 1)
    assert_true_numbers()
