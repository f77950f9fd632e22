"""Training a racing run. Starting and resuming are the same thing."""

from concurrent.futures import Executor
from threading import Event

from workbench.racing.config import config_of
from workbench.racing.stages import encoding, held_out, rnn, rollouts, search, vae
from workbench.racing.stages.common import Training
from workbench.store import RunWriter


def train(run: RunWriter, stop: Event, executor: Executor) -> None:
    """Finish each stage in turn, or save and raise `Stopped`."""
    training = Training(run, config_of(run), run.manifest.seed, stop, executor)
    for stage in (rollouts, vae, encoding, rnn, search, held_out):
        stage.run_stage(training)
