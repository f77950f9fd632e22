"""What a run offers follows from what its study has."""

import numpy as np
import pytest

from workbench import Episodes, Study, WorkbenchError, store
from workbench.analysis.panels import views_for
from workbench.plots.selection import Selection
from workbench.runs.study import StudyRun
from workbench.studies.authoring import Settings


class Recorded(Study):
    name = "recorded"
    config_type = Settings

    def episodes(self, run, checkpoint):
        return Episodes.from_arrays(run.episodes(checkpoint))


def drawn(name, folder, **steps):
    episodes = Episodes(
        np.array([3]), {"reward": np.arange(3.0), **steps}, {"reward": np.array([3.0])}
    )
    with store.create_run(folder / "run", "recorded", "", 0, {}) as writer:
        writer.add_checkpoint(1, {"weights/none": np.zeros(1)}, episodes.as_arrays())
    (view,) = [view for view in views_for(Recorded()) if view.name == name]
    return view.draw([StudyRun(folder / "run", Recorded())], Selection())


def test_without_a_runner_there_are_no_interventions():
    names = {view.name for view in views_for(Recorded())}
    grouped = {"group-means", "group-returns", "psychometric", "scree"}
    grouped |= {"tuning", "tuning-all", "tuning-map"}
    assert names == {"episodes", "signals", "activity", "trajectories", "neurons", *grouped}


def test_episodes_alone_can_be_scrubbed(tmp_path):
    (line,) = drawn("signals", tmp_path).marks
    assert line.y.tolist() == [0, 1, 2]


@pytest.mark.parametrize("name", ["activity", "trajectories", "neurons"])
def test_without_hidden_states_the_lab_says_so(name, tmp_path):
    with pytest.raises(WorkbenchError, match="no hidden states"):
        drawn(name, tmp_path)


def test_hidden_states_need_no_description(tmp_path):
    assert drawn("neurons", tmp_path, hidden=np.eye(3)[:, :2]).rows == [(0,), (1,)]


def test_a_method_that_nothing_would_call_is_refused():
    with pytest.raises(TypeError, match="environment belongs in its Scoring"):
        type("Mistaken", (Study,), {"environment": lambda self, run: "maze"})
