"""A Stable-Baselines3 model plays with the inputs of its training, or is refused."""

from pathlib import Path

import gymnasium
import numpy as np
import pytest
import torch
from sb3_contrib import CrossQ, RecurrentPPO
from stable_baselines3 import DQN, PPO, SAC, HerReplayBuffer
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.envs import BitFlippingEnv
from stable_baselines3.common.vec_env import VecEnvWrapper, VecFrameStack, VecNormalize

from workbench import WorkbenchError, open_run, record

SMALL = {"n_steps": 32, "batch_size": 32, "n_epochs": 1, "seed": 0}
LSTM = SMALL | {"policy_kwargs": {"lstm_hidden_size": 4, "net_arch": [8]}}
ZOO_HEADER = "!!python/object/apply:collections.OrderedDict\n"


def briefly(policy, env="Pendulum-v1", out="run", **options):
    return record(policy, env, out, 1, rendered=0, max_steps=8, **options).episodes()


def own_states(model, envs):
    """The actor's h and c through eight steps of the model's own loop, from seed 0."""
    if normaliser := model.get_vec_normalize_env():
        normaliser.training = False
    envs.seed(0)
    seen, state, states = envs.reset(), None, []
    for _ in range(8):
        action, state = model.predict(seen, state, deterministic=True)
        states.append(np.ravel(state))
        seen, *_ = envs.step(action)
    return states


STACKS = {
    "alone": lambda envs: VecFrameStack(envs, 3),
    "after VecNormalize": lambda envs: VecFrameStack(VecNormalize(envs), 3),
    "before VecNormalize": lambda envs: VecNormalize(VecFrameStack(envs, 3)),
}


@pytest.mark.slow
@pytest.mark.parametrize("given", ["an id", "its VecEnv", "a function of its VecEnv"])
@pytest.mark.parametrize("stack", STACKS)
def test_a_frame_stack_plays_as_in_its_own_loop(stack, given):
    envs = STACKS[stack](make_vec_env("Pendulum-v1"))
    model = RecurrentPPO("MlpLstmPolicy", envs, **LSTM).learn(32)
    env = {"an id": "Pendulum-v1", "its VecEnv": envs}.get(given, lambda: envs)
    hidden = briefly(model, env)["steps/hidden"]
    np.testing.assert_allclose(hidden, own_states(model, envs), atol=1e-5)


def test_a_stack_that_pads_otherwise_is_refused():
    envs = STACKS["alone"](make_vec_env("Pendulum-v1"))
    model = RecurrentPPO("MlpLstmPolicy", envs, **LSTM)

    def stacked(padding):
        env = gymnasium.make("Pendulum-v1")
        env = gymnasium.wrappers.FrameStackObservation(env, 3, padding_type=padding)
        return gymnasium.wrappers.FlattenObservation(env)

    with pytest.raises(WorkbenchError, match="pads with zeros"):
        briefly(model, lambda: stacked("reset"))
    hidden = briefly(model, lambda: stacked("zero"))["steps/hidden"]
    np.testing.assert_allclose(hidden, own_states(model, envs), atol=1e-5)


def stacked_pendulum():
    return STACKS["alone"](make_vec_env("Pendulum-v1"))


@pytest.mark.slow
def test_an_archive_cannot_say_how_it_was_stacked_so_the_user_must():
    model = RecurrentPPO("MlpLstmPolicy", envs := stacked_pendulum(), **LSTM)
    model.save("model.zip")
    with pytest.raises(WorkbenchError, match="function that returns the stacked VecEnv"):
        briefly("model.zip")
    hidden = briefly("model.zip", f"{__file__}:stacked_pendulum")["steps/hidden"]
    np.testing.assert_allclose(hidden, own_states(model, envs), atol=1e-5)
    assert len(open_run("run", trust=True).evaluate(2)["scores"]) == 2


def test_a_vector_wrapper_that_we_do_not_know_is_refused():
    class Negated(VecEnvWrapper):
        def reset(self):
            return -self.venv.reset()

        def step_wait(self):
            seen, *rest = self.venv.step_wait()
            return -seen, *rest

    with pytest.raises(WorkbenchError, match="wrapper Negated"):
        briefly(PPO("MlpPolicy", Negated(make_vec_env("Pendulum-v1")), **SMALL))


def test_other_action_bounds_are_refused():
    one = np.float32(1)
    rescaled = gymnasium.wrappers.RescaleAction(gymnasium.make("Pendulum-v1"), -one, one)
    with pytest.raises(WorkbenchError, match=r"acts in Box\(-1.0, 1.0.*RescaleAction"):
        briefly(PPO("MlpPolicy", rescaled, **SMALL))


@pytest.mark.slow
@pytest.mark.parametrize("scales_rewards", [True, False])
def test_the_values_units_do_not_change_with_the_flags_for_evaluation(scales_rewards):
    envs = VecNormalize(make_vec_env("Pendulum-v1"), norm_reward=scales_rewards)
    model = PPO("MlpPolicy", envs, **SMALL).learn(64)
    saved = briefly(model)
    seen = torch.tensor(envs.normalize_obs(saved["steps/observation"]))
    expected = envs.unnormalize_reward(model.policy.predict_values(seen).detach().numpy()[:, 0])
    envs.training = envs.norm_reward = False
    for value in (saved["steps/value"], briefly(model, out="again")["steps/value"]):
        np.testing.assert_allclose(value, expected, rtol=1e-4)


def test_a_value_whose_units_cannot_be_known_is_left_out():
    envs = VecNormalize(make_vec_env("Pendulum-v1"))
    PPO("MlpPolicy", envs, **SMALL).learn(32).save("model.zip")
    envs.training = envs.norm_reward = False
    envs.save("vecnormalize.pkl")
    assert "steps/value" not in briefly("model.zip")
    assert "No value was recorded" in (run := open_run("run")).study.training_plan.warnings(run)[1]


def test_a_model_that_was_saved_twice_still_needs_its_statistics():
    envs = VecNormalize(make_vec_env("Pendulum-v1"))
    PPO("MlpPolicy", envs, **SMALL).learn(32).save("model.zip")
    PPO.load("model.zip", env=envs).save("model.zip")
    with pytest.raises(WorkbenchError, match="was trained with VecNormalize"):
        briefly("model.zip")


def test_an_off_policy_model_must_be_given_its_statistics_or_none():
    envs = VecNormalize(make_vec_env("Pendulum-v1"))
    model = SAC("MlpPolicy", envs, buffer_size=50).learn(20)
    model.save("model.zip")
    envs.save("statistics.pkl")
    for unknown in ("model.zip", SAC.load("model.zip")):
        with pytest.raises(WorkbenchError, match=r"does not save whether.*--normalisation none"):
            briefly(unknown)
    saved = briefly("model.zip", normalisation="statistics.pkl")
    own, _ = model.predict(envs.normalize_obs(saved["steps/observation"]), deterministic=True)
    np.testing.assert_allclose(saved["steps/action"], own, atol=1e-5)


OTHERS = {
    "CrossQ": lambda env: CrossQ("MlpPolicy", env, buffer_size=9, policy_kwargs={"net_arch": [8]}),
    "HER": lambda env: DQN("MultiInputPolicy", env, 1, 99, replay_buffer_class=HerReplayBuffer),
}


@pytest.mark.parametrize("name", OTHERS)
def test_other_saved_algorithms_act_as_their_predict(name):
    make_env = lambda: BitFlippingEnv(4) if name == "HER" else gymnasium.make("Pendulum-v1")  # noqa: E731
    (model := OTHERS[name](make_env())).save("model.zip")
    own, _ = model.predict(make_env().reset(seed=0)[0], deterministic=True)
    saved = briefly("model.zip", make_env, normalisation="none")
    assert saved["steps/action"][0] == pytest.approx(own, abs=1e-6)


@pytest.mark.slow
def test_a_seeded_archive_does_not_reseed_the_caller():
    PPO("MlpPolicy", "Pendulum-v1", **SMALL).save("model.zip")
    before = np.random.get_state()[1].tolist(), torch.get_rng_state().tolist()
    briefly("model.zip")
    open_run("run", trust=True).evaluate(1)
    assert (np.random.get_state()[1].tolist(), torch.get_rng_state().tolist()) == before


def test_a_live_model_stays_in_train_mode():
    model = PPO("MlpPolicy", "Pendulum-v1", **SMALL).learn(32)
    briefly(model)
    assert model.policy.training


def as_zoo_saves(model, env_kwargs="null", config="- - - policy\n    - MlpPolicy\n"):
    Path("Pendulum-v1").mkdir()
    model.save("Pendulum-v1.zip")
    arguments = f"- - - env\n    - Pendulum-v1\n  - - env_kwargs\n    - {env_kwargs}\n"
    Path("Pendulum-v1/args.yml").write_text(ZOO_HEADER + arguments)
    Path("Pendulum-v1/config.yml").write_text(ZOO_HEADER + config)
    return "Pendulum-v1.zip"


@pytest.mark.slow
def test_rl_zoos_arguments_are_applied_and_stamped():
    archive = as_zoo_saves(SAC("MlpPolicy", "Pendulum-v1", buffer_size=1), "g: 2.0")
    assert briefly(archive, signals={"g": lambda env: env.unwrapped.g})["steps/g"][0] == 2
    run = open_run("run", trust=True)
    assert run.config.task.env == "Pendulum-v1 with g=2.0"
    assert "caveat" not in run.evaluate(1)
    arguments = Path("Pendulum-v1/args.yml")
    arguments.write_text(arguments.read_text().replace("2.0", "9.0"))
    with pytest.raises(WorkbenchError, match="observation differs"):
        run.evaluate(1)


@pytest.mark.parametrize("value", ["g: !!python/object/apply:os.mkdir [ran]", "dict(g=2)"])
def test_rl_zoos_arguments_are_never_evaluated(value):
    with pytest.raises(WorkbenchError, match="do not evaluate"):
        briefly(as_zoo_saves(PPO("MlpPolicy", "Pendulum-v1", **SMALL), value))
    assert not Path("ran").exists()


@pytest.mark.slow
def test_rl_zoos_frame_stack_is_applied_after_its_statistics():
    envs = STACKS["after VecNormalize"](make_vec_env("Pendulum-v1"))
    model = RecurrentPPO("MlpLstmPolicy", envs, **LSTM).learn(32)
    config = "- - - frame_stack\n    - 3\n  - - normalize\n    - true\n"
    archive = as_zoo_saves(model, config=config)
    envs.venv.save("Pendulum-v1/vecnormalize.pkl")
    np.testing.assert_allclose(briefly(archive)["steps/hidden"], own_states(model, envs), atol=1e-5)


def test_rl_zoos_wrappers_are_not_left_out():
    config = "- - - env_wrapper\n    - rl_zoo3.wrappers.MaskVelocityWrapper\n"
    with pytest.raises(WorkbenchError, match="trained with env_wrapper"):
        briefly(as_zoo_saves(PPO("MlpPolicy", "Pendulum-v1", **SMALL), config=config))
