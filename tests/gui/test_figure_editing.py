"""Editing a figure in the export dialog."""

import json

import pytest
from PySide6.QtCore import QPoint, Qt

from tests.export.checks import svg_texts
from tests.gui.user import LEFT
from workbench.cli import main
from workbench.export.edits import Annotation, Maths

pytestmark = pytest.mark.slow


def point_in(dialog, panel, across, up):
    box = dialog.page.axes_of(panel)
    return QPoint(round(box.left() + across * box.width()), round(box.bottom() - up * box.height()))


def drag_on_page(user, panel, start, end):
    dialog = user.export_dialog()
    user.qtbot.mousePress(dialog.page, LEFT, pos=point_in(dialog, panel, *start))
    user.qtbot.mouseRelease(dialog.page, LEFT, pos=point_in(dialog, panel, *end))


def save_as(user, path):
    user.qtbot.mouseClick(user.export_dialog().save, LEFT)
    user.answer_file_dialog(path)
    user.wait_for_file_jobs()


def test_four_panels_of_a_sweep_are_made_by_mouse_and_rebuilt_exactly(launch, experiment, tmp_path):
    user = launch(experiment)
    tray = user.window.tray
    for name in ("compare-curves", "compare-scores", "compare-differences"):
        user.qtbot.mouseClick(user.export_dialog(name).keep, LEFT)
    user.activate()
    user.turn_to("Episode")
    user.qtbot.mouseClick(user.export_dialog("q-values").keep, LEFT)
    user.menu("Figures", "Figure tray")
    for row in range(4):
        tray.list.scrollToItem(tray.list.item(row))
        at = tray.list.visualItemRect(tray.list.item(row)).center()
        user.qtbot.mouseClick(tray.list.viewport(), LEFT, Qt.KeyboardModifier.ControlModifier, at)
    user.qtbot.mouseClick(tray.combine, LEFT)
    dialog = user.export_dialog()
    user.choose(dialog.page_form.style_name, "nature-double")
    user.tick(dialog.page_form.switches["shared_legend"])

    drag_on_page(user, 0, (0.5, 0.5), (0.5, 0.5))
    user.choose_from(dialog.panel_form.labels["y_label"].insert, "Mean return")
    user.click_tab(dialog.forms.tabBar(), "Series")
    user.choose(dialog.series_form.rows["no gap"].colour, "Green")
    user.choose(dialog.series_form.rows["no gap"].line, "dotted")
    user.click_tab(dialog.forms.tabBar(), "Annotations")
    user.qtbot.mouseClick(dialog.annotation_form.tools["Span of x"], LEFT)
    drag_on_page(user, 0, (0.25, 0.5), (0.75, 0.5))
    low, high = user.export_dialog().draft.facts.x.limits
    assert dialog.status.text().startswith("183.0 ×")
    save_as(user, tmp_path / "four.png")

    recipe = json.loads((tmp_path / "four.recipe.json").read_text())
    first = recipe["panels"][0]
    assert first["y_label"] == {"maths": r"Mean reward $\bar{R}_t$"}
    span = [first["annotations"][0][name] for name in ("x", "to_x")]
    assert span == pytest.approx([0.75 * low + 0.25 * high, 0.25 * low + 0.75 * high], rel=0.03)
    assert (recipe["series"]["no gap"]["colour"], recipe["series"]["no gap"]["line"]) == (
        "green",
        "dotted",
    )
    assert (recipe["shared_legend"], recipe["notes"]) == (True, False)
    assert "\nd, Q values" in (tmp_path / "four.caption.txt").read_text("utf-8")
    assert tray.kept[-1].recipe.shared_legend
    assert main(["figure", "four.recipe.json", "--out", "again.png"]) == 0
    assert (tmp_path / "again.png").read_bytes() == (tmp_path / "four.png").read_bytes()


def test_bad_mathematics_gives_a_message_until_it_is_mended(user):
    dialog = user.export_dialog("q-values")
    user.click_tab(dialog.forms.tabBar(), "Panel")
    field = dialog.panel_form.labels["x_label"]
    user.type_into(field.line, r"$\nosuch$")
    assert user.export_dialog().save.isEnabled()
    user.qtbot.mouseClick(field.maths, LEFT)
    assert r"Unknown symbol: \nosuch" in user.export_dialog().status.text()
    assert not dialog.save.isEnabled()
    user.type_into(field.line, "$t$")
    assert user.export_dialog().shown.panels[0].x_label == Maths(maths="$t$")


def test_ticks_categories_and_a_logarithmic_axis_reach_the_file(launch, tmp_path):
    user = launch("racing")
    dialog = user.export_dialog("controls")
    user.click_tab(dialog.forms.tabBar(), "Panel")
    form = dialog.panel_form
    user.type_into(form.ticks["x"].line, "1, 10 = ten, or so, 100")
    user.type_into(form.words["gas, 0 to 1"].line, "throttle")
    user.tick(form.logs["x"])
    assert "leaves out the points at 0 or below" in user.export_dialog().status.text()
    save_as(user, tmp_path / "x.svg")
    assert {"1", "ten, or so", "100", "throttle"} <= set(svg_texts(tmp_path / "x.svg"))


def test_an_annotation_can_be_typed_placed_and_removed(user):
    dialog = user.export_dialog("q-values")
    user.click_tab(dialog.forms.tabBar(), "Annotations")
    form = dialog.annotation_form
    user.qtbot.mouseClick(form.tools["Horizontal line"], LEFT)
    user.type_into(form.text.line, "chance")
    user.type_into(form.places["y"], "half")
    assert "'half' is not a number" in user.export_dialog().status.text()
    user.type_into(form.places["y"], "0.25")
    assert user.export_dialog().shown.panels[0].annotations == (
        Annotation(kind="line", y=0.25, text="chance"),
    )
    drag_on_page(user, 0, (0.5, 0.5), (0.5, 0.5))
    assert user.export_dialog().shown.panels[0].annotations[0].y == pytest.approx(0.5, abs=0.02)
    user.qtbot.mouseClick(form.remove, LEFT)
    assert user.export_dialog().shown.panels[0].annotations == ()


def test_a_filmstrip_of_events_is_chosen_by_mouse(user, tmp_path):
    dialog = user.export_dialog("field")
    user.click_tab(dialog.forms.tabBar(), "Panel")
    for event in ("bounces", "caught"):
        user.choose_from(user.export_dialog().panel_form.add_step, event)
    save_as(user, tmp_path / "x.svg")
    assert {"step 8: bounces", "step 18: caught"} <= set(svg_texts(tmp_path / "x.svg"))


def test_the_video_tab_previews_the_screen_style_and_saves_a_video(user, tmp_path):
    dialog = user.export_dialog("field")
    user.click_tab(dialog.views, "Video")
    image = user.export_dialog().page.image
    assert image.width() / image.height() == pytest.approx(16 / 9, abs=0.01)
    save_as(user, tmp_path / "catch")
    assert (tmp_path / "catch.mp4").exists()


def test_a_saved_recipe_opens_in_the_dialog_and_says_what_changed(user, tmp_path):
    assert main(["figure", "q-values", "capture", "--out", "q.png"]) == 0
    recipe = json.loads((tmp_path / "q.recipe.json").read_text())
    recipe["panels"][0]["selection"]["episode"] = 1
    (tmp_path / "q.recipe.json").write_text(json.dumps(recipe))
    user.menu("Figures", "Open a figure's recipe…")
    user.answer_file_dialog(tmp_path / "q.recipe.json")
    user.wait_for_file_jobs()
    assert "the numbers differ in" in user.export_dialog().status.text()


def test_an_arm_has_one_colour_in_the_list_in_every_panel_and_on_paper(launch, experiment):
    user = launch(experiment)
    user.choose_run("no gap/seed-1")
    (menu,) = [
        entry
        for entry in user.window.browser.menu_entries()
        if getattr(entry, "title", "") == "Colour of its arm"
    ]
    next(command for command in menu.entries if command.text == "Pink").run()
    user.turn_to("Compare")
    user.wait_for_analyses()
    assert user.workspace.colours.of(user.workspace.run.manifest.identity) == "purple"
    for name in ("compare-curves", "compare-scores", "compare-differences"):
        assert dict(user.canvas(name).plot.owners)["no gap"] == "purple"
    assert user.export_dialog("compare-scores").draft.preview.looks["no gap"].colour == "purple"


def test_escape_asks_before_it_discards_edits(user):
    dialog = user.export_dialog("q-values")
    user.tick(dialog.page_form.notes)
    user.qtbot.keyClick(dialog, Qt.Key.Key_Escape)
    user.answer("Go on editing")
    assert not user.export_dialog().shown.notes
    user.qtbot.keyClick(dialog, Qt.Key.Key_Escape)
    user.answer("Discard")
    assert not dialog.isVisible()
