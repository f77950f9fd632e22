"""However the same episodes are laid out, an import gives those episodes or asks."""

import gymnasium
import numpy as np
import pytest

from tests.gym.test_importing import TRIALS, imported, saved
from workbench import WorkbenchError
from workbench.importers.datasets import dataset_in
from workbench.importers.episode_questions import Answers, MustAnswer


def random_episodes(rng, count):
    """Each has its arrays, with one more observation than steps."""
    fixed = rng.integers(3, 9) if rng.random() < 0.3 else None
    rewards = rng.choice(["dense", "ones", "last", "some"])
    seen = rng.choice(["noise", "walk", "cue"])
    episodes = []
    for _ in range(count):
        length = fixed or rng.integers(2, 12)
        observations = rng.normal(size=(length + 1, 3))
        if seen == "walk":
            observations = observations[0] + 0.05 * observations.cumsum(axis=0)
        if seen == "cue":
            observations = np.eye(length + 1, 3) * [rng.choice([-1, 1]), 0, 0] + [0, 0, 1]
        reward = {
            "dense": rng.normal(size=length),
            "ones": np.ones(length),
            "last": (np.arange(length) == length - 1) * rng.choice([-1.0, 1.0]),
            "some": rng.integers(2, size=length) * 1.0,
        }[rewards]
        hidden = np.tanh(observations.cumsum(axis=0) @ np.arange(15).reshape(3, 5) / 20)
        actions = rng.integers(3, size=length)
        episodes.append({"obs": observations, "h": hidden, "rewards": reward, "actions": actions})
    return episodes


def stream(episodes, dones):
    """The rows that a loop would save for episodes that follow each other."""
    rows = []
    for episode in episodes:
        length = len(episode["rewards"])
        for step in range(length):
            mark = step == 0 and bool(rows) if dones == "starts" else step == length - 1
            rows.append({name: array[step] for name, array in episode.items()} | {"dones": mark})
        if dones == "autoreset":
            final = {name: episode[name][-1] for name in ("obs", "h", "actions")}
            rows.append(final | {"rewards": 0.0, "dones": False})
    rows = rows[:-1] if dones == "autoreset" else rows
    return {name: np.array([row[name] for row in rows]) for name in rows[0]}


def as_flat_rows(rng, episodes, dones):
    return stream(episodes, dones), episodes, Answers("flat", dones, "whole", "whole")


def as_padded(rng, episodes, dones):
    """One episode in each row or each column, with one of the usual kinds of padding."""
    rows = [stream([episode], dones) for episode in episodes]
    lengths = np.array([len(row["dones"]) for row in rows])
    is_real = np.arange(lengths.max()) < lengths[:, None]
    padding = rng.choice(["zeros", "nan", "mask", "lengths", "dones that stay"])
    arrays = {}
    for name, first in rows[0].items():
        fill = {"nan": np.nan, "mask": 7, "lengths": 7}.get(padding, 0) if name != "dones" else 0
        arrays[name] = np.full((*is_real.shape, *first.shape[1:]), float(fill))
        arrays[name][is_real] = np.concatenate([row[name] for row in rows])
    if padding == "dones that stay":
        arrays["dones"][~is_real] = 1
    arrays |= {"mask": is_real} if padding == "mask" else {}
    layout = rng.choice(["episode-step", "step-environment"])
    if layout == "step-environment":
        arrays = {name: array.swapaxes(0, 1) for name, array in arrays.items()}
    arrays |= {"lengths": lengths} if padding == "lengths" else {}
    return arrays, episodes, Answers(layout, dones, "whole", "whole")


def as_a_buffer(rng, episodes, dones):
    """Several environments, cut off after the same number of steps, in mid-episode."""
    count = rng.integers(2, 4)
    shares = [episodes[start::count] for start in range(count)]
    streams = [stream(share, dones) for share in shares]
    spent = [
        np.cumsum([len(episode["rewards"]) + (dones == "autoreset") for episode in share])
        for share in shares
    ]
    steps = min(ends[-1] for ends in spent) - 1
    while dones == "starts" and any(steps in ends for ends in spent):  # no mark would show this end
        steps -= 1
    whole = [
        episode
        for share, ends in zip(shares, spent, strict=True)
        for episode in share[: (ends - (dones == "autoreset") <= steps).sum()]
    ]
    layout = rng.choice(["episode-step", "step-environment"])
    axis = int(layout == "step-environment")
    arrays = {name: np.stack([rows[name][:steps] for rows in streams], axis) for name in streams[0]}
    return arrays, whole, Answers(layout, dones, "whole", "unfinished")


def read(path, answers):
    return [episode.steps for episode in dataset_in(path, answers).episodes()]


def assert_same(found, episodes):
    assert [rows["reward"].tolist() for rows in found] == [e["rewards"].tolist() for e in episodes]
    for rows, episode in zip(found, episodes, strict=True):
        np.testing.assert_array_equal(rows["observation"], episode["obs"][:-1])
        np.testing.assert_array_equal(rows["hidden"], episode["h"][:-1])


def questions_asked(seed, save, dones, path):
    """Import, and answer truly what is asked. The episodes must then be the saved ones."""
    rng = np.random.default_rng(seed)
    arrays, episodes, truth = save(rng, random_episodes(rng, rng.integers(9, 20)), dones)
    saved(path, arrays)
    given = {}
    while True:
        try:
            found = read(path, Answers(**given))
            break
        except MustAnswer as error:
            option = error.question.option
            assert option not in given
            given[option] = getattr(truth, option)
            assert given[option] in error.question.choices
    assert_same(found, episodes)
    return len(given)


@pytest.mark.parametrize("dones", ["ends", "starts", "autoreset"])
@pytest.mark.parametrize("save", [as_flat_rows, as_padded, as_a_buffer])
def test_the_same_episodes_give_the_same_run_or_a_question(save, dones, tmp_path):
    asked = [questions_asked(seed, save, dones, tmp_path / "data.npz") for seed in range(40)]
    assert 0 in asked


def test_time_major_arrays_with_no_marks_are_not_guessed(tmp_path):
    label = np.tile(np.arange(6.0), (5, 1))
    path = saved(tmp_path / "data.npz", {"hidden": TRIALS.swapaxes(0, 1), "label": label})
    with pytest.raises(
        WorkbenchError, match=r"--layout step-environment: .*6 sequences of 5 steps"
    ):
        imported(path)
    episodes = imported(path, layout="step-environment")[0].episodes()
    assert episodes["steps/label"].tolist() == np.repeat(np.arange(6), 5).tolist()


def test_episodes_with_no_rewards_are_not_one_episode_of_matrices(tmp_path):
    path = saved(tmp_path / "data.npz", {"obs": TRIALS[..., :3], "actions": TRIALS[..., :1]})
    with pytest.raises(WorkbenchError, match="which is time"):
        imported(path)
    episodes = imported(path, layout="episode-step")[0].episodes()
    assert episodes["episodes/length"].tolist() == [5] * 6


@pytest.mark.parametrize(
    "evidence",
    [
        {"cue": np.arange(6) % 2},
        {"time": np.arange(5) / 10},
        {"t": np.tile(np.arange(5), (6, 1)).T},
        {"lengths": np.full(6, 5)},
        {"dones": np.tile(np.arange(5) == 4, (6, 1)).T},
        {"episode": np.tile(np.arange(6), (5, 1))},
    ],
    ids=lambda evidence: next(iter(evidence)),
)
def test_evidence_in_the_file_shows_that_time_is_first(evidence, tmp_path):
    run, _ = imported(saved(tmp_path / "data.npz", {"hidden": TRIALS.swapaxes(0, 1)} | evidence))
    assert run.episodes()["steps/hidden"].tolist() == TRIALS.reshape(30, 4).tolist()


def test_a_reward_for_each_trial_is_its_return(tmp_path):
    path = saved(tmp_path / "data.npz", {"hidden": TRIALS, "reward": np.arange(6.0)})
    with pytest.raises(WorkbenchError, match="which is time"):
        imported(path)
    episodes = imported(path, layout="episode-step")[0].episodes()
    assert episodes["episodes/reward"].tolist() == [0, 1, 2, 3, 4, 5]


def test_cleanrls_dones_mark_starts(tmp_path):
    step = np.arange(12) % 4
    arrays = {
        "obs": step[:, None],
        "rewards": step == 3,
        "dones": (step == 0) & (np.arange(12) > 0),
    }
    episodes = imported(saved(tmp_path / "rollout.npz", arrays))[0].episodes()
    assert episodes["episodes/length"].tolist() == [4, 4, 4]
    assert episodes["episodes/reward"].tolist() == [1, 1, 1]


def test_an_episode_that_may_be_cut_off_is_not_counted_unasked(tmp_path):
    arrays = {"obs": np.arange(7), "rewards": np.ones(7), "episode_starts": [1, 0, 0, 1, 0, 0, 1]}
    path = saved(tmp_path / "rollout.npz", arrays)
    with pytest.raises(WorkbenchError, match="--last unfinished"):
        imported(path)
    assert imported(path, last="unfinished")[0].episodes()["episodes/reward"].tolist() == [3, 3]


def test_a_vector_environments_buffer_has_the_returns_that_gymnasium_counts(tmp_path):
    envs = gymnasium.wrappers.vector.RecordEpisodeStatistics(gymnasium.make_vec("CartPole-v1", 3))
    envs.action_space.seed(0)
    seen, rows, returns = envs.reset(seed=0)[0], [], [[], [], []]
    for _ in range(120):
        actions = envs.action_space.sample()
        following, rewards, terminations, truncations, info = envs.step(actions)
        rows.append((seen, actions, rewards, terminations, truncations))
        seen = following
        for env in np.flatnonzero(terminations | truncations):
            returns[env].append(info["episode"]["r"][env])
    names = ("obs", "actions", "rewards", "terminations", "truncations")
    path = saved(tmp_path / "buffer.npz", dict(zip(names, zip(*rows, strict=True), strict=True)))
    episodes = imported(path, layout="step-environment")[0].episodes()
    assert episodes["episodes/reward"].tolist() == np.concatenate(returns).tolist()
    assert episodes["episodes/length"].tolist() == np.concatenate(returns).tolist()
    assert np.abs(episodes["steps/observation"][episodes["episodes/first_row"]]).max() < 0.05


def test_a_buffer_that_begins_in_mid_episode_gives_no_short_return(tmp_path):
    steps = np.concatenate([np.arange(length) for length in (9, 4, 6, 5, 7, 4, 8)])[6:]
    arrays = {"obs": steps, "rewards": np.ones(len(steps)), "dones": np.roll(steps == 0, -1)}
    arrays["dones"][-1] = True
    path = saved(tmp_path / "buffer.npz", arrays)
    with pytest.raises(WorkbenchError, match="--first partial"):
        imported(path, dones="ends")
    episodes = imported(path, dones="ends", first="partial")[0].episodes()
    assert episodes["episodes/reward"].tolist() == [4, 6, 5, 7, 4, 8]
