import errno
import json
import os
import random

import h5py
import numpy as np
import pytest

from tests.support import TINY, contents, resumed, trained
from workbench import WorkbenchError, open_run
from workbench.store import hdf5, reopen_run
from workbench.store.events import as_line, read_events


def edit_manifest(folder, **fields):
    path = folder / "run.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | fields))


def test_arrays_come_back_as_they_were_written(tmp_path):
    arrays = {
        "a/b": np.arange(6, dtype=np.float32).reshape(2, 3).T,
        "names": np.array(["max", "捕獲"]),
    }
    hdf5.write(tmp_path / "x.h5", arrays)
    read = hdf5.read(tmp_path / "x.h5")
    for name, array in arrays.items():
        assert read[name].tolist() == array.tolist()
    with pytest.raises(WorkbenchError, match=r"x\.h5 is damaged: it has no dataset c"):
        read["c"]


@pytest.mark.slow
def test_a_flipped_bit_never_changes_a_number_silently(finished_run, tmp_path):
    original = finished_run.path / "checkpoints/0000000000.h5"
    expected = hdf5.read(original)
    content = original.read_bytes()
    rng = random.Random(0)
    caught = 0
    for _ in range(100):
        flipped = bytearray(content)
        flipped[rng.randrange(len(content))] ^= 1 << rng.randrange(8)
        (tmp_path / "x.h5").write_bytes(flipped)
        try:
            read = hdf5.read(tmp_path / "x.h5")
        except WorkbenchError:
            caught += 1
        else:
            assert all(read[name].tobytes() == array.tobytes() for name, array in expected.items())
    assert caught > 50


@pytest.mark.parametrize("trick", ["external storage", "virtual", "huge", "link"])
def test_a_file_cannot_lead_outside_itself_or_fill_memory(trick, tmp_path):
    hdf5.write(tmp_path / "private.h5", {"x": np.arange(4, dtype="u1")})
    with h5py.File(tmp_path / "x.h5", "w") as file:
        if trick == "external storage":
            file.create_dataset("x", (4,), "u1", external=[(str(tmp_path / "private.h5"), 0, 4)])
        elif trick == "virtual":
            layout = h5py.VirtualLayout((4,), "u1")
            layout[:] = h5py.VirtualSource(tmp_path / "private.h5", "x", (4,))
            file.create_virtual_dataset("x", layout)
        elif trick == "huge":
            file.create_dataset("x", (10**6, 10**6), "f8", chunks=(10, 10))
        else:
            file["x"] = h5py.ExternalLink(str(tmp_path / "private.h5"), "x")
    with pytest.raises(WorkbenchError, match="is damaged"):
        hdf5.read(tmp_path / "x.h5")["x"]


def test_a_lost_last_checkpoint_does_not_pass_for_the_finished_network(run_copy):
    (run_copy / "checkpoints/0000007680.h5").unlink()
    with pytest.raises(WorkbenchError, match=r"0000007680\.h5 is missing"):
        open_run(run_copy).weights()
    assert open_run(run_copy).weights(checkpoint=0)["input"].shape == (40, 84)


def test_weights_that_do_not_fit_the_config_never_reach_a_kernel(run_copy):
    config = open_run(run_copy).manifest.config
    edit_manifest(run_copy, config=config | {"network": config["network"] | {"neurons": 64}})
    with pytest.raises(WorkbenchError, match=r"has shape \(40, 84\), but the run needs \(64, 84\)"):
        open_run(run_copy).evaluate()


def test_a_message_names_a_seed_with_its_arm(run_copy, tmp_path):
    (tmp_path / "cut").mkdir()
    run = open_run(run_copy.rename(tmp_path / "cut" / "seed-0"))
    with pytest.raises(WorkbenchError, match=r"^cut/seed-0 has no checkpoint 1234567"):
        run.checkpoint(1234567)


def test_a_newer_format_says_to_upgrade(run_copy):
    edit_manifest(run_copy, format=3, config="laid out differently")
    with pytest.raises(WorkbenchError, match="format 3; upgrade"):
        open_run(run_copy)


def test_a_run_saved_again_on_windows_reads_the_same(run_copy, finished_run):
    for name in ("run.json", "events.jsonl"):
        text = (run_copy / name).read_text()
        (run_copy / name).write_text(f"{text}\n", encoding="utf-8-sig", newline="\r\n")
    assert open_run(run_copy).metrics["reward"].tolist() == finished_run.metrics["reward"].tolist()


@pytest.mark.parametrize("line_end", ["\n", "\r"])
def test_a_whole_last_line_counts_without_its_line_end(line_end, run_copy):
    lines = (run_copy / "events.jsonl").read_text().splitlines()
    (run_copy / "events.jsonl").write_text(line_end.join(lines))
    assert len(open_run(run_copy).metrics["reward"]) == len(lines)


@pytest.mark.parametrize(
    "line", ['{"a": true}', '{"a": "1"}', "[1]", '{"a": 1', "[" * 10**5], ids=range(5)
)
def test_a_line_that_is_not_numbers_is_named(line, tmp_path):
    (tmp_path / "log").write_text(f'{{"a": 1}}\n{line}\n')
    with pytest.raises(WorkbenchError, match="line 2 is not a JSON object of numbers"):
        read_events(tmp_path / "log")


def test_any_number_reads_back_exactly(tmp_path):
    any_bits = np.frombuffer(np.random.default_rng(0).bytes(8 * 5000), np.float64)
    events = [{"a": value} for value in (*any_bits.tolist(), 7, 7.0, None, np.nan, -np.inf)]
    (tmp_path / "log").write_bytes(b"".join(map(as_line, events)))
    assert repr(read_events(tmp_path / "log")) == repr(events)


def test_a_lost_setting_is_not_replaced_by_its_default(run_copy):
    config = open_run(run_copy).manifest.config
    del config["task"]["blank"]
    edit_manifest(run_copy, config=config)
    with pytest.raises(WorkbenchError, match=r"it has no task\.blank"):
        open_run(run_copy)


def test_status_follows_the_lock(run_copy):
    edit_manifest(run_copy, status="training")
    run = open_run(run_copy)
    assert run.status == "interrupted"
    with reopen_run(run):
        assert run.status == "training"
    assert run.status == "interrupted"


def test_a_full_disk_is_named_and_loses_nothing(tmp_path, monkeypatch, finished_run):
    folder = tmp_path / "run"
    fsync = os.fsync

    def filling(descriptor):
        if (folder / "episodes/.0000003840.h5.partial").exists():
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
        fsync(descriptor)

    with monkeypatch.context() as patched, pytest.raises(WorkbenchError, match="No space left"):
        patched.setattr(os, "fsync", filling)
        trained("capture", folder, **TINY)
    assert open_run(folder).status == "failed"
    assert not list(folder.rglob("*.partial"))
    assert (resumed(folder).weights()["input"] == finished_run.weights()["input"]).all()


def test_reading_writes_nothing_and_callers_cannot_spoil_it(run_copy):
    before = contents(run_copy)
    run = open_run(run_copy)
    run.verify()
    run.evaluate(episodes=10)
    run.weights()["input"][:] = 0
    run.metrics["reward"][:] = 9
    assert run.weights()["input"].any()
    assert run.metrics["reward"].max() < 1
    assert contents(run_copy) == before
