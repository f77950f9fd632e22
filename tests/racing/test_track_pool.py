"""Screening finds the tracks on which the agent crashes, and the search then drives them."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.racing.small import SMALL, StopIn, assert_same_agent, short_stock_episodes
from tests.support import resumed, trained
from workbench.racing import track_pool
from workbench.racing.config import ControllerConfig
from workbench.racing.track_pool import TrackPool

TRACKS = range(1000, 1100)


def pool_after_crashes(crashes, tracks_per_solution=2, seed=0):
    search = ControllerConfig(
        search_tracks=100, screened_tracks=40, tracks_per_solution=tracks_per_solution
    )
    pool = TrackPool(search, seed, TRACKS)
    pool.tell_screening(10, np.where(np.isin(pool.to_screen(10), crashes), 200, 930))
    return pool


def test_every_tenth_generation_screens_the_next_tracks():
    pool = pool_after_crashes([])
    assert [generation for generation in range(1, 31) if pool.to_screen(generation)] == [10, 20, 30]
    assert pool.to_screen(10) + pool.to_screen(20) + pool.to_screen(30) == [*TRACKS, *TRACKS[:20]]


def test_no_more_tracks_are_screened_than_there_are():
    pool = TrackPool(ControllerConfig(search_tracks=4, screened_tracks=240), 0, range(4))
    assert pool.to_screen(10) == [0, 1, 2, 3]


@settings(max_examples=30, derandomize=True, deadline=None)
@given(st.integers(0, 100), st.integers(1, 9))
def test_half_of_the_tracks_are_crashes_and_none_comes_twice(seed, count):
    crashes = range(1003, 1009)
    pool = pool_after_crashes(crashes, count, seed)
    drawn = [pool.draw(generation) for generation in (10, 11)]
    assert [len(set(tracks)) for tracks in drawn] == [count, count]
    assert np.isin(drawn, crashes).sum() >= count


def test_a_screening_in_which_many_crash_changes_nothing():
    learning, calm = pool_after_crashes(range(1000, 1020)), pool_after_crashes([])
    assert [learning.draw(n) for n in range(20)] == [calm.draw(n) for n in range(20)]


def test_a_track_that_the_solutions_have_mastered_gives_way_to_one_that_they_have_not():
    pool = pool_after_crashes([1001, 1002])
    first = []
    for generation in range(100):
        tracks = pool.draw(generation)
        pool.tell(np.array([[200 if track == 1002 else 930] * 6 for track in tracks]))
        first.append(tracks[0])
    assert first.count(1002) > 90


@pytest.mark.slow
def test_a_stopped_search_remembers_its_screenings(tmp_path, monkeypatch):
    monkeypatch.setattr(track_pool, "SCREEN_EVERY", 2)
    monkeypatch.setattr(track_pool, "_STILL_LEARNING", 1)
    changes = SMALL | {"generations": 8, "search_tracks": 12, "screened_tracks": 1}
    folder = tmp_path / "stopped"
    with short_stock_episodes():
        whole = trained("racing", tmp_path / "whole", **changes)
        unscreened = trained("racing", tmp_path / "none", **changes | {"screened_tracks": 0})
        trained("racing", folder, stop=StopIn(folder, "search", 5), **changes)
        assert_same_agent(resumed(folder), whole)
    assert (whole.metrics["reward"][2:] != unscreened.metrics["reward"][2:]).any()
