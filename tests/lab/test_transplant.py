"""A donor's state as a receiver's memory: the pair, the matrix and the saved intervention."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest

from tests.gym.projects import project
from tests.known_answers.parts import Setting, Trial, Wired, at_start, reporting
from tests.known_answers.transplants import Rotated
from workbench import GymRunner, WorkbenchError, figure, lab, open_run, record
from workbench.analysis.transplant import DONOR, transplant_job
from workbench.cli import main
from workbench.comparison.transplants import Transplants, columns_job, networks_of
from workbench.compute.jobs import OtherNetwork
from workbench.core.errors import Unanswerable
from workbench.core.memory_moment import EVERY_STEP, When
from workbench.core.places import RunPlace
from workbench.core.transplanting import Receiver, Transplant, fit_map
from workbench.export.drawing import draw
from workbench.export.recipe import Beside, Panel, Recipe, RunSource
from workbench.export.session import Moment, Session
from workbench.plots.selection import Selection
from workbench.runs.trust import Untrusted
from workbench.studies.references import Reference
from workbench.studies.sources import networks_in

GRU, LSTM = "delayed-cue/gru/seed-0", "delayed-cue/lstm/seed-1"


def holders(*cues, episodes=60, asked=0):
    """Runners that each hold one of two cues. Their task asks for the cue `asked`."""
    setting = Setting("transplant", 0)
    setting.units = 6

    def draw_trial(rng, steps):
        signs = rng.choice([-1, 1], 2)
        return Trial(at_start(signs, steps), int(signs[asked] > 0))

    task = setting.task(draw_trial, 2)
    policies = (
        Wired(setting, 1, lambda seen, work, cue=cue: work + seen[:, [cue]], reporting(True))
        for cue in cues
    )
    return [GymRunner(task, policy, episodes=episodes) for policy in policies]


def from_run(run, when=None):
    place, when = RunPlace(path=run.path, identity=run.manifest.identity), when or When()
    return Transplant(place, run.resolve(None), when.event, when.step)


@pytest.mark.parametrize("seed", range(5))
def test_the_fit_finds_an_affine_map_at_any_scale_and_ignores_a_constant(seed):
    rng = np.random.default_rng(seed)
    given = np.c_[rng.normal(size=(300, 5)) * 10 ** rng.uniform(-4, 4, 5), np.full(300, 0.1)]
    wanted = given @ (rng.normal(size=(6, 3)) / given.std(axis=0).clip(1e-4)[:, None]) + 7
    fitted = fit_map(given[:200], wanted[:200], np.arange(200) // 4)
    np.testing.assert_allclose(fitted.of(given[200:]), wanted[200:], atol=1e-4)


def test_a_donors_nan_is_refused_since_it_would_leave_the_receivers_own_state():
    fitted = fit_map(*np.random.default_rng(0).normal(size=(2, 40, 2)), np.arange(40))
    with pytest.raises(Unanswerable, match="finite"):
        fitted.of(np.full((1, 2), np.nan))


@pytest.mark.parametrize("moment", [{}, {"step": 2}, {"when": "end"}])
def test_a_rotated_copy_transplants_perfectly_and_its_controls_fail(moment):
    (receiver,) = holders(0)
    turned = Rotated(receiver.policy, Setting("turn", 0).rotation(6))
    result = lab.transplant(GymRunner(receiver.make_env, turned), receiver, **moment)
    assert (result.verdict, result.share, result.mean_return) == ("shown", 1, 1)
    assert max(result.controls[name].share for name in ("last_step", "other_episode")) < 0.5
    assert result.training == "cannot tell"


def test_a_donor_of_another_cue_is_not_shown_and_has_nothing_to_receive():
    holder, other = holders(0, 1)
    assert lab.transplant(other, holder).verdict == "not shown"
    reverse = lab.transplant(holder, other)
    assert (reverse.verdict, "not shown to use" in reverse.finding) == ("not shown", True)


def test_the_matrix_has_donors_as_rows_and_no_share_for_a_receiver_without_memory():
    result = lab.transplant(holders(0, 0, 1))
    assert result.matrix[:2, :2].tolist() == [[1, 1], [1, 1]]
    assert (result.matrix[2, :2] < 0.5).all()
    assert np.isnan(result.matrix[:, 2]).all()
    assert "another's memory in 2 of 4 pairs" in result.finding
    assert "No state was transplanted into seed-2" in result.finding.replace("networks/", "")


@pytest.mark.slow
def test_arms_that_hold_different_cues_transplant_only_within_themselves():
    arms = {f"cue-{cue}": holders(*[cue] * 4, episodes=30, asked=cue) for cue in (0, 1)}
    result = lab.transplant(arms)
    assert (result.verdict, result.within, result.p) == ("shown", 1, pytest.approx(1 / 35))
    assert result.between < 0.5


@pytest.mark.slow
def test_the_command_prints_the_matrix_of_the_lab(capsys):
    names = ["capture-paper", "capture"]
    assert main(["similarity", *names, "--method", "transplant", "--json"]) == 0
    printed = json.loads(capsys.readouterr().out)["matrix"]
    assert printed[0][1] == pytest.approx(lab.transplant(*names).share)


def test_a_receivers_episodes_are_shown_once_however_many_donors_there_are(monkeypatch):
    shows, show = [], GymRunner.show
    monkeypatch.setattr(GymRunner, "show", lambda *given: shows.append(1) or show(*given))
    lab.transplant(holders(0, 0, 0, episodes=30))
    assert len(shows) == 3


def test_the_matrix_fills_cell_by_cell_and_has_no_finding_until_it_is_whole():
    compared = networks_of(networks_in(holders(0, 0, episodes=30)).runs)
    steps = columns_job(compared, When()).steps()
    so_far = [Transplants(compared, step.so_far()) for step in steps if step.so_far]
    assert {np.isfinite(found.matrix).sum() for found in so_far} == {0, 1, 2, 3, 4}
    assert not any(found.finding for found in so_far)


def test_runs_whose_spaces_differ_are_refused():
    with pytest.raises(WorkbenchError, match="observations differ"):
        lab.transplant("capture", GRU)


@pytest.mark.slow
def test_capture_needs_its_training_to_transplant():
    result = lab.transplant("capture-paper", "capture")
    assert (result.verdict, result.training) == ("shown", "shown")
    assert result.mean_return > 0.8 > 0.72 > result.controls["untrained"].mean_return


@pytest.mark.slow
@pytest.mark.parametrize(("donor", "receiver"), [("capture-paper", "capture"), (GRU, LSTM)])
def test_the_intervention_plays_the_very_episodes_that_were_scored(donor, receiver):
    donor, receiver = open_run(donor), open_run(receiver)
    found = transplant_job(
        OtherNetwork(donor, donor.resolve(None)), receiver, None, When()
    ).result()
    runner, scored = receiver.runner(), found.returns[DONOR]
    episode = np.abs(scored - found.worth.unaltered).argmax()
    played = runner.rollout(runner.lab_starts[[episode]], from_run(donor, found.worth.when))
    assert played.fact("reward") == pytest.approx(scored[episode])
    assert played.fact("reward") != pytest.approx(found.worth.unaltered[episode])


@pytest.mark.slow
@pytest.mark.parametrize("when", [When(EVERY_STEP), When("start", 24)])
def test_a_driver_is_given_its_own_state_at_the_right_decision(when, monkeypatch):
    runner = open_run("racing").runner()
    tracks, show = runner.lab_starts[:10], runner.show
    monkeypatch.setattr(runner, "test_starts", tracks)
    monkeypatch.setattr(runner, "show", lambda starts, _: show(starts, 10))
    own = runner.carried_states(tracks[:1])[0]
    _, from_others = Receiver(runner, when, tracks).edits_from(runner.watcher())
    offsets = from_others.offsets_at(np.array([21]))[:, 0]
    nearest = np.abs(offsets[:, None] - own[1:40:4]).mean(axis=2).min(axis=0).argmin()
    assert 1 + 4 * nearest == 21


@pytest.fixture
def recorded():
    """Two recordings of a user's own code, and a recipe in which one donates to the other."""
    project("mine")
    for name in ("donor", "receiver"):
        record("mine/agent.py:Policy", "mine/task.py:Task", name, 2, rendered=0)
    donor, receiver = open_run("donor"), open_run("receiver")
    beside = Beside(run=RunSource.to(receiver), intervention=from_run(donor))
    panel = Panel.of("activity", [receiver], Selection()).model_copy(update={"beside": beside})
    return donor, Recipe(panels=(panel,))


def test_trust_in_the_receiver_is_no_trust_in_the_donor(recorded):
    with pytest.raises(Untrusted, match="donor"):
        open_run("receiver", trust=True).runner().rollout([0], from_run(recorded[0]))


def test_a_recipe_names_its_donor_relatively_and_finds_it_once_moved(recorded):
    file = Path("pair.recipe.json")
    file.write_bytes(recorded[1].as_bytes(file))
    saved = json.loads(file.read_text())["panels"][0]["beside"]["intervention"]
    assert saved["donor"]["path"] == "donor"
    shutil.move("donor", "elsewhere")
    with pytest.raises(WorkbenchError, match="donor has gone"):
        figure(file, trust=True)
    (drawn,) = draw(Recipe.read(file), [Path("elsewhere")], trust=True)
    assert drawn.panel.beside.intervention.donor.path.name == "elsewhere"


def test_a_session_names_a_bundled_donor_as_bundled_and_follows_its_move():
    donor, file = open_run("capture-paper"), Path("a.session.json")
    selection = Selection(intervention=from_run(donor))
    session = Session(shown=Moment(run=Reference.to(open_run("capture")), selection=selection))
    file.write_bytes(session.as_bytes(file))
    assert '"bundled:capture-paper"' in file.read_text()
    assert Session.read(file) == session
    moved = session.with_run_moved(session.references()[-1], Path("/new"))
    assert moved.shown.selection.intervention.donor.path == Path("/new")
