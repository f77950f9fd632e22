"""A recorded task gives the policy what it had in training, or is refused."""

import pickle
from copy import deepcopy

import gymnasium
import numpy as np
import pytest
import torch
from gymnasium import spaces, wrappers

from tests.gym.tasks import Cue, Stateless, Wired
from tests.gym.test_models_as_written import Echo, Paying
from tests.gym.test_training import SMALL
from tests.support import examples_in, trained
from workbench import TorchPolicy, WorkbenchError, record


class Balancer:
    """Keeps the pole up for 500 steps, if it sees what `mean` and `deviation` standardise."""

    def __init__(self, mean=0, deviation=1):
        self.mean, self.deviation = mean, deviation

    def initial_state(self, n):
        return {"h": np.zeros((n, 4))}

    def update(self, observations, state):
        return {"h": observations * self.deviation + self.mean}

    def action(self, observations, state):
        return (state["h"] @ [0.1, 0.5, 10, 2] > 0).astype(int)


def trained_in(env, steps=2000):
    env.action_space.seed(0)
    env.reset(seed=0)
    for _ in range(steps):
        if any(env.step(env.action_space.sample())[2:4]):
            env.reset()
    return env


def normalising():
    return wrappers.NormalizeObservation(gymnasium.make("CartPole-v1"))


def returns(run):
    return run.episodes()["episodes/reward"].tolist()


@pytest.fixture
def live():
    env = trained_in(normalising())
    return env, Balancer(env.obs_rms.mean, np.sqrt(env.obs_rms.var + 1e-8))


@pytest.mark.parametrize("given_as", [lambda env: env, lambda env: lambda: env])
def test_a_live_environments_statistics_are_frozen_and_it_is_left_as_it_was(live, given_as):
    env, policy = live
    before, untouched = pickle.dumps(env), deepcopy(env)
    assert returns(record(policy, given_as(env), "run", 3, rendered=0, max_steps=600)) == [600] * 3
    assert pickle.dumps(env) == before
    np.testing.assert_equal(env.step(0), untouched.step(0))
    np.testing.assert_equal(env.reset(), untouched.reset())


@pytest.mark.slow
def test_the_lab_keeps_the_statistics_of_the_recording_while_training_goes_on(live):
    env, policy = live
    run = record(policy, env, "run", 2, rendered=0)
    env.obs_rms.update(np.full((5000, 4), 9.0))
    assert run.evaluate(2)["mean"] == 500


def test_a_factory_that_loads_its_statistics_has_them_frozen(live):
    def with_statistics():
        env = normalising()
        env.obs_rms.mean, env.obs_rms.var = live[0].obs_rms.mean, live[0].obs_rms.var
        return env

    assert returns(record(live[1], with_statistics, "run", 3, rendered=0)) == [500] * 3


@pytest.mark.parametrize("make_env", [normalising, lambda: trained_in(normalising(), steps=0)])
def test_a_factory_that_gives_fresh_statistics_is_refused(make_env, tmp_path):
    with pytest.raises(WorkbenchError, match=r"NormalizeObservation has no statistics.*obs_rms"):
        record(Balancer(), make_env, "run")
    assert not list(tmp_path.iterdir())


def test_training_refuses_fresh_statistics_too(tmp_path):
    with pytest.raises(WorkbenchError, match="leave the wrapper out"):
        trained("gym", tmp_path / "run", **SMALL, env=f"{__file__}:normalising")
    assert not (tmp_path / "run").exists()


class OwnNormaliser(gymnasium.ObservationWrapper):
    total, count = 0.0, 0

    def observation(self, observation):
        self.total, self.count = self.total + observation, self.count + 1
        return observation - self.total / self.count


def test_running_statistics_of_the_users_own_making_are_refused():
    with pytest.raises(WorkbenchError, match="carries something from one episode to the next"):
        record(Wired(), lambda: OwnNormaliser(Cue()), "run")


class Alternating(Cue):
    episodes = 0

    def reset(self, *, seed=None, options=None):
        self.episodes += 1
        return super().reset(seed=self.episodes)


def test_a_live_environment_plays_its_episodes_in_turn_as_in_the_users_loop():
    env = Alternating()
    saved = record(Wired(), env, "run", 6).episodes()
    own = [env.reset()[0].tolist() for _ in range(6)]
    assert saved["steps/observation"][saved["episodes/first_row"]].tolist() == own


def test_a_live_box2d_task_can_still_be_used():
    pytest.importorskip("Box2D")
    env, untouched = (trained_in(gymnasium.make("LunarLander-v3"), 20) for _ in range(2))
    record(Stateless(), env, "run", 2)
    np.testing.assert_allclose(env.reset()[0], untouched.reset()[0])


@pytest.mark.slow
def test_the_history_of_box2ds_solver_is_no_reason_to_refuse():
    pytest.importorskip("Box2D")
    kicking = TorchPolicy.from_forward(
        lambda _, t: ((t + torch.arange(4)).sin(), t + 2), torch.zeros(1)
    )
    for seed in range(4):
        run = record(kicking, "BipedalWalker-v3", "run", 1, seed, rendered=0, max_steps=30)
    assert run.checkpoints() == [1, 2, 3, 4]


def scaled_as_cleanrl_does(env):
    env = wrappers.NormalizeReward(wrappers.RecordEpisodeStatistics(env))
    return wrappers.TransformReward(env, lambda reward: np.clip(reward, -0.5, 0.5))


@pytest.mark.slow
def test_returns_are_in_the_tasks_own_units():
    run = record(
        Balancer(), lambda: scaled_as_cleanrl_does(gymnasium.make("CartPole-v1")), "run", 3
    )
    assert returns(run) == run.episodes()["episodes/final_episode.r"].tolist() == [500] * 3
    assert run.evaluate(2)["mean"] == 500


def test_a_policy_that_reads_the_reward_gets_it_as_in_training():
    env = trained_in(wrappers.NormalizeReward(Paying()))
    saved = record(Echo(), env, "run", 1).episodes()
    assert saved["steps/reward"][:3].tolist() == [1, 2, 3]
    assert saved["steps/hidden"][1, 1] == pytest.approx(1 / np.sqrt(env.return_rms.var))
    with pytest.raises(WorkbenchError, match="return_rms"):
        record(Echo(), lambda: wrappers.NormalizeReward(Paying()), "other")


def cartpole(wrapper=lambda env: env, *arguments, **options):
    return lambda: wrapper(gymnasium.make("CartPole-v1", **options), *arguments)


def lake(**options):
    return lambda: gymnasium.make("FrozenLake-v1", **options)


def scaled_by(factor):
    return cartpole(wrappers.TransformObservation, lambda seen: seen * factor, None)


class Maze(Cue):
    def __init__(self, walls):
        super().__init__()
        self.walls = walls


@pytest.mark.slow
@pytest.mark.parametrize(
    ("one", "other"),
    [
        (cartpole(), cartpole(max_episode_steps=50)),
        (Cue, lambda: wrappers.TimeLimit(Cue(), 5)),
        (cartpole(wrappers.DelayObservation, 1), cartpole(wrappers.DelayObservation, 9)),
        (lake(), lake(desc=["SF", "HG"])),
        (lambda: Maze(np.eye(40)), lambda: Maze(np.eye(40)[::-1])),
        (scaled_by(1), scaled_by(2)),
        (scaled_by(1), cartpole(wrappers.TransformObservation, lambda seen: -seen, None)),
    ],
)
def test_tasks_that_differ_are_told_apart(one, other):
    first = record(Stateless(), one, "run", 1, rendered=0)
    assert record(Stateless(), one, "run", 1, rendered=0).checkpoints() == [1, 2]
    with pytest.raises(WorkbenchError, match="was recorded in"):
        record(Stateless(), other, "run", 1, rendered=0)
    second = record(Stateless(), other, "other", 1, rendered=0)
    tasks = [(run.scoring.environment(), run.scoring.task()) for run in (first, second)]
    assert tasks[0] != tasks[1]


def test_a_label_says_what_differs():
    delayed = cartpole(wrappers.DelayObservation, 2, max_episode_steps=50)
    label = record(Stateless(), delayed, "run", 1, rendered=0).config.task.env
    assert label == "CartPole-v1 with DelayObservation(delay=2), max_episode_steps=50"


@pytest.mark.slow
@pytest.mark.parametrize("env", ["CartPole-v1", cartpole(max_episode_steps=50)])
def test_max_steps_can_lengthen_an_episode(env):
    assert returns(record(Balancer(), env, "long", 1, rendered=0, max_steps=700)) == [700]
    run = record(Balancer(), env, "run", 1, rendered=0)
    assert run.evaluate(2, changes={"max_steps": 1000})["scores"] == [1000, 1000]


def as_old_gym(name, *bases):
    return type(name, bases, {"__module__": "gym.core"})


class NoSeed(Cue):
    def reset(self):
        return super().reset()[0]


class NoInfoAtReset(Cue):
    def reset(self, **options):
        return super().reset(**options)[0]


class FourValues(Cue):
    def step(self, action):
        seen, reward, over, _, info = super().step(action)
        return seen, reward, over, info


OLD_GYM = {
    "its class": as_old_gym("TimeLimit"),
    "its spaces": type("Mine", (Cue,), {"observation_space": as_old_gym("Box")()}),
    "reset without a seed": NoSeed,
    "reset without info": NoInfoAtReset,
    "four values": FourValues,
    "four values under a wrapper": lambda: wrappers.TimeLimit(FourValues(), 9),
}


@pytest.mark.parametrize("name", OLD_GYM)
def test_the_message_for_an_old_environment_names_gym_and_shimmy(name):
    with pytest.raises(WorkbenchError, match=r"old gym.*shimmy"):
        record(Wired(), OLD_GYM[name], "run")


def test_info_may_be_none():
    class Silent(Cue):
        def reset(self, **options):
            return super().reset(**options)[0], None

        def step(self, action):
            return *super().step(action)[:4], None

    run = record(Wired(), Silent, "run", 3, signals={"cue": lambda env: env.cue})
    assert run.evaluate(3)["scores"] == returns(run) == [1] * 3


@pytest.mark.parametrize(
    ("env", "message"),
    [
        (type("Duel", (), {"possible_agents": [0, 1]}), "is a Duel.*several agents"),
        (type("Parts", (Cue,), {"action_space": spaces.Dict()}), "Parts's action space Dict"),
        (lambda: gymnasium.make_vec("Acrobot-v1", 2), r"VectorEnv.*envs\[0\]"),
    ],
)
def test_a_task_that_is_out_of_scope_is_named_with_the_cause(env, message):
    with pytest.raises(WorkbenchError, match=message) as refusal:
        record(Wired(), env, "run")
    assert "CartPole" not in str(refusal.value)


class Stream(gymnasium.Env):
    """Trials of four steps without end, as in NeuroGym. Only `seed` seeds it."""

    observation_space = spaces.Box(-2, 2, (1,))
    action_space = spaces.Discrete(2)

    def __init__(self):
        self.seed(None)

    def seed(self, seed):
        self.rng = np.random.RandomState(seed)

    def reset(self, *, seed=None, options=None):
        self.cue, self.steps = self.rng.randint(2), 0
        return np.float32([2 * self.cue - 1 + self.rng.randn() / 10]), {}

    def step(self, action):
        self.steps += 1
        if self.steps < 4:
            return np.float32([0]), 0.0, False, False, {"new_trial": False}
        reward = float(action == self.cue)
        return self.reset()[0], reward, False, False, {"new_trial": True}


def test_the_documented_wrapper_makes_each_trial_an_episode():
    names = {}
    exec(next(code for code in examples_in("agents.md", "python") if "OneTrial" in code), names)
    policy = TorchPolicy(
        lambda o, h: h + o, torch.zeros(1), action=lambda _, h: h[:, 0].gt(0).long()
    )
    run = record(policy, lambda: names["OneTrial"](Stream()), "run", 20)
    assert run.episodes()["episodes/length"].tolist() == [4] * 20
    assert returns(run) == [1] * 20
    assert run.probe(only="memory")["memory_cost"] == pytest.approx(0.5, abs=0.2)
