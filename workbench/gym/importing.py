"""Other tools' episodes as a gym run."""

from functools import partial
from pathlib import Path

from workbench.core.progress import format_count
from workbench.gym.config import UNKNOWN_TASK, GymConfig, GymTaskConfig, OriginConfig
from workbench.gym.recording import new_run
from workbench.importers.datasets import Dataset
from workbench.store.parts import PartWriter

_CHECKPOINT = 1  # the number of an imported run's only checkpoint


def import_episodes(dataset: Dataset, out: Path, seed: int) -> list[str]:
    """Make a finished run in `out`, and return lines that say what was found and assumed."""
    task = GymTaskConfig().model_copy(update={"env": dataset.env or UNKNOWN_TASK})
    with new_run(out, GymConfig(task=task, origin=OriginConfig(kind="imported")), seed) as run:
        writer = PartWriter(partial(run.add_part, _CHECKPOINT))
        for episode in dataset.episodes():
            writer.add(episode)
        index = writer.index(list(dataset.signals), list(dataset.remarks))
        if (seeds := dataset.seeds()) is not None:
            index["episodes/seed"] = seeds
        run.add_checkpoint(_CHECKPOINT, {"returns": index["episodes/reward"]}, index)
        run.set_status("finished")
    lengths = index["episodes/length"]
    units = int(index["units/size"].sum()) if "units/size" in index else 0
    hidden = f"hidden states of {format_count(units, 'units')}" if units else "no hidden states"
    steps = format_count(int(lengths.sum()), "steps")
    summary = f"{format_count(len(lengths), 'episodes')} of {steps} in all"
    signals = [f"Signals: {', '.join(dataset.signals)}."] if dataset.signals else []
    return [f"Imported {summary}, with {hidden}.", *signals, *dataset.remarks]
