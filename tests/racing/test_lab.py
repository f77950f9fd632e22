import numpy as np
import pytest

from workbench import open_run
from workbench.intervention import Intervention
from workbench.racing import fast_driving
from workbench.racing.lab import analyses, recording
from workbench.racing.world_model import saved_world_model


def test_a_clamp_in_the_kernel_is_the_agents_and_an_empty_one_is_the_baseline():
    run = open_run("racing")
    model, controller = saved_world_model(run), run.weights()["controller"]
    held = np.full((250, 96), np.nan, np.float32)

    def ending(held):
        return fast_driving.drive(model, controller[None], [0], 1000, held)

    baseline = ending(None)
    assert (ending(held).poses == baseline.poses).all()
    for neurons in (slice(0, 32), slice(32, 96)):
        held[:], held[10:, neurons] = np.nan, 0.1
        drive = recording.drive(model, controller, 0, held)
        assert (drive.activity[10:, neurons] == np.float32(0.1)).all()
        assert drive.score < baseline.scores[0] - 100
    held[10:] = 0.1  # then nothing that it sees matters, so rounding cannot grow
    assert recording.drive(model, controller, 0, held).score == pytest.approx(
        ending(held).scores[0], abs=4
    )


def test_watching_a_drive_gives_its_saved_z_and_h():
    run = open_run("racing")
    saved, rows = run.episodes(), slice(0, 400, 4)
    seen = recording.watched(
        saved_world_model(run), saved["steps/frames"][rows], saved["steps/action"][rows]
    )
    np.testing.assert_allclose(
        seen, np.hstack([saved["steps/z"], saved["steps/h"]])[rows], atol=1e-3
    )


def test_left_is_positive_on_a_circle():
    angles = np.linspace(0, 2 * np.pi, 200, endpoint=False)
    anticlockwise = np.column_stack([50 * np.cos(angles), 50 * np.sin(angles), angles])
    curvature, side = recording.road_at(anticlockwise, np.array([[0.0, 47.0], [52.0, 0.0]]))
    assert curvature == pytest.approx([1 / 50] * 2, rel=1e-3) and side == pytest.approx([3, -2])


def test_the_probes_read_the_road_and_clamping_z_costs_the_lap():
    run = open_run("racing")
    readout = analyses.readout_job(run, None).result()
    for r2 in readout.whole.values():
        assert (
            r2["network"] > max(0.5, r2["untrained"], r2["elapsed time"]) and r2["shuffled"] < 0.02
        )
    effects = analyses.effects_job(run, None, Intervention("clamp", tuple(range(32)))).result()
    assert effects.baseline.mean() > 880 and effects.clamped[0].mean() < 300


def test_probe_lists_every_neuron_of_z_and_h(small_run):
    report, tables = small_run.probe(intervention=Intervention("clamp", (6,), value=1.0))
    assert [each["name"] for each in report["neurons"]][4:7] == ["z4", "h0", "h1"]
    assert len(report["intervention"]["random"]) == 6, "the other units of h"
    assert "h1 clamped at 1" in tables[-1].note
