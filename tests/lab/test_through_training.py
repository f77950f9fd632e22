"""Any measure of the lab at each checkpoint."""

import shutil
from dataclasses import replace

import numpy as np
import pytest

import workbench
from tests.gym.tasks import FeedForward, named
from workbench import WorkbenchError, lab, open_run, open_runs
from workbench.analysis import methods
from workbench.analysis import through_training as courses
from workbench.analysis.measure import Measure, Reading
from workbench.analysis.method import Method
from workbench.compute.jobs import job, showing_incomplete
from workbench.core.statistics import Estimate
from workbench.export.translation import missing_phrases
from workbench.plots.plot import Line
from workbench.plots.selection import Selection

RUN = "delayed-cue/gru/seed-0"
CHECKPOINTS = [0, 16384, 32768, 49152]


def drawn(runs, measure, view="through-training"):
    return runs[0].study.view(view).draw(runs, Selection().with_choices(measure=measure))


def line_of(plot, label):
    return next(mark for mark in plot.marks if isinstance(mark, Line) and mark.label == label)


@pytest.fixture
def install(monkeypatch):
    """Install a method whose measure `own` is `read(run, checkpoint)`."""

    def install(read):
        def make_job(run, checkpoint):
            return job("Reading", read, run, checkpoint)

        measure = Measure("own", "Own", "half", make_job, lambda found, _: found, plays=False)
        method = Method("own", lambda study: (), lambda run, checkpoint: [measure])
        monkeypatch.setattr(methods, "_load_installed", lambda: ([method], []))

    return install


@pytest.fixture
def run(tmp_path):
    """A copy, whose results no other test has cached."""
    return open_run(shutil.copytree(open_run(RUN).path, tmp_path / "run"))


def number_of(run, checkpoint):
    value = checkpoint / 1024 + run.manifest.seed
    return Reading(Estimate(value, value - 1, value + 2), value / 2, "number")


@pytest.mark.slow
def test_each_point_is_what_the_method_gives_at_that_checkpoint():
    result = lab.through_training(RUN, "content_cost", episodes=20)
    each = [lab.memory_test(RUN, checkpoint=number, episodes=20) for number in CHECKPOINTS]
    assert result.values.tolist() == [found.content_cost for found in each]
    assert result.intervals.tolist() == [list(found.content_interval) for found in each]
    assert result.controls.tolist() == [found.mean_return for found in each]
    assert result.to_dict()["verdicts"] == [found.verdict for found in each]


@pytest.mark.slow
def test_a_memory_appears_at_the_recording_at_which_it_was_wired(tmp_path):
    for policy in (FeedForward(), named("FeedForward"), named("Wired")):
        run = workbench.record(policy, named("Cue"), tmp_path / "run", 40, rendered=0)
    run = open_run(run.path, trust=True)
    result = lab.through_training(run, episodes=40)
    assert result.measure == "memory_cost"
    assert result.verdicts == [None, "not shown", "shown"]
    assert "does not say where its policy came from" in result.gaps[1]
    assert drawn([run.with_lab_episodes(40)], "").x.label == "Recording"


def test_another_packages_measure_is_drawn_with_its_interval_and_control(install, run):
    install(number_of)
    plot = drawn([run], "own")
    assert list(line_of(plot, "network").y) == [0, 16, 32, 48]
    assert list(line_of(plot, "half").y) == [0, 8, 16, 24]
    (bars,) = (mark for mark in plot.marks if getattr(mark, "name", "") == "95% interval")
    assert list(bars.y[-3:-1]) == [47, 50]
    assert list(plot.cursor.positions) == [number / 1000 for number in CHECKPOINTS]


def refuse(reading):
    raise WorkbenchError("It is too early")


@pytest.mark.parametrize(
    ("spoil", "why"),
    [
        (refuse, "It is too early."),
        (lambda reading: reading._replace(what="age"), "There it would be the age."),
        (
            lambda reading: reading._replace(estimate=Estimate(np.nan, 0, 1), caveats=["Flat."]),
            "Flat.",
        ),
    ],
)
def test_a_checkpoint_without_the_measure_is_a_gap_with_its_reason(install, run, spoil, why):
    install(lambda run, at: spoil(number_of(run, at)) if at == 16384 else number_of(run, at))
    result, plot = lab.through_training(run, "own"), drawn([run], "own")
    assert result.gaps == {16384: why}
    assert np.isnan([result.values[1], *result.intervals[1], result.controls[1]]).all()
    assert np.array_equal(line_of(plot, "network").y, [0, np.nan, 32, 48], equal_nan=True)
    assert f"No value (after 16,384 steps): {why}" in plot.finding


def test_a_fault_at_every_checkpoint_is_an_error(install, run):
    install(lambda run, checkpoint: refuse(None))
    with pytest.raises(WorkbenchError, match="too early"):
        lab.through_training(run, "own")


def test_a_caveat_names_the_checkpoints_that_have_it(install, run):
    install(lambda run, at: number_of(run, at)._replace(caveats=["Always.", "" if at else "Rare."]))
    limits = lab.through_training(run, "own").limits
    assert limits == ["Always.", "At some checkpoints (untrained): Rare."]


def test_an_incomplete_result_draws_only_what_has_been_measured(install, run):
    install(number_of)
    course_job = courses.course_job(run, courses.measure_named(run, "own"))
    first = next(advance.so_far() for advance in course_job.steps() if advance.so_far)
    with showing_incomplete({course_job: first}):
        values = line_of(drawn([run], "own"), "network").y
    assert np.array_equal(values, [np.nan, np.nan, np.nan, 48], equal_nan=True)


def test_each_arm_has_the_mean_of_its_seeds_in_its_own_colour(install):
    install(number_of)
    plot = drawn(open_runs("delayed-cue"), "own", "through-training-seeds")
    means = [line_of(plot, f"{arm} (n = 3)") for arm in ("elman", "gru", "lstm")]
    assert [list(line.y) for line in means] == [[1, 17, 33, 49]] * 3
    assert len({line.colour for line in means}) == 3
    assert lab.through_training("delayed-cue/gru", "own").mean == 49


def test_seeds_that_end_in_a_gap_still_say_why(install, run):
    install(lambda run, at: refuse(None) if at == 49152 else number_of(run, at))
    assert "too early" in drawn([run], "own", "through-training-seeds").note


@pytest.mark.parametrize("measure", ["nothing", "score", 3])
def test_an_unknown_measure_is_refused(measure):
    with pytest.raises(WorkbenchError, match="measure"):
        lab.through_training(RUN, measure)


def test_a_score_chosen_on_compare_leaves_the_choice_of_a_measure(run):
    plot = drawn([run], "score")
    assert "only at the end of training" in plot.finding
    assert plot.controls[0][0].gives(1).choice("measure") == "memory_cost"


def test_the_words_of_gaps_have_japanese(run):
    measure = courses.measure_named(run, "memory_cost")
    reading = Reading(Estimate(1, 0, 2), np.nan, "return lost without memory")
    course = courses.Course(CHECKPOINTS, {}, {}).with_reading(49152, reading)
    course = course.with_reading(0, courses.NOT_KNOWN)
    course = course.with_reading(16384, reading._replace(what="number of neurons needed"))
    assert (
        missing_phrases(courses.course_table(run, replace(measure, control=""), course).note) == []
    )
