"""Training a racing run. Starting and resuming are the same thing."""

from concurrent.futures import Executor
from importlib.util import find_spec
from threading import Event

from workbench.compute.workers import result_of
from workbench.core.errors import CannotStart, WorkbenchError
from workbench.racing.config import config_of
from workbench.racing.stages import encoding, held_out, pilot, rnn, rollouts, search, vae
from workbench.racing.stages.common import Training
from workbench.store import RunWriter
from workbench.store.stages import STAGES


def train(run: RunWriter, stop: Event, executor: Executor) -> None:
    """Finish each stage in turn, or save and raise `Stopped`."""
    training = Training(run, config_of(run), run.manifest.seed, stop, executor)
    networks_trained = training.config.rnn.iterations in run.stage("rnn").parts()
    if not networks_trained:
        # In a worker, which on a cluster is the machine that must have torch and the device.
        try:
            result_of(executor.submit(_check_torch, training.config.training.device), stop)
        except WorkbenchError as error:
            if (run.path / STAGES).exists():  # it has work to keep
                raise
            raise CannotStart(str(error)) from error
    for stage in (pilot, rollouts, vae, encoding, rnn, search, held_out):
        stage.run_stage(training)


def _check_torch(device: str) -> None:
    if find_spec("torch") is None:
        raise WorkbenchError(
            "Training CarRacing needs PyTorch, which is not installed; "
            "PyPI does not have it for Intel Macs or Windows on ARM"
        )
    if device != "cpu":
        from workbench.racing.networks.device import check_device  # only workers import torch

        check_device(device)
