"""Importing episodes from Minari, .npz and HDF5."""

import warnings

import gymnasium
import h5py
import minari
import numpy as np
import pytest
import scipy.io
from minari.data_collector import EpisodeBuffer

from tests.gym.tasks import Cue, Wired
from workbench import WorkbenchError, open_run, open_runs, record
from workbench.cli import main
from workbench.comparison.arms import arms_of
from workbench.studies.importing import Answers, import_files

LENGTHS = [3, 1, 2]
ROWS = np.arange(6.0)
FLAT = {
    "observations": np.column_stack([ROWS, -ROWS]),
    "actions": ROWS.astype(int),
    "rewards": ROWS,
    "hidden": np.outer(ROWS, [1, 2, 3]),
}
DONES = np.array([0, 0, 1, 1, 0, 1], bool)


def padded(rows, fill=0):
    dense = np.full((3, 4, *rows.shape[1:]), fill, rows.dtype)
    for episode, part in enumerate(np.split(rows, [3, 4])):
        dense[episode, : len(part)] = part
    return dense


PADDED = {name: padded(rows) for name, rows in FLAT.items()}
LAYOUTS = {
    "dones": FLAT | {"dones": DONES},
    "D4RL": FLAT | {"terminals": DONES & (ROWS < 3), "timeouts": DONES & (ROWS > 2)},
    "starts": FLAT | {"episode_starts": np.roll(DONES, 1), "is_last": DONES},
    "ids": FLAT | {"episode": np.repeat([7, 2, 9], LENGTHS)},
    "lengths": FLAT | {"lengths": np.array(LENGTHS)},
    "other names": {
        "Obs": FLAT["observations"],
        "ACTION": FLAT["actions"],
        "Reward": ROWS[:, None],
        "Hidden States": FLAT["hidden"][:, None],
        "done": DONES[:, None].astype(float),
    },
    "a last observation": FLAT
    | {"dones": DONES, "observations": np.insert(FLAT["observations"], [3, 4, 6], 99, axis=0)},
    "one more observation in all": FLAT
    | {"dones": DONES, "observations": np.vstack([FLAT["observations"], [99, 99]])},
    "padded with NaN": {name: padded(rows.astype(float), np.nan) for name, rows in FLAT.items()},
    "padded with lengths": PADDED | {"lengths": np.array(LENGTHS)},
    "padded with a mask": PADDED | {"mask": padded(ROWS >= 0)},
    "padded with dones": PADDED | {"dones": padded(DONES)},
    "padded with dones that stay": PADDED | {"dones": padded(DONES, True)},
}


def saved(path, arrays):
    if path.suffix == ".npz":
        np.savez(path, **arrays)
    else:
        with h5py.File(path, "w") as file:
            file.update(arrays)
    return path


def imported(path, **answers):
    report = import_files(path, path.parent / "run", answers=Answers(**answers))
    return open_run(path.parent / "run"), " ".join(report)


def assert_the_three_episodes(run):
    arrays = run.episodes()
    assert arrays["episodes/length"].tolist() == LENGTHS
    assert arrays["episodes/reward"].tolist() == [3, 3, 9]
    assert arrays["steps/observation"].tolist() == FLAT["observations"].tolist()
    assert arrays["steps/hidden"].tolist() == FLAT["hidden"].tolist()


@pytest.mark.parametrize("suffix", [".npz", ".H5"])
@pytest.mark.parametrize("layout", LAYOUTS)
def test_each_layout_gives_the_same_episodes(layout, suffix, tmp_path):
    assert_the_three_episodes(imported(saved(tmp_path / f"data{suffix}", LAYOUTS[layout]))[0])


def test_a_folder_with_a_file_for_each_episode_is_one_run(tmp_path):
    (tmp_path / "data").mkdir()
    for number, rows in zip((2, 9, 10), np.split(np.arange(6), [3, 4]), strict=True):
        saved(tmp_path / f"data/{number}.npz", {name: array[rows] for name, array in FLAT.items()})
    assert_the_three_episodes(imported(tmp_path / "data")[0])


def test_a_file_of_hidden_states_alone_can_be_probed(tmp_path):
    rng = np.random.default_rng(0)
    cue = rng.normal(size=30)
    states = rng.normal(size=(30, 8, 5))
    states[:, :, 3] = cue[:, None]
    run, _ = imported(saved(tmp_path / "states.npz", {"hidden_states": states, "cue": cue}))
    assert run.probe()["neurons"][3]["r"]["cue"] == pytest.approx(1)


def test_a_second_axis_of_layers_is_not_taken_for_time(tmp_path):
    arrays = {"hidden": np.zeros((6, 2, 5)), "episode": np.repeat([0, 1, 2], LENGTHS)}
    episodes = imported(saved(tmp_path / "states.npz", arrays))[0].episodes()
    assert episodes["episodes/length"].tolist() == LENGTHS
    assert episodes["steps/hidden"].shape == (6, 10)


def test_a_group_may_hold_several_episodes_and_their_condition(tmp_path):
    arrays = {f"0/{name}": array for name, array in LAYOUTS["dones"].items()}
    run, report = imported(
        saved(tmp_path / "data.h5", arrays | {"0/cue": 7, "notes": ROWS}), dones="ends"
    )
    assert_the_three_episodes(run)
    assert run.episodes()["steps/cue"].tolist() == [7] * 6
    assert "notes was left out" in report


def test_files_of_any_name_are_seeds_in_folders_that_say_so(tmp_path):
    for seed in range(2):
        path = saved(tmp_path / f"gru_{seed}.npz", LAYOUTS["dones"])
        import_files(path, tmp_path / f"gru/seed-{seed}")
    assert [arm.scores for arm in arms_of(open_runs("gru"))] == [{0: 5, 1: 5}]


def test_our_own_arrays_come_back(tmp_path):
    ours = record(Wired(), Cue, "ours", 3, rendered=0).episodes()
    again = imported(saved(tmp_path / "ours.npz", ours))[0].episodes()
    for name in ("steps/hidden", "steps/cue", "episodes/reward", "episodes/seed"):
        np.testing.assert_array_equal(again[name], ours[name])


def test_steps_that_end_no_episode_give_no_return(tmp_path):
    run, report = imported(
        saved(tmp_path / "data.npz", FLAT | {"dones": DONES & (ROWS < 5)}), dones="ends"
    )
    assert run.episodes()["episodes/reward"].tolist() == [3, 3]
    assert "2 steps make no whole episode" in report


@pytest.mark.parametrize(
    ("arrays", "message"),
    [
        (FLAT | {"actions": ROWS[:4], "dones": DONES}, r"action has the shape \(4,\)"),
        (FLAT | {"lengths": np.array([3, 1])}, "add up to 4, but it has 6"),
        (FLAT | {"obs": ROWS}, "both"),
        (FLAT | {"episode": np.array([0, 1] * 3)}, "take turns"),
        (FLAT | {"mask": ~DONES}, "padding or the ends"),
        ({"hidden": np.ones((9, 6, 7)), "cue": np.ones(9), "time": np.arange(7)}, "time has the"),
        (FLAT | {"hidden": np.zeros((7, 3))}, "one more row"),
        (FLAT | {"hidden": np.full((6, 3), np.nan)}, "NaN"),
        (PADDED | {"rewards": np.ones((3, 4)), "dones": np.eye(3, 4)}, "which is time"),
        ({"actions": np.zeros(100_001), "rewards": np.zeros(100_001)}, "the limit is 100,000"),
        ({"kernel": np.zeros((3, 3))}, "no episodes|archive of the arrays"),
    ],
)
@pytest.mark.parametrize("suffix", [".npz", ".h5"])
def test_what_is_unclear_is_refused_and_leaves_nothing(arrays, message, suffix, tmp_path):
    path = saved(tmp_path / f"data{suffix}", arrays)
    with pytest.raises(WorkbenchError, match=message):
        imported(path)
    assert list(tmp_path.iterdir()) == [path]


def test_data_in_another_file_is_not_followed(tmp_path):
    (tmp_path / "private").write_bytes(bytes(48))
    with h5py.File(saved(tmp_path / "data.h5", FLAT), "a") as file:
        file.create_dataset("speed", (6,), float, external=[(str(tmp_path / "private"), 0, 48)])
    with pytest.raises(WorkbenchError, match="in another file"):
        imported(tmp_path / "data.h5")


def minari_dataset(env, observe, name, seeds=range(3)):
    """Written by Minari itself, from three random episodes."""
    buffers = []
    for seed in seeds:
        env.action_space.seed(seed)
        seen, rows, over = [env.reset(seed=seed)[0]], [], False
        while not over:
            action = env.action_space.sample()
            observation, *outcome, _ = env.step(action)
            seen.append(observation)
            rows.append((action, *outcome))
            over = any(outcome[1:])
        columns = map(list, zip(*rows, strict=True))
        names = ("actions", "rewards", "terminations", "truncations")
        steps = dict(zip(names, columns, strict=True))
        infos = {"clock": np.arange(len(seen))}
        buffers.append(EpisodeBuffer(seed=seed, observations=observe(seen), infos=infos, **steps))
    with warnings.catch_warnings(action="ignore"):
        return minari.create_dataset_from_buffers(name, buffers, env=env)


def by_key(seen):
    return {key: np.array([observation[key] for observation in seen]) for key in seen[0]}


@pytest.mark.parametrize("kind", ["box", "dict", "jpeg"])
def test_a_minari_dataset_has_the_numbers_that_minari_reads(kind, tmp_path, monkeypatch):
    monkeypatch.setenv("MINARI_DATASETS_PATH", str(tmp_path))
    if kind == "box":
        env = gymnasium.make("CartPole-v1")
    else:
        from minigrid.wrappers import RGBImgObsWrapper

        env = gymnasium.make("MiniGrid-Empty-5x5-v0", max_steps=6)
        env = RGBImgObsWrapper(env) if kind == "jpeg" else env
        env = gymnasium.wrappers.FilterObservation(env, ["image", "direction"])
        env.unwrapped.spec = None  # Minari cannot save the wrappers' specification
    theirs = list(minari_dataset(env, np.array if kind == "box" else by_key, "data-v0"))
    run, _ = imported(tmp_path / "data-v0")
    ours = run.episodes()
    assert ours["episodes/reward"].tolist() == [episode.rewards.sum() for episode in theirs]
    assert ours["episodes/seed"].tolist() == [0, 1, 2]
    assert ours["steps/clock"][:3].tolist() == [0, 1, 2]
    seen = [e.observations if kind == "box" else e.observations["image"] for e in theirs]
    name = "steps/observation" if kind == "box" else "steps/observation/image"
    np.testing.assert_array_equal(ours[name], np.concatenate([rows[:-1] for rows in seen]))
    assert run.config.task.env == ("CartPole-v1" if kind == "box" else "unknown")


def test_minaris_64_bit_seeds_are_kept_exactly(tmp_path, monkeypatch):
    monkeypatch.setenv("MINARI_DATASETS_PATH", str(tmp_path))
    seeds = [2**62 + 1, 2**64 - 3, 5]
    minari_dataset(gymnasium.make("CartPole-v1"), np.array, "data-v0", seeds)
    run, _ = imported(tmp_path / "data-v0")
    assert run.episodes()["episodes/seed"].tolist() == seeds
    assert main(["figure", "episodes", str(run.path), "--out", str(tmp_path / "episodes.csv")]) == 0
    assert str(2**64 - 3) in (tmp_path / "episodes.csv").read_text()


def test_the_parts_of_a_dict_action_are_the_action(tmp_path):
    arrays = {f"episode_0/{name}": FLAT[name] for name in ("observations", "rewards")}
    arrays |= {"episode_0/actions/a": ROWS, "episode_0/actions/b": FLAT["observations"]}
    run, report = imported(saved(tmp_path / "data.h5", arrays))
    assert run.episodes()["steps/action"][1].tolist() == [1, 1, -1]
    assert "Signals" not in report


@pytest.mark.parametrize("flickers", [False, True])
def test_a_robomimic_demonstration_is_one_episode_whatever_its_dones(flickers, tmp_path):
    succeeds = (np.arange(50) >= 45) ^ (flickers & (np.arange(50) == 47))
    with h5py.File(tmp_path / "low_dim.hdf5", "w") as file:
        for number in range(3):
            demo = file.create_group(f"data/demo_{number}")
            demo.attrs["num_samples"] = 50
            demo.update({"actions": np.zeros((50, 7)), "obs/object": np.ones((50, 10))})
            demo.update({"rewards": succeeds * 1.0, "dones": succeeds * 1})
    episodes = imported(tmp_path / "low_dim.hdf5")[0].episodes()
    assert episodes["episodes/length"].tolist() == [50] * 3
    assert episodes["episodes/reward"].tolist() == [5 - flickers] * 3


@pytest.mark.parametrize("width", [3, 40])
def test_states_beside_actions_are_the_observations(width, tmp_path):
    states = np.outer(ROWS, np.ones(width))
    arrays = {"states": states, "actions": ROWS, "rewards": ROWS + 1, "dones": DONES}
    run, _ = imported(saved(tmp_path / "data.npz", arrays))
    assert run.episodes()["steps/observation"].tolist() == states.tolist()


TRIALS = np.random.default_rng(0).normal(size=(6, 5, 4)).astype(np.float32)


def save_version_7_3(path, arrays):
    with h5py.File(path, "w", userblock_size=512) as file:
        file.update({name: np.atleast_2d(array).T for name, array in arrays.items()})


@pytest.mark.parametrize("save", [scipy.io.savemat, save_version_7_3])
def test_a_matlab_file_with_a_condition_for_each_trial_needs_no_question(save, tmp_path):
    save(tmp_path / "data.mat", {"hidden": TRIALS, "condition": np.arange(6) % 2})
    episodes = imported(tmp_path / "data.mat")[0].episodes()
    assert episodes["steps/hidden"].tolist() == TRIALS.reshape(30, 4).tolist()
    assert episodes["steps/condition"][::5].tolist() == [0, 1, 0, 1, 0, 1]


def test_rates_and_inputs_are_the_hidden_state_and_the_observation(tmp_path):
    arrays = {"rates": TRIALS, "inputs": TRIALS[..., :2], "targets": TRIALS[..., :1]}
    run, _ = imported(saved(tmp_path / "data.npz", arrays), layout="episode-step")
    shapes = {name: array.shape for name, array in run.episodes().items() if "steps/" in name}
    assert shapes == {"steps/hidden": (30, 4), "steps/observation": (30, 2), "steps/targets": (30,)}


def test_a_folder_of_npy_files_is_one_table(tmp_path):
    (tmp_path / "data").mkdir()
    for name, array in LAYOUTS["dones"].items():
        np.save(tmp_path / f"data/{name}.npy", array)
    assert_the_three_episodes(imported(tmp_path / "data")[0])


def test_the_command_asks_for_the_array_and_the_layout_and_takes_the_answers(tmp_path, capsys):
    np.save(tmp_path / "x.npy", TRIALS.swapaxes(0, 1))
    command = ["import", str(tmp_path / "x.npy"), "--out", str(tmp_path / "run")]
    for answer in ("--array hidden=x", "--layout step-environment"):
        assert main(command) != 0
        assert f"  {answer}: " in capsys.readouterr().err
        command += answer.split()
    assert main(command) == 0
    hidden = open_run(tmp_path / "run").episodes()["steps/hidden"]
    assert hidden.tolist() == TRIALS.reshape(30, 4).tolist()


@pytest.mark.parametrize(
    ("arrays", "message"),
    [({"hidden": "y"}, "has no array 'y'; it has"), ({"memory": "hidden"}, "'memory' is no role")],
)
def test_an_unknown_array_or_role_is_named(arrays, message, tmp_path):
    with pytest.raises(WorkbenchError, match=message):
        imported(saved(tmp_path / "data.npz", FLAT), arrays=arrays)


@pytest.mark.parametrize("name", ["hidden.npy", "hidden.mat"])
def test_a_damaged_file_of_arrays_is_named(name, tmp_path):
    (tmp_path / name).write_bytes(b"\x93NUMPY cut")
    with pytest.raises(WorkbenchError, match=f"{name}.*cut short"):
        imported(tmp_path / name)
