"""A draft of the methods says what a run's own settings and results say."""

from types import SimpleNamespace

import pytest

from tests.support import config_of
from workbench import open_runs
from workbench.analysis.methods import all_methods
from workbench.analysis.procedures import _PROCEDURES
from workbench.export.reports.methods import merged, methods_of
from workbench.export.reports.subject import Subject
from workbench.studies import load_preset
from workbench.studies.registry import study_named


def draft(preset, status="finished", **changes):
    config = config_of(preset, **changes)
    run = SimpleNamespace(config=config, status=status, checkpoints=list)
    paragraphs = study_named(load_preset(preset).study.name).wording(run).methods_draft()
    return " ".join(" ".join(sentences) for sentences in paragraphs.values())


@pytest.mark.parametrize(
    ("preset", "changes", "said", "not_said"),
    [
        ("gym", {"cell": "elman"}, "linearly from 0.006", "Tallec"),
        ("gym", {"cell": "lstm", "hidden": 17}, "an LSTM of 17 units", "GRU"),
        ("gym", {"first_memory": 1}, "gain of 1.", "Tallec"),
        ("gym", {"optimiser": "adam"}, "The optimiser was Adam.", "Muon"),
        ("gym", {"reward_weight": 0}, "one-step advantages", "predict each action's reward"),
        ("gym", {"steps": 3000}, "lasted 4,096 steps", "3,000"),
        ("gym", {"sample": "true"}, "actions were sampled", "most likely"),
        ("gym", {"hide": "1,3"}, "entries “1, 3”", "time limit"),
        ("capture", {"rotate_every": 0}, "the optimiser was Adam", "SOAP"),
        ("capture", {"gap": 0}, "with its targets;", "gap to the best"),
        ("capture-paper", {}, "saw only its own y", "Q(λ)"),
        ("racing", {"vae_data": "cut"}, "each cut from the first frame", "no frames dropped"),
        ("racing", {"memory": "none"}, "afresh at every decision", "a sample of z"),
        ("racing-paper", {}, "learnt from 1,000 of them", "grass"),
    ],
)
def test_the_training_is_described_by_its_settings(preset, changes, said, not_said):
    text = draft(preset, **changes)
    assert said in text
    assert not_said not in text


@pytest.mark.parametrize("preset", ["gym", "capture", "racing"])
def test_an_unfinished_run_is_not_said_to_have_lasted(preset):
    assert "lasted" not in draft(preset, "stopped")


def test_each_later_arm_says_how_it_differs():
    methods = methods_of(Subject(open_runs("delayed-cue"), are_several=True, only=()))
    assert "an Elman layer" in methods["Network"]
    assert "“network.cell = gru”" in methods["The arm “gru”"]
    assert "into a GRU of 8 units" in methods["The arm “gru”"]
    assert "3 seeds (0 to 2) of each of “elman”, “gru” and “lstm”" in methods["Seeds"]
    assert "“gru” and “lstm” were not tested" in methods["Scores"]


def test_every_method_that_answers_questions_has_its_procedure():
    assert {method.name for method in all_methods() if method.add_to_report} == set(_PROCEDURES)


def test_counts_that_differ_between_networks_become_ranges():
    networks = [["Tried 1,200 of “cue 1”.", "Few."], ["Tried 96 of “cue 1”."]]
    assert merged(networks) == ["Tried 96 to 1,200 of “cue 1”.", "Few (in 1 of 2 networks)."]


def test_the_numbers_in_names_are_not_made_into_ranges():
    assert len(merged([["Read “cue 1”."], ["Read “cue 2”."]])) == 2


def test_the_methods_begin_with_one_short_paragraph():
    methods = methods_of(Subject(open_runs("delayed-cue"), are_several=True, only=()))
    heading, text = next(iter(methods.items()))
    assert heading == "For the main text"
    assert "an Elman layer of 8 units" in text
    assert "“gru” (cell = gru)" in text
    assert "3 seeds of each arm" in text
    assert "t tests" not in text  # three seeds are too few
    assert len(text.split()) < 150
