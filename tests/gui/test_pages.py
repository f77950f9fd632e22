"""Tabs by question, the list of pages at their side, and the pages that saved sessions name."""

import json

import pytest
from PySide6.QtCore import QPoint
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QWidget

from tests.gui.user import LEFT
from tests.support import ROOT
from workbench import studies
from workbench.gui.analyst import Analyst
from workbench.plots.tabs import MOST_TABS, pages_by_tab
from workbench.plots.view import Page

# By format, the panels that each page had in the last release that wrote that format.
FORMER_PAGES = json.loads((ROOT / "tests/fixtures/former-pages.json").read_text())
RUNS = {"capture": "capture", "racing": "racing", "gym": "delayed-cue/gru/seed-0"}


@pytest.mark.parametrize("study", studies.all_studies(), ids=lambda study: study.name)
def test_no_page_of_a_built_in_study_has_to_join_another_tab(study):
    tabs = pages_by_tab(study.pages)
    assert len(tabs) <= MOST_TABS
    assert all((page.tab or page.title) == tab for tab in tabs for page in tabs[tab])


def test_a_study_with_many_pages_of_its_own_has_nine_tabs_and_loses_no_page():
    pages = [Page(f"Own {number}", {}, {"view": 1}, {}) for number in range(12)]
    pages.append(Page("Probes", {}, {"probes": 1}, {}, tab="Memory"))
    tabs = pages_by_tab(pages)
    assert list(tabs)[:3] == ["Own 0", "Memory", "Own 1"]
    assert len(tabs) == MOST_TABS
    assert sum(map(len, tabs.values())) == len(pages)


def side(user):
    shown = (button for button in user.window.pages.side.buttons if button.isVisible())
    return {button.name.text(): button.verdict.phrase for button in shown}


@pytest.mark.slow
def test_a_tab_comes_back_to_the_page_that_was_last_seen(user, monkeypatch):
    monkeypatch.setattr(Analyst, "_start_next", lambda self: None)
    user.turn_to("Swaps")
    user.turn_to("Episode")
    assert side(user) == {}
    user.click_tab(user.window.pages.tabs, "Memory")
    assert user.window.pages.title == "Swaps"


@pytest.mark.slow
def test_the_side_gives_every_methods_verdict_once_the_page_is_at_rest(launch, monkeypatch):
    user = launch("delayed-cue/gru/seed-0")
    monkeypatch.setattr("workbench.gui.panels.page_list.VERDICTS_AFTER_MS", 10)
    user.turn_to("Memory test")
    user.wait(lambda: all(side(user).values()))
    assert list(side(user)) == [
        "Memory test",
        "Probes",
        "Steering",
        "Rebuild",
        "Dimensions",
        "Swaps",
    ]
    assert side(user)["Memory test"] == "shown"
    user.click_slider(user.window.transport.checkpoint_slider, 0)
    user.wait(lambda: side(user)["Memory test"] == "not shown")


@pytest.mark.slow
def test_the_menu_of_panels_is_grouped_by_tab(user):
    user.add_panel("Agent and object")
    assert "agent-path" in user.visible_panels()
    menu = user.window.pages.add.menu()
    assert {"Neurons", "Memory", "Compare"} <= {action.text() for action in menu.actions()}
    assert all(action.menu() for action in menu.actions())


@pytest.mark.slow
def test_a_long_finding_is_wholly_in_sight(user):
    user.turn_to("Swaps")
    user.wait_for_analyses()
    user.window.resize(700, 690)
    user.qtbot.wait(50)
    label = user.window.pages.finding.label
    assert label.heightForWidth(label.width()) > 2.5 * label.fontMetrics().lineSpacing()
    assert label.height() >= label.heightForWidth(label.width())


@pytest.mark.slow
@pytest.mark.parametrize("version", FORMER_PAGES)
def test_a_note_on_any_former_page_opens_the_panels_that_it_had(
    launch, tmp_path, version, monkeypatch
):
    monkeypatch.setattr(Analyst, "_start_next", lambda self: None)  # no worker is needed
    pages = FORMER_PAGES[version]
    notes = [
        {
            "run": {"path": f"bundled:{RUNS[key.split('/')[0]]}"},
            "page": key.split("/")[1],
            "text": key,
        }
        for key in pages
    ]
    layouts = dict.fromkeys(pages, "") if version != "3" else {}  # as every page that was seen has
    session = {"workbench": "session", "format": int(version), "notes": notes, "layouts": layouts}
    (path := tmp_path / "old.session.json").write_text(json.dumps(session))
    user = launch(path)
    user.window.navigator.go_to(user.window.notes.notes[0])
    lacking = {}
    for key, views in pages.items():
        assert user.window.pages.title == key.split("/")[1]
        run = user.workspace.run
        offered = {name for page in run.browser.pages_of() for name in page.views}
        is_alone = not user.workspace.experiment_runs[1:]
        wanted = {name for name in views if name in offered or run.study.name != "gym"}
        wanted -= {"generalisation-seeds"} if is_alone else set()
        lacking[key] = wanted - user.visible_panels()
        user.qtbot.wait(20)  # for the layout
        user.click(user.window.notes.later)
    assert lacking == {key: set() for key in pages}


@pytest.mark.slow
def test_a_former_page_is_listed_only_while_it_is_on_show(user, monkeypatch):
    monkeypatch.setattr(Analyst, "_start_next", lambda self: None)
    user.window.pages.turn_to(lambda page: page.title == "Summary")
    assert "Summary" in side(user)
    user.qtbot.mouseClick(user.window.pages.side.buttons[0], LEFT)
    assert "Summary" not in side(user)


@pytest.mark.slow
def test_a_table_of_one_row_leaves_its_room_to_the_plot_in_its_column(launch):
    user = launch("delayed-cue/gru/seed-0")
    user.turn_to("Prune")
    user.wait_for_analyses()
    user.qtbot.wait(30)
    effects, activity = (user.window.panels[name] for name in ("effects", "activity"))
    assert effects.height() < 0.6 * activity.height()


@pytest.mark.slow
def test_another_page_ends_the_drag_of_a_panel(user, monkeypatch):
    """Qt would later crash on the layout that it kept from the start of the drag."""
    monkeypatch.setattr(Analyst, "_start_next", lambda self: None)
    handle, field = user.window.windowHandle(), user.window.panels["field"]
    start = field.titleBarWidget().mapTo(user.window, QPoint(10, 8))
    QTest.mousePress(handle, LEFT, pos=start)
    QTest.mouseMove(handle, start + QPoint(60, 0))
    assert QWidget.mouseGrabber() is field
    user.window.pages.open(user.window.pages.offered[1])
    grabber = QWidget.mouseGrabber()
    QTest.mouseRelease(handle, LEFT, pos=start)
    assert grabber is None
