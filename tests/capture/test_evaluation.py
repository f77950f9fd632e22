import gymnasium
import numpy as np
import pytest

from tests.support import config_of
from workbench import open_run
from workbench.capture import evaluation, network, scenarios
from workbench.capture.config import CaptureTaskConfig
from workbench.capture.constants import CONDITIONS
from workbench.capture.table_one import PUBLISHED, table_one
from workbench.studies import load_preset

BUNDLED = ["capture", "capture-paper"]


@pytest.mark.slow
@pytest.mark.parametrize("name", BUNDLED)
def test_a_bundled_run_is_its_preset(name):
    run = open_run(name)
    run.verify()
    preset = load_preset("capture-long" if name == "capture" else name)
    assert (run.status, run.config) == ("finished", preset.config)


@pytest.mark.slow
@pytest.mark.parametrize("name", BUNDLED)
def test_a_bundled_run_reaches_table_ones_numbers(name):
    run = open_run(name)
    report = run.evaluate(seed=12345)
    saved = evaluation.saved_scores(run.checkpoint())
    for condition in CONDITIONS:
        ours, paper = report[condition], report["paper"][condition]
        assert paper["reward"] <= ours["reward"] < report["ideal"]["reward"]
        assert ours["capture_rate"] >= paper["capture_rate"]
        assert ours["distance"] <= paper["distance"]
        assert saved[condition].reward == pytest.approx(ours["reward"], abs=0.005)


@pytest.mark.slow
def test_the_public_agent_scores_the_same_in_gymnasium():
    run = open_run("capture")
    env = gymnasium.make("workbench/ObjectCapture-v0", condition="max")
    agent = run.agent()
    starts = scenarios.draw_conditions(run.config.task, 200, scenarios.CaptureStream.HELD_OUT, 3)[
        "max"
    ]
    rewards = []
    for scenario in starts:
        observation, _ = env.reset(options=dict(zip(starts.dtype.names, scenario, strict=True)))
        agent.reset()
        over = False
        while not over:
            observation, reward, terminated, truncated, _ = env.step(agent.act(observation))
            over = terminated or truncated
        rewards.append(reward)
    reported = run.evaluate(episodes=200, seed=3)["max"]
    assert reported["reward"] == pytest.approx(np.mean(rewards), abs=1e-3)
    assert reported["reward_std"] == pytest.approx(np.std(rewards), abs=1e-3)


def test_the_ideal_agent_is_the_papers():
    ideal = open_run("capture").evaluate()["ideal"]
    assert ideal["reward"] == pytest.approx(0.841, abs=0.002)
    assert ideal["distance"] == pytest.approx(0.13, abs=0.005)
    assert ideal["capture_rate"] == 1


def column(table, title):
    index = [column.title for column in table.columns].index(title)
    return [row[index] for row in table.rows]


def test_distance_is_over_caught_episodes():
    score = evaluation.ConditionScore.of(np.array([0.81, -0.1, 0.0, 0.72]), np.array([0.2, 0.4]))
    assert (score.reward, score.capture_rate, score.distance) == pytest.approx((0.3575, 0.5, 0.3))


def test_there_is_no_distance_without_a_catch():
    task = CaptureTaskConfig()
    scores = evaluation.held_out_scores(network.zero_parameters(config_of("capture")), task, 50)
    assert scores["max"].capture_rate == 0
    assert column(table_one(scores, task, 0), "Ours")[-1] == "–"


def test_one_failure_in_many_never_reads_as_all_caught():
    almost = evaluation.ConditionScore.of(np.ones(10**6), np.ones(10**6 - 1))
    table = table_one(dict.fromkeys(PUBLISHED, almost), CaptureTaskConfig(), 1)
    assert column(table, "Ours")[column(table, "Measure").index("Caught, %")] == "99.99"


def saved_table(task):
    return table_one(evaluation.saved_scores(open_run("capture").checkpoint()), task, 1)


def test_the_table_gives_the_papers_numbers_on_its_task():
    assert column(saved_table(CaptureTaskConfig()), "Paper")[::3] == ["0.760", "99.1", "0.30"]


@pytest.mark.parametrize("change", [{"blank": "object"}, {"catch_radius": 2.0}, {"max_steps": 40}])
def test_the_table_withholds_the_papers_numbers_on_another_task(change):
    assert set(column(saved_table(CaptureTaskConfig(**change)), "Paper")[:9]) == {"not comparable"}


def test_the_tables_rows_name_the_changed_setting():
    last_row = saved_table(CaptureTaskConfig(catch_radius=2.0)).rows[-1]
    assert last_row[:4] == ("Task", "catch_radius", "2.0", "1.0")


@pytest.mark.parametrize(
    ("name", "reason"),
    [("capture", None), ("capture-paper", "The task differs from the paper's: blank = object.")],
)
def test_the_json_says_why_a_run_is_not_comparable(name, reason):
    assert open_run(name).evaluate(episodes=10)["not_comparable"] == reason


def test_the_untrained_network_is_the_papers():
    weights = open_run("capture-paper").weights(checkpoint=0)
    assert {name: array.shape for name, array in weights.items()} == {
        "input": (40, 84),
        "recurrent": (40, 40),
        "hidden_bias": (40,),
        "output": (4, 40),
        "output_bias": (4,),
    }
    assert (weights["recurrent"] == 4 * np.eye(40)).all()
