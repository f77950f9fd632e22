"""The filter's variants, and the editor's rescoring."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support import RETIRED, config_of
from workbench import NinePointFilter, open_run
from workbench.plots.selection import Selection
from workbench.racing import audit, data, editing
from workbench.racing.browsing import read_episode
from workbench.racing.views import filter_editor

pytestmark = pytest.mark.slow


@settings(derandomize=True, max_examples=200, deadline=None)
@given(
    st.lists(st.lists(st.booleans(), min_size=1, max_size=9), min_size=1, max_size=4),
    st.integers(0, 4),
)
def test_a_cut_needs_a_stretch_off_the_road_that_outlasts_the_grace_or_the_episode(episodes, grace):
    expected = [
        next((t for t in range(len(off)) if all(off[t : t + grace + 1])), len(off))
        for off in episodes
    ]
    kept = NinePointFilter(grace_steps=grace).kept(
        np.concatenate(episodes), np.array([len(off) for off in episodes])
    )
    assert kept.tolist() == expected


@pytest.mark.parametrize(
    ("changes", "received", "passes"),
    [
        ({"vae_data": "all"}, [1, 2, 3, 4, 5, 6, 7], 7),
        ({"vae_data": "cut"}, [1, 5, 6, 7], 4),
        ({"vae_data": "cut", "equal": "updates"}, [1, 5, 6, 7], 7),
        ({"vae_data": "on-road"}, [1, 3, 5, 6, 7], 5),
        ({"vae_data": "blanked"}, [0, 0, 0, 0, 5, 6, 7], 7),
        ({"vae_data": "subset"}, None, 4),
    ],
)
def test_each_arm_gives_the_vae_its_own_frames(changes, received, passes):
    off = np.array([0, 1, 0, 1, 0, 0, 0], bool)
    record = {"steps/off_road": off, "steps/on_road": ~off, "episodes/track": np.array([3, 4])}
    record |= {
        f"episodes/{name}": np.array(values)
        for name, values in (("length", [4, 3]), ("first_row", [0, 4]), ("kept", [1, 3]))
    }
    one, other = (
        data.select_vae_frames(
            config_of("racing", **changes).filter,
            record,
            np.arange(1, 8),
            data.seen_rows(record, 1),
            np.random.default_rng(epoch),
        )
        for epoch in (0, 1)
    )
    assert one.frames.tolist() == (received or other.frames.tolist())
    assert len(one.order) == passes
    assert set(one.order) == set(range(len(one.frames)))
    assert np.ptp(np.bincount(one.order)) <= 1
    assert (one.off_road == np.isin(one.frames, (2, 4))).all()
    assert (one.blank == (one.frames == 0)).all()
    assert received or one.frames.tolist() != [1, 5, 6, 7]


def test_the_unedited_filter_scores_as_training_counted(small_run):
    pool = editing.pool_job(small_run).result()
    counts = audit.tally(pool.apply_filter(small_run.config.filter.build()))
    logged = audit.audit(small_run)[0]
    assert counts == {name: logged[name] for name in counts}
    vae, rnn = logged["received"].values()
    assert vae["off_road"] < 0.1 * vae["frames"]
    assert rnn["off_road"] > 0.5 * rnn["frames"]
    assert (vae["blank"], rnn["updates"]) == (0, 9)


@pytest.mark.parametrize("kind", range(3))
def test_a_gallery_opens_a_rollout_at_the_step_where_the_edited_filter_errs(kind):
    run = open_run(RETIRED / "racing")  # it has several sheets of each kind
    edited = Selection().with_knob(editing.POINTS[0][0], 41).with_knob(editing.LIMITS[0], 20)
    opened = filter_editor.gallery(
        run, edited.with_knob(filter_editor.KIND, kind).with_knob(filter_editor.SHEET, 2)
    ).clicked(1.6, -0.5)
    episode = read_episode(run, None, opened.episode)
    step = opened.opens_at
    nine_points = editing.edited_filter(run.config, edited)
    assert opened.episode > 14
    assert nine_points.points[0] == (41, 30)
    assert nine_points.grey_tolerance == 20
    cut = nine_points.cut(episode.frames, episode.fact("first_step"))
    if kind == 2:
        assert cut is None
        assert not episode.steps["on_road"][step]
    else:
        assert episode.steps["on_road"][step]
    if kind == 0:
        assert cut == step
    if kind == 1:
        assert cut < step
        assert not episode.steps["on_road"][step - 1]
