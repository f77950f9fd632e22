import shutil

import h5py
import numpy as np
import pytest

from tests.support import CRASHING_DRIVER
from workbench import open_run
from workbench.analysis.ablations import effects_job
from workbench.analysis.probes import readout_job
from workbench.analysis.report import lab_report
from workbench.core.edits import Edits, NeuronValues
from workbench.core.interventions import Clamp
from workbench.plots.selection import Selection
from workbench.racing import fast_driving
from workbench.racing.agent import RacingAgent
from workbench.racing.lab import recording
from workbench.racing.road import road_at
from workbench.racing.simulator import FastSimulator
from workbench.racing.tracks import make_tracks
from workbench.racing.world_model import saved_world_model

pytestmark = pytest.mark.slow


def imposing(values):
    """From [decision, neuron], for the bundled agent, which decides at every fourth step."""
    return Edits(values=(NeuronValues(range(96), np.repeat(values, 4, axis=0)[None]),))


def test_an_empty_clamp_is_the_baseline_and_one_on_z_or_h_costs_the_lap():
    run = open_run("racing")
    model = saved_world_model(run)
    controller = run.weights()["controller"]
    imposed = np.full((250, 96), np.nan, np.float32)

    def ending(edits):
        return fast_driving.drive(model, controller[None], [0], 1000, edits)

    baseline = ending(Edits())
    assert (ending(imposing(imposed)).poses == baseline.poses).all()
    for neurons in (slice(0, 32), slice(32, 96)):
        imposed[:] = np.nan
        imposed[10:, neurons] = 0.1
        (drive,) = recording.drives(model, controller, [0], imposing(imposed))
        assert (drive.steps["hidden"][10:, neurons] == np.float32(0.1)).all()
        assert drive.fact("reward") < baseline.scores[0] - 100


@pytest.mark.parametrize("neurons", [range(96), range(3, 96, 5)], ids=["all", "some"])
def test_the_kernel_clamps_each_neuron_at_its_own_value_for_each_decision(neurons):
    run = open_run("racing")
    model = saved_world_model(run)
    rng = np.random.default_rng(0)
    imposed = np.full((250, 96), np.nan, np.float32)
    imposed[:, neurons] = rng.uniform(-1, 1, (250, len(neurons)))
    # The controller reads only those. Nothing that it sees matters, so rounding cannot grow.
    controller = np.zeros((3, 97), np.float32)
    controller[:, neurons] = rng.normal(0, 0.1, (3, len(neurons)))
    controller[:, -1] = (0, -1, -1)

    car = FastSimulator(make_tracks([0]), [0])
    agent = RacingAgent(model, controller, 0, imposing(imposed))
    in_kernel = fast_driving.drive(model, controller[None], [0], 60, imposing(imposed))
    for _ in range(in_kernel.steps[0]):
        car.step([agent.act(car.frames()[0])])
    assert car.speeds[0] > 1
    np.testing.assert_allclose(in_kernel.poses, car.poses, atol=0.01)


def test_watching_a_drive_gives_its_saved_z_and_h():
    run = open_run("racing")
    saved = run.episodes()
    rows = slice(0, 400, 4)
    seen = recording.replay_activity(
        saved_world_model(run), saved["steps/frames"][rows], saved["steps/action"][rows]
    )
    np.testing.assert_allclose(
        seen, np.hstack([saved["steps/z"], saved["steps/h"]])[rows], atol=1e-3
    )


def test_left_is_positive_on_a_circle():
    angles = np.linspace(0, 2 * np.pi, 200, endpoint=False)
    anticlockwise = np.column_stack([50 * np.cos(angles), 50 * np.sin(angles), angles])
    curvature, side = road_at(
        anticlockwise, np.array([[0.0, 47.0], [52.0, 0.0]]), np.array([1.6, 0])
    )
    assert curvature == pytest.approx([1 / 50] * 2, rel=1e-3)
    assert side == pytest.approx([3, -2])


def test_the_road_has_no_value_for_a_car_that_is_lost_in_the_grass_or_faces_backwards():
    angles = np.linspace(0, 2 * np.pi, 200, endpoint=False)
    circle = np.column_stack([50 * np.cos(angles), 50 * np.sin(angles), angles])
    positions = np.array([[60.0, 0.0], [70.0, 0.0], [50.0, 0.0]])
    road = road_at(circle, positions, np.array([1, 0, 2]))
    assert np.isnan(road).tolist() == [[False, True, True]] * 2


def test_the_probes_read_the_road():
    run = open_run("racing")
    readout = readout_job(run, None).result()
    for r2 in readout.whole.values():
        assert r2["network"] > max(0.5, r2["untrained"], r2["elapsed time"])
        assert r2["shuffled"] < 0.02


def test_clamping_z_costs_the_lap():
    effects = effects_job(open_run("racing"), None, Clamp(tuple(range(32)))).result()
    assert effects.baseline.mean() > 880
    assert effects.altered.mean() < 300


def test_probe_lists_every_neuron_of_z_and_h(small_run):
    clamp = Clamp((6,), value=1.0)
    report = small_run.probe(intervention=clamp, only="neurons")
    assert [neuron["name"] for neuron in report["neurons"]][4:7] == ["z4", "h0", "h1"]
    assert len(report["intervention"]["random"]) == 6, "the other units of h"
    assert "h1 clamped at 1" in lab_report(small_run, None, clamp, "neurons").tables["effects"].note


def clamp_map(run, selection):
    """The plot, and its drives by their names."""
    plot = run.study.view("clamp").draw([run], selection)
    return plot, {mark.label.partition(":")[0]: mark for mark in plot.marks}


def test_a_clamps_baseline_is_the_saved_crash_that_is_on_show():
    run = open_run(CRASHING_DRIVER)
    _, drives = clamp_map(run, Selection(checkpoint=256))
    assert drives["baseline"].label == "baseline: 376"
    assert (drives["baseline"].x == run.episodes(256)["steps/position"][:1000, 0]).all()


def test_a_clamped_drive_is_the_saved_one_until_the_clamp_begins(small_run, short_stock):
    clamp = Clamp(tuple(range(12)), value=50.0, first_step=20)
    _, drives = clamp_map(small_run, Selection(intervention=clamp))
    saved = small_run.episodes()["steps/position"]
    clamped = np.column_stack([drives["clamped"].x, drives["clamped"].y])
    assert (drives["baseline"].x == saved[:, 0]).all()
    assert (clamped[:21] == saved[:21]).all()
    assert (clamped[-1] != saved[-1]).any()


def test_a_drive_that_does_not_repeat_is_not_called_the_baseline(small_run, short_stock, tmp_path):
    folder = shutil.copytree(small_run.path, tmp_path / "from-another-machine")
    with h5py.File(max(folder.glob("episodes/*.h5")), "r+") as file:
        file["steps/position"][10:] += 0.5
    clamp = Clamp((0,), value=1.0)
    plot, drives = clamp_map(open_run(folder), Selection(intervention=clamp))
    assert drives.keys() == {"road", "saved drive", "driven again, no clamp", "clamped"}
    assert "does not repeat the saved drive" in plot.note


def test_the_agents_drive_is_not_called_a_rollouts_baseline():
    plot, drives = clamp_map(open_run("racing"), Selection(episode=2))
    assert drives.keys() == {"road", "agent, no clamp"}
    assert plot.note.startswith("This is not the rollout on show.")
