"""The Findings page: its cards, where a click on one leads, and what it says when it has none."""

import pytest
from PySide6.QtCore import QPoint

from tests.gui.user import LEFT
from tests.gym.tasks import named
from workbench import Forget, open_run, record
from workbench.analysis.methods import questions_of
from workbench.analysis.report import lab_report
from workbench.gui.analyst import Analyst
from workbench.gui.figures.exporting import Exporter
from workbench.gui.runs.recording import TrustDialog

pytestmark = pytest.mark.slow

RUN = "delayed-cue/gru/seed-0"


def cards(user, view="findings"):
    return {card.question.text(): card for card in user.window.panels[view].cards}


def open_findings(user, title="Findings"):
    user.turn_to(title)
    user.wait_for_analyses()


def click(user, card):
    user.window.panels[user.window.pages.page.main].area.ensureWidgetVisible(card)
    user.qtbot.mouseClick(card, LEFT, pos=QPoint(20, 20))
    user.wait_for_analyses()


def test_each_card_says_what_probe_says(launch):
    user = launch(RUN)
    open_findings(user)
    values = lab_report(open_run(RUN), None, None).values
    expected = {
        "Does it use its memory?": values["memory"],
        "Does its state hold signed_strength?": values["probes"]["gain"]["signed_strength"],
        "Does it act on signed_strength?": values["steering"]["signed_strength"],
        "How many dimensions does its memory need?": values["dimension"],
        "Does its choice follow a swapped memory?": values["swap"],
        "Can known signals stand in for its memory?": values["rebuild"],
        "Does any single neuron matter?": values["clamps"],
        "How many neurons does it need?": values["pruning"],
    }
    shown = {
        text: (f"{card.answer.text()} {card.evidence.text()}".strip(), card.verdict.phrase)
        for text, card in cards(user).items()
        if text in expected
    }
    assert shown == {text: (own["finding"], own["verdict"]) for text, own in expected.items()}


def test_cards_wait_their_turn_and_show_no_verdict_until_they_have_one(launch, monkeypatch):
    monkeypatch.setattr(Analyst, "_start_next", lambda self: None)
    user = launch("delayed-cue/elman/seed-2")
    user.click_slider(user.window.transport.checkpoint_slider, 0.5)
    user.turn_to("Findings")
    first, *others = cards(user).values()
    assert first.placeholder.message.text() == "Testing the memory…"
    assert {card.placeholder.message.text() for card in others} == {"Waiting for its turn…"}
    assert {card.verdict.phrase for card in (first, *others)} == {""}


def test_the_memory_card_opens_an_episode_with_and_without_memory_where_they_part(launch):
    user = launch(RUN)
    open_findings(user)
    click(user, cards(user)["Does it use its memory?"])
    pair = user.workspace.pair
    assert user.window.pages.title == "Memory test"
    assert pair.b.selection.intervention == Forget()
    assert user.workspace.step == pair.parting
    assert pair.a.episode.episodes["reward"][0] > pair.b.episode.episodes["reward"][0]


def test_every_card_opens_its_methods_page_on_the_same_finding(launch):
    user = launch(RUN)
    for question in questions_of(open_run(RUN)):
        open_findings(user)
        card = cards(user)[question.text]
        answer = card.answer.text()
        click(user, card)
        assert user.window.pages.page.lead == question.view
        assert all(panel.has_content for panel in user.window.panels.values())
        if question.view != "swap":  # whose page goes on to single units
            assert answer in user.window.pages.finding.label.text()


def test_another_checkpoint_has_its_own_answers(launch):
    user = launch(RUN)
    open_findings(user)
    user.click_slider(user.window.transport.checkpoint_slider, 0)
    user.wait(lambda: cards(user)["Does it use its memory?"].verdict.phrase == "not shown")


def test_a_sweep_opens_the_findings_over_seeds_and_a_seed_its_own(launch, monkeypatch):
    monkeypatch.setattr(Analyst, "_start_next", lambda self: None)
    user = launch("delayed-cue")
    user.click_tab(user.window.pages.tabs, "Findings")
    assert user.window.pages.title == "All seeds"
    card = cards(user, "findings-seeds")["Do the arms differ in score?"]
    assert card.verdict.phrase == "cannot tell"
    assert "fewer than 5 seeds" in card.answer.text()
    user.choose_run("capture")
    assert user.window.pages.title == "Findings"
    assert "All seeds" not in [page.title for page in user.window.pages.offered]


def test_an_untrusted_recording_has_its_probes_and_offers_to_show_the_code(launch, tmp_path):
    record(named("Wired"), named("Cue"), out=tmp_path / "mine", episodes=30)
    user = launch(tmp_path / "mine")
    open_findings(user)
    assert all(text.startswith("Does its state hold") for text in cards(user))
    assert all(card.is_answered for card in cards(user).values())
    user.qtbot.mouseClick(user.window.panels["findings"].obstacle.button, LEFT)
    assert user.dialog(TrustDialog)


def test_the_clamps_of_an_untrusted_recording_offer_to_show_the_code(launch, tmp_path):
    record(named("Wired"), named("Cue"), out=tmp_path / "mine", episodes=5)
    user = launch(tmp_path / "mine")
    open_findings(user, "Clamps")
    assert user.window.panels["clamp-costs"].placeholder.button.text() == "Show the code…"


def test_a_report_is_written_from_the_page(launch, monkeypatch):
    asked = []
    monkeypatch.setattr(Analyst, "_start_next", lambda self: None)
    monkeypatch.setattr(Exporter, "write_report", lambda self, whole: asked.append(whole))
    user = launch(RUN)
    for title in ("Findings", "All seeds"):
        user.turn_to(title)
        user.qtbot.mouseClick(user.window.panels[user.window.pages.page.main].report, LEFT)
    assert asked == [False, True]


def test_the_table_of_numbers_opens_in_the_export_dialog(launch):
    user = launch(RUN)
    open_findings(user)
    user.qtbot.mouseClick(user.window.panels["findings"].numbers, LEFT)
    assert user.export_dialog().draft.recipe.panels[0].view == "summary"
