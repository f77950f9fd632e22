"""The `device` setting. No test has a GPU, so they are all simulated."""

import os
import sys
from unittest.mock import Mock

import pytest
import torch

from tests.racing.small import SMALL, StopIn
from tests.support import ROOT, trained
from workbench import WorkbenchError, open_run, studies
from workbench.racing.sharing import share_stages

FIXTURE = ROOT / "tests/fixtures/format-1/racing"
FEW = SMALL | {"rollouts": 2, "rollout_steps": 60}


@pytest.fixture
def cuda(monkeypatch):
    """PyTorch reports a card. What `use_device` sets is put back afterwards."""
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch.backends.cudnn, "deterministic", False)
    monkeypatch.setattr(torch.backends.cudnn, "benchmark", True)
    monkeypatch.setattr(os, "environ", os.environ.copy())


def test_a_gpu_that_is_present_is_not_used_unasked(tmp_path, monkeypatch):
    def found(check_available=False):
        return torch.device("meta") if check_available else None  # it can hold no numbers

    monkeypatch.setattr(torch.accelerator, "current_accelerator", found)
    monkeypatch.setattr(torch.optim.Adam, "_accelerator_graph_capture_health_check", Mock(), False)
    run = trained("racing", tmp_path / "run", stop=StopIn(tmp_path / "run", "rnn"), **FEW)
    assert run.stage("rnn").lines()


@pytest.mark.parametrize("device", ["cuda", "mps"])
def test_an_absent_device_is_named_before_any_training(device, tmp_path, monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    monkeypatch.setattr(torch.backends.mps, "is_available", lambda: False)
    with pytest.raises(WorkbenchError, match=f"device = {device}, but PyTorch .* finds no such"):
        trained("racing", tmp_path / "run", device=device, **FEW)
    assert not (tmp_path / "run").exists()


def test_absent_torch_is_named_before_any_training(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "torch", None)
    with pytest.raises(WorkbenchError, match="Training CarRacing needs PyTorch"):
        trained("racing", tmp_path / "run", **FEW)
    assert not (tmp_path / "run").exists()


def test_a_card_that_is_too_old_is_named_before_any_training(cuda, tmp_path, monkeypatch):
    refusal = RuntimeError("CUDA error: no kernel image is available\nFor debugging, consider…")
    monkeypatch.setattr(torch.nn.Module, "to", Mock(side_effect=refusal))
    with pytest.raises(WorkbenchError, match=r"on it: CUDA error: no kernel image is available\. "):
        trained("racing", tmp_path / "run", device="cuda", **FEW)
    assert not (tmp_path / "run").exists()


def test_both_networks_train_on_the_chosen_device(cuda, tmp_path, monkeypatch):
    stand_in = Mock(return_value=torch.device("cpu"))
    monkeypatch.setattr(torch.cuda, "is_available", Mock(side_effect=[True] + [False] * 1000))
    monkeypatch.setattr("workbench.racing.networks.device.use_device", stand_in)
    monkeypatch.setattr("workbench.racing.networks.trainer.use_device", stand_in)
    folder = tmp_path / "run"
    run = trained("racing", folder, stop=StopIn(folder, "rnn"), device="cuda", **FEW)
    jobs = len(run.stage("vae").lines()) + len(run.stage("rnn").lines())
    assert stand_in.call_count > jobs
    assert {call.args for call in stand_in.call_args_list} == {("cuda",)}


def test_cudnn_is_deterministic_on_cuda(cuda):
    from workbench.racing.networks.device import use_device

    assert use_device("cuda").type == "cuda"
    assert torch.backends.cudnn.deterministic
    assert not torch.backends.cudnn.benchmark


def test_a_run_that_was_saved_without_the_setting_has_the_cpu():
    assert open_run(FIXTURE).config.training.device == "cpu"


@pytest.mark.parametrize(
    ("device", "shared"),
    [("cpu", {"rollouts", "sample", "vae", "encoding", "rnn"}), ("cuda", {"rollouts", "sample"})],
)
def test_networks_are_shared_only_between_runs_on_one_device(device, shared, tmp_path):
    donor = open_run(FIXTURE)
    preset = studies.Preset("racing", "", donor.study, donor.config).changed([("device", device)])
    with studies.new_run(preset, tmp_path / "run", donor.manifest.seed) as writer:
        share_stages(writer, [donor])
    assert {stage.name for stage in (tmp_path / "run/stages").iterdir()} == shared
