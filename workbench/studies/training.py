"""Starting and resuming a run of any study."""

from concurrent.futures import BrokenExecutor, CancelledError, Executor
from contextlib import AbstractContextManager, suppress
from pathlib import Path
from threading import Event

from workbench import store
from workbench.compute.workers import Stopped
from workbench.core.errors import WorkbenchError
from workbench.runs.trust import require_trust
from workbench.studies.presets import Preset
from workbench.studies.registry import study_named


def new_run(preset: Preset, folder: Path, seed: int) -> AbstractContextManager[store.RunWriter]:
    """Create a run and hold its lock. `store.reopen_run` does the same for an existing one."""
    return store.create_run(
        folder.expanduser(), preset.study.name, preset.name, seed, preset.config.model_dump()
    )


def train(run: store.RunWriter, stop: Event, executor: Executor) -> None:
    """Train until the run is finished or `stop` is set, and record how it ended.

    Args:
        run: From `new_run`, or from `store.reopen_run` to resume.
        stop: Set it from another thread to make the trainer save and return.
        executor: Runs the study's jobs. The results do not depend on which kind it is.
    """
    if run.manifest.status == "finished":
        return
    study = study_named(run.manifest.study)
    require_trust(run.path, study.training_plan.code(study.config_of(run)), run.trusted)
    run.set_status("training")
    try:
        try:
            study.train(run, stop, executor)
        except (BrokenExecutor, CancelledError) as error:  # the second: its workers were ended
            cause = str(error) or "A worker process died"
            raise WorkbenchError(f"{cause}; resume the run to carry on") from error
    except Stopped:
        run.set_status("stopped")
    except Exception as error:
        with suppress(WorkbenchError):  # a full disk fails this too, and the first cause matters
            run.set_status("failed", str(error))
        raise
    else:
        run.set_status("finished")
