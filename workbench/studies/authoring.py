"""What the author of a study imports, beside the names in `workbench` itself.

These names keep working in later releases, wherever their modules move. See docs/extending.md.
"""

from workbench.compute.workers import Stopped as Stopped
from workbench.core.dynamics import Dynamics as Dynamics
from workbench.core.edits import Edits as Edits
from workbench.core.edits import StateMap as StateMap
from workbench.core.episodes import Event as Event
from workbench.core.episodes import UnitGroup as UnitGroup
from workbench.core.messages import Message as Message
from workbench.core.policy import Connection as Connection
from workbench.core.progress import Progress as Progress
from workbench.core.runner import Metric as Metric
from workbench.core.runner import Runner as Runner
from workbench.core.settings import Settings as Settings
from workbench.core.settings import setting as setting
from workbench.plots.plot import Axis as Axis
from workbench.plots.plot import Column as Column
from workbench.plots.plot import Line as Line
from workbench.plots.plot import Plot as Plot
from workbench.plots.plot import Points as Points
from workbench.plots.plot import Table as Table
from workbench.plots.plot import padded_limits
from workbench.plots.view import Page as Page
from workbench.plots.view import View as View
from workbench.runs.browser import Browser as Browser
from workbench.runs.lab_setup import LabSetup as LabSetup
from workbench.runs.lab_types import Landmark as Landmark
from workbench.runs.lab_types import TaskSetting as TaskSetting
from workbench.runs.paper import Paper as Paper
from workbench.runs.scoring import Scoring as Scoring
from workbench.runs.training_plan import TrainingPlan as TrainingPlan
from workbench.runs.wording import Wording as Wording

padded = padded_limits
