"""Long analyses go in steps, and their results outlast the process, outside the run's folder."""

import os

import pytest

from workbench import open_run
from workbench.compute import jobs, kept_results
from workbench.compute.jobs import Advance, Unfinished, analysis, showing_incomplete

calls = []


def counting(run, checkpoint, total):
    calls.append(total)
    for done in range(total):
        yield Advance(done, total, lambda done=done: f"{done} so far")
    return total


@pytest.fixture
def kept(tmp_path, monkeypatch):
    monkeypatch.setenv("WORKBENCH_ANALYSES", str(tmp_path / "kept"))
    calls.clear()
    return tmp_path / "kept"


def in_a_new_launch(folder, total=3):
    jobs._analyses.clear()
    return analysis("Counting", counting, open_run(folder), None, total)


def test_a_later_launch_computes_nothing(kept, run_copy):
    assert in_a_new_launch(run_copy).result() == 3
    assert in_a_new_launch(run_copy).ready
    assert calls == [3]


def test_nothing_is_written_into_the_run(kept, run_copy):
    before = sorted(run_copy.rglob("*"))
    in_a_new_launch(run_copy).result()
    assert sorted(run_copy.rglob("*")) == before


def test_other_arguments_are_another_result(kept, run_copy):
    in_a_new_launch(run_copy).result()
    assert in_a_new_launch(run_copy, 4).result() == 4


def test_a_changed_checkpoint_is_analysed_again(kept, run_copy):
    in_a_new_launch(run_copy).result()
    os.utime(max((run_copy / "checkpoints").iterdir()), (0, 0))
    assert not in_a_new_launch(run_copy).ready


def test_another_version_of_the_program_analyses_again(kept, run_copy, monkeypatch):
    in_a_new_launch(run_copy).result()
    monkeypatch.setattr(kept_results, "code_stamp", lambda module: "edited")
    assert not in_a_new_launch(run_copy).ready


def test_a_damaged_result_is_computed_again(kept, run_copy):
    in_a_new_launch(run_copy).result()
    (file,) = kept.iterdir()
    file.write_bytes(file.read_bytes()[:-2] + b"\x07.")
    assert in_a_new_launch(run_copy).result() == 3


def test_with_nowhere_to_keep_it_the_result_is_still_given(kept, run_copy):
    kept.write_text("a file is in the way")
    assert in_a_new_launch(run_copy).result() == 3


def test_the_oldest_results_make_room(kept, run_copy, monkeypatch):
    in_a_new_launch(run_copy).result()
    (first,) = kept.iterdir()
    os.utime(first, (0, 0))
    monkeypatch.setattr(kept_results, "_MOST_BYTES", first.stat().st_size)
    in_a_new_launch(run_copy, 4).result()
    assert [file == first for file in kept.iterdir()] == [False]


def test_each_moment_of_work_goes_on_from_the_last(kept, run_copy, monkeypatch):
    monkeypatch.setattr(jobs, "SLICE_SECONDS", -1)
    job = in_a_new_launch(run_copy, 2)
    outcomes = [job.work_a_moment() for _ in range(3)]
    assert outcomes == [Unfinished(0, 2, "0 so far"), Unfinished(1, 2, "1 so far"), 2]
    assert calls == [2]


def test_an_incomplete_result_is_seen_only_where_it_is_shown(kept, run_copy):
    job = in_a_new_launch(run_copy)
    with showing_incomplete({job: "some"}):
        assert job.as_far_as_known() == "some"
    assert job.as_far_as_known() == 3
