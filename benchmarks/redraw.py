"""How long the window takes to draw a changed clamp on a recorded run, beside version 0.5.0."""

import gc
import json
import os
import subprocess
import sys
import time
from dataclasses import replace
from pathlib import Path
from statistics import median

from benchmarks.report import finish, report
from benchmarks.scratch import command_seconds, private_folder, released_code
from benchmarks.window import pause
from tests.support import ROOT

AGENTS = """
import torch, workbench

def policy(rnn, top):
    head = torch.nn.Linear(64, 1)
    return workbench.TorchPolicy(rnn, action=lambda seen, state: head(top(state)))

def gru():
    torch.manual_seed(0)
    return policy(torch.nn.GRU(3, 64), lambda h: h[-1])

def stacked_gru():
    torch.manual_seed(0)
    return policy(torch.nn.GRU(3, 64, 2), lambda h: h[-1])

def stacked_lstm():
    torch.manual_seed(0)
    return policy(torch.nn.LSTM(3, 64, 2), lambda state: state[0][-1])
"""
# Each policy, and a neuron of its first layer. That of an LSTM is in c, which takes most work.
CLAMPED = {"agents.py:gru": 0, "agents.py:stacked_gru": 0, "agents.py:stacked_lstm": 128}
CLAMPED |= {"recurrent-ppo.zip": 256}
CHANGES = 25


def print_redraw_ms(run, neuron):
    """From a clamp's new value to the altered episode on screen. It runs in either version."""
    import pyqtgraph as pg
    from pyqtgraph.util.garbage_collector import GarbageCollector

    from workbench import Clamp
    from workbench.analysis.views.intervening import replays_job
    from workbench.gui.window import MainWindow
    from workbench.runs.trust import trust_within

    application = pg.mkQApp()
    _collector = GarbageCollector()
    with trust_within():
        window = MainWindow([run])
        window.show()
        gc.freeze()
        workspace = window.workspace
        window.pages.turn_to(lambda page: page.title == "Intervene")
        pause(300)
        for name in ("neurons", "effects", "memory"):  # their analyses would share the worker
            window.panels[name].close()
        window.pages.finding.follow([])
        times = []
        for change in range(CHANGES + 3):
            while pause(20) or workspace.analyst.busy:
                pass
            started = time.perf_counter()
            clamp = Clamp((neuron,), value=change / 100)
            workspace.select(replace(workspace.selection, intervention=clamp))
            job = replays_job(workspace.run, workspace.selection)
            while not (job.ready and window.panels["intervention"].has_content):
                pause(1)
            application.processEvents()
            times.append(1000 * (time.perf_counter() - started))
        window.close()
    print(json.dumps(median(times[3:])))


def redraw_ms(code, run, neuron):
    script = f"import runpy; runpy.run_path({__file__!r})['print_redraw_ms']({run!r}, {neuron})"
    command = [sys.executable, "-c", script]
    variables = os.environ | {"PYTHONPATH": str(code)}
    return json.loads(subprocess.check_output(command, env=variables, timeout=60))


if __name__ == "__main__":
    from sb3_contrib import RecurrentPPO

    with private_folder() as folder:
        old = released_code(folder, "8ba6ad6")
        Path("agents.py").write_text(AGENTS)
        RecurrentPPO("MlpLstmPolicy", "Pendulum-v1", seed=0).save("recurrent-ppo.zip")
        for number, (policy, neuron) in enumerate(CLAMPED.items()):
            run = f"run-{number}"
            options = ["--env", "Pendulum-v1", "--episodes", 3, "--rendered", 0, "--out", run]
            command_seconds("record", policy, *options, code=old)
            pairs = [[redraw_ms(code, run, neuron) for code in (old, ROOT)] for _ in range(3)]
            before, now = map(median, zip(*pairs, strict=True))
            figure = f"{now:.0f} ms against {before:.0f} ms, {now / before:.2f}×"
            report(policy, figure, now <= before, "1×")
    finish()
