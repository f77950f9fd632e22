"""Runs as a stranger would send them, each of which names code that leaves a trace."""

import base64
import json
import pickle
import zipfile

from tests.gym import tasks
from tests.gym.test_training import SMALL
from tests.support import StopAfter, plan_of, swept, trained
from workbench import record

KINDS = ("policy", "env file", "env module", "archive")


class _Trace:
    def __init__(self, canary):
        self.canary = canary

    def __reduce__(self):
        return open, (str(self.canary), "w")


def _edit(path, old, new):
    path.write_text(path.read_text().replace(json.dumps(old), json.dumps(new)))


def strangers_run(kind, folder, monkeypatch):
    """The run's folder, and the file that appears once any of its code has run."""
    file, canary = tasks.with_canary(folder)
    run = folder / "run"
    if kind == "policy":
        record(f"{file}:Wired", f"{file}:Cue", run, 20)
    elif kind == "archive":
        record(tasks.named("Wired"), tasks.named("Cue"), run, 20)
        with zipfile.ZipFile(folder / "model.zip", "w") as archive:
            serialised = base64.b64encode(pickle.dumps(_Trace(canary))).decode()
            trap = {":type:": "", ":serialized:": serialised}
            archive.writestr("data", json.dumps({"clip_range": 0.2, "policy_class": trap}))
        sources = json.loads((run / "sources.json").read_text())
        sources["1"] |= {"policy": str(folder / "model.zip"), "env": "CartPole-v1"}
        (run / "sources.json").write_text(json.dumps(sources))
    else:
        trained("gym", run, 0, StopAfter(run, 1), **SMALL, env=f"{file}:Cue")
        if kind == "env module":
            module = f"strangers_{folder.parent.name.replace('-', '_')}"
            registering = "gymnasium.register('Cue-v0', Cue)\n"
            (folder / f"{module}.py").write_text(file.read_text() + registering)
            monkeypatch.syspath_prepend(folder)
            saved = json.loads((run / "run.json").read_text())["config"]["task"]["env"]
            (run / "sources.json").unlink()
            _edit(run / "run.json", saved, f"{module}:Cue-v0")
    canary.unlink(missing_ok=True)
    return run, canary


def strangers_sweep(folder):
    """One that has not begun, so that resuming it would make new runs."""
    file, canary = tasks.with_canary(folder)
    stop = StopAfter(folder, 0)
    stop.is_set = lambda: True
    swept(folder / "sweep", plan_of({"a": {}}, 2, "gym", SMALL | {"env": f"{file}:Cue"}), stop)
    return folder / "sweep", canary
