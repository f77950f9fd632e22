"""Episodes per second of both presets, against the paper's method in plain torch."""

import tempfile
import time
from pathlib import Path
from threading import Event

import numpy as np
import torch

from tests.benchmarks.report import finish, report
from workbench import open_run, studies
from workbench.capture.environment import ObjectCaptureEnv
from workbench.compute.workers import Workers

TARGETS = {"capture-paper": 400, "capture": 2500}


def plain_torch_rate(episodes=300):
    """Starts from trained weights, so that its episodes are as long as those in a real run."""
    torch.set_num_threads(1)
    run = open_run("capture-paper")
    env = ObjectCaptureEnv()
    rng = np.random.default_rng(0)
    w = {name: torch.tensor(array, requires_grad=True) for name, array in run.weights().items()}
    optimiser = torch.optim.SGD(w.values(), lr=0.01)

    def update(observation, hidden):
        drive = w["input"] @ observation + w["recurrent"] @ hidden + w["hidden_bias"]
        return torch.sigmoid(drive) - 0.5

    def q_values(hidden):
        return torch.sigmoid(w["output"] @ hidden + w["output_bias"])

    started = time.perf_counter()
    for episode in range(episodes):
        seen = [torch.from_numpy(env.reset(seed=episode)[0])]
        over = False
        while not over:
            hidden = torch.zeros(40)
            for observation in seen:
                hidden = update(observation, hidden)
            q = q_values(hidden)
            action = int(rng.integers(4) if rng.random() < 0.025 else q.argmax())
            observation, target, terminated, truncated, _ = env.step(action)
            seen.append(torch.from_numpy(observation))
            over = terminated or truncated
            if not over:
                with torch.no_grad():
                    next_q = q_values(update(seen[-1], hidden))
                target += run.config.learner.discount * float(next_q.max())
            optimiser.zero_grad()
            ((max(target, 0.1) - q[action]) ** 2 / 2).backward()
            optimiser.step()
    return episodes / (time.perf_counter() - started)


def training_rate(preset):
    """A whole run, with its validation, checkpoints and worker; compiling is left out."""
    chosen = studies.load_preset(preset)
    with tempfile.TemporaryDirectory() as folder:
        with studies.new_run(chosen, Path(folder), 0) as writer, Workers() as executor:
            studies.train(writer, Event(), executor)
        return chosen.config.training.episodes / open_run(folder).progress.seconds


if __name__ == "__main__":
    baseline = plain_torch_rate()
    report("plain torch", f"{baseline:,.1f} episodes/s")
    for preset, target in TARGETS.items():
        rate = training_rate(preset)
        report(
            preset,
            f"{rate:,.0f} episodes/s, {rate / baseline:,.0f}×",
            rate / baseline >= target,
            f"{target:,}×",
        )
    finish()
