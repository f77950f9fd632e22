"""Wheel contact describes the frame in its own row, in new runs and in those of format 1."""

import json
import shutil
from concurrent.futures import ThreadPoolExecutor

import h5py
import numpy as np
import pytest

from tests.racing.small import StopIn
from tests.support import RETIRED, ROOT, config_of, trained
from workbench import NinePointFilter, WorkbenchError, open_run, studies
from workbench.plots.selection import Selection
from workbench.racing import audit, editing, episodes, stock
from workbench.racing.browsing import read_episode
from workbench.racing.simulator import FastSimulator
from workbench.racing.stages import rollouts
from workbench.racing.tracks import make_tracks
from workbench.store import reopen_run

pytestmark = pytest.mark.slow

FIXTURE = ROOT / "tests/fixtures/format-1/racing"
HUBS = np.array([-1.1 + 1.6j, 1.1 + 1.6j, -1.1 - 1.64j, 1.1 - 1.64j])  # right + ahead × i
# However it is steered, a wheel covers a circle of the first radius, and lies within the second.
INNER_RADIUS, OUTER_RADIUS = 0.28, 0.64
THREE_FILES = {
    "rollouts": 30,
    "rollout_steps": 1000,
    "rollouts_per_track": 6,
    "pilot_share": 0,
    "held_steps": 10,
    "vae_rollouts": 20,
    "epochs": 2,
    "latent": 3,
    "vae_data": "on-road",
}


def distance_to_road(track, position, heading):
    """For each row, from the nearest wheel's hub to the nearest tile; 0 if it is on one."""
    tracks = make_tracks([track])
    corners = tracks.road[0, : tracks.tiles[0]] @ [1, 1j]
    edges = np.roll(corners, -1, axis=1) - corners
    distances = []
    for place, angle in zip(position @ [1, 1j], heading, strict=True):
        hubs = place + HUBS * np.exp(1j * angle)
        along_edge = (hubs[:, None, None] - corners) / edges  # [wheel, tile, edge]
        inside = np.abs(np.sign(along_edge.imag).sum(axis=2)) == 4
        beside = np.abs((along_edge - along_edge.real.clip(0, 1)) * edges)
        distances.append(0 if inside.any() else beside.min())
    return np.array(distances)


def contradicted(track, position, heading, on_road):
    """The steps at which the geometry rules the label out."""
    distance = distance_to_road(track, position, heading)
    return np.flatnonzero(np.where(on_road, distance > OUTER_RADIUS, distance < INNER_RADIUS))


def assert_agrees_with_the_geometry(record):
    columns = [episodes.split(record, name) for name in ("position", "heading", "on_road")]
    assert any(np.ptp(on_road.astype(int)) for on_road in columns[-1]), "a car leaves the road"
    for track, *rows in zip(record["episodes/track"], *columns, strict=True):
        assert contradicted(track, *rows).tolist() == []


def to_format_1(folder):
    """Make a new run look as format 1 left it: contact is one step late, and its counts wrong."""
    for path in folder.glob("stages/rollouts/*.h5"):
        with h5py.File(path, "r+") as file:
            file.attrs.clear()
            late = np.roll(file["steps/on_road"][...], 1)
            late[file["episodes/first_row"][...]] = True
            file["steps/on_road"][...] = late
    for log in folder.glob("stages/*/log.jsonl"):
        lines = [json.loads(line) for line in log.read_text().splitlines()]
        for line in lines:
            line.pop("format", None)
            for name in line.keys() & {"off_road", "wheels_off", "wrong_cuts"}:
                line[name] += 1
        log.write_text("".join(f"{json.dumps(line)}\n" for line in lines))


@pytest.mark.parametrize("simulator", ["fast", "gymnasium"])
def test_new_rollouts_agree_with_the_geometry(simulator):
    settings = {"rollouts": 8, "rollout_steps": 40, "flying_share": 1, "rollouts_per_track": 8}
    config = config_of("racing", simulator=simulator, **settings)
    record, _ = rollouts.collect(config, 0, range(8))
    assert_agrees_with_the_geometry(record)


def test_stock_contact_is_box2ds_overlap_in_the_same_frame(stock_rollouts):
    reference = stock_rollouts[0]
    actions = iter(reference.actions)
    drive = stock.drive(0, lambda frame: next(actions), len(reference.actions))
    assert not reference.on_road.all()
    assert drive.steps["on_road"].tolist() == reference.on_road.tolist()


def test_the_fast_simulator_says_where_the_car_is_now():
    cars = FastSimulator(make_tracks([0]), [0] * 12, np.arange(12) * 20)
    cars.set_flying(np.arange(12), np.full(12, 90.0), np.zeros(12))
    poses, on_road = [], []
    for _ in range(40):
        cars.step([(0.3, 1, 0)] * 12)
        poses.extend(cars.poses)
        on_road.extend(cars.on_road)
    poses = np.array(poses)
    assert not all(on_road)
    assert contradicted(0, poses[:, :2], poses[:, 2], on_road).tolist() == []


def test_asking_for_contact_does_not_change_the_drive():
    asked, left_alone = (FastSimulator(make_tracks([0]), [0]) for _ in range(2))
    for _ in range(150):
        assert asked.on_road.shape == (1,)
        assert asked.step([(0.05, 1, 0)]) == left_alone.step([(0.05, 1, 0)])
    assert (asked.poses == left_alone.poses).all()


@pytest.mark.parametrize("checkpoint", [4, 256])
def test_saved_stock_drives_agree_with_the_geometry(checkpoint):
    assert_agrees_with_the_geometry(open_run(RETIRED / "racing").episodes(checkpoint))


@pytest.mark.parametrize("number", [2, 113], ids=["in the sample", "drawn again"])
def test_a_saved_rollout_agrees_with_the_geometry(number):
    episode = read_episode(open_run(RETIRED / "racing"), None, number)
    columns = [episode.steps[name] for name in ("position", "heading", "on_road")]
    assert contradicted(episode.fact("track"), *columns).tolist() == []


def test_saved_rollouts_are_labelled_as_new_ones_to_their_last_frame():
    run = open_run(RETIRED / "racing")
    pool = editing.pool_job(run).result()
    again = [
        rollouts.collect(run.config, run.manifest.seed, range(first, first + 200))[0]
        for first in (0, 200)
    ]
    on_road = np.concatenate([record["steps/on_road"] for record in again])
    last_rows = np.cumsum(pool.lengths[:400]) - 1
    assert (on_road[last_rows] != on_road[last_rows - 1]).any(), "the last step matters"
    assert (pool.truth["steps/on_road"][last_rows] == on_road[last_rows]).all()


def test_the_gallery_shows_no_car_that_is_wholly_on_grass():
    run = open_run(RETIRED / "racing")
    pool = editing.pool_job(run).result()
    steps = audit.mistakes(pool.apply_filter(NinePointFilter()))["wrong_cuts"]
    assert 0 < (steps >= 0).sum() < 10
    for rollout in np.flatnonzero(steps >= 0).tolist():
        episode = read_episode(run, None, rollout + run.config.training.saved_episodes)
        distance = distance_to_road(
            episode.fact("track"), episode.steps["position"], episode.steps["heading"]
        )
        assert distance[steps[rollout]] < OUTER_RADIUS


def test_late_counts_are_made_again_from_the_rollouts_that_remain():
    report, table = audit.audit(open_run(RETIRED / "racing"))
    assert report["wrong_cut_share"] == pytest.approx(0.005, abs=0.001)
    assert report["scored"]["rollouts"] == 1600
    assert np.isnan(report["wrong_cuts"]), "the count over all 12,000 is not known"
    assert "counted again on the 1,600 rollouts" in table.note


def test_late_counts_are_absent_where_no_rollout_remains():
    report, table = audit.audit(open_run(RETIRED / "filter-study/cut/seed-0"))
    assert np.isnan(report["precision"])
    assert 0.2 < report["kept_share"] < 0.4
    assert "lacks rollouts that are needed to count again" in table.note


def test_what_the_networks_received_shows_no_late_count():
    run = open_run(RETIRED / "racing")
    table = run.study.view("data").draw([run], Selection())
    assert [row[2] for row in table.rows] == ["–", "–"]
    assert "one step late" in table.note


def counts_of(run):
    report, _ = audit.audit(run)
    return {name: value for name, value in report.items() if name != "run"}


@pytest.fixture(scope="module")
def encoded_run(tmp_path_factory):
    folder = tmp_path_factory.mktemp("runs") / "new"
    return trained("racing", folder, stop=StopIn(folder, "encoding", 3), **THREE_FILES)


@pytest.mark.parametrize(("stage", "lines"), [("rollouts", 1), ("vae", 3), ("encoding", 1)])
def test_a_format_1_run_that_is_resumed_counts_as_a_new_one(stage, lines, encoded_run, tmp_path):
    folder = tmp_path / "old"
    trained("racing", folder, stop=StopIn(folder, stage, lines), **THREE_FILES)
    to_format_1(folder)
    with reopen_run(studies.Run(folder)) as writer, ThreadPoolExecutor(1) as executor:
        studies.train(writer, StopIn(folder, "encoding", 3), executor)
    assert counts_of(open_run(folder)) == counts_of(encoded_run)


def test_a_file_of_a_later_format_is_refused(tmp_path):
    folder = shutil.copytree(FIXTURE, tmp_path / "run")
    with h5py.File(folder / "episodes/0000000006.h5", "r+") as file:
        file.attrs["format"] = 99
    with pytest.raises(WorkbenchError, match="is in format 99; upgrade workbench"):
        open_run(folder).episodes()


@pytest.mark.parametrize("name", ["episodes/length", "episodes/tiles"])
def test_a_damaged_format_1_file_is_named(name, tmp_path):
    folder = shutil.copytree(FIXTURE, tmp_path / "run")
    with h5py.File(folder / "episodes/0000000006.h5", "r+") as file:
        file[name][0] = 0
    with pytest.raises(WorkbenchError, match=f"0000000006.h5 is damaged: {name}"):
        open_run(folder).episodes()
