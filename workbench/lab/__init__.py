"""The lab: what a recurrent network remembers, and whether it uses that.

Each function takes a *source*: a saved run or its name, a runner, or, where nothing is played
again, `Episodes`. It returns a result with a `finding`, a `verdict`, named numbers, `plot()`,
`table()` and `to_dict()`. Given a list or a sweep, it returns each seed's result and the interval
over seeds, as `OverSeeds`.

Example:
    >>> result = lab.steer("capture", "arrival_step", episodes=200)
    >>> result.verdict
    'shown'
"""

from workbench.analysis.simple_method import Answer, define_method
from workbench.core.errors import Unanswerable
from workbench.lab.ablation import AblationResult, InterventionResult, ablate, intervene
from workbench.lab.added import AddedResult, apply
from workbench.lab.checkpoints import ThroughTrainingResult, through_training
from workbench.lab.conditions import AverageResult, TrajectoriesResult, average, trajectories
from workbench.lab.decoding import DecodingResult, decode
from workbench.lab.dimension import DimensionResult, memory_dimension
from workbench.lab.dynamics import FixedPointsResult, fixed_points
from workbench.lab.generalisation import GeneralisationResult, generalise
from workbench.lab.memory import MemoryResult, memory_test
from workbench.lab.over_seeds import ArmResult, OverSeeds
from workbench.lab.pruning import PruningResult, prune
from workbench.lab.rebuilding import RebuildResult, RebuiltState, rebuild
from workbench.lab.responses import PsychometricCurve, TuningCurve, psychometric, tuning
from workbench.lab.results import Result
from workbench.lab.sharing import workers
from workbench.lab.similarities import SimilarityResult, similarity
from workbench.lab.steering import SteeringResult, steer
from workbench.lab.swapping import SwapResult, swap
from workbench.lab.tables import ResultTable
from workbench.lab.transplanting import TransplantMatrix, TransplantResult, transplant

__all__ = [
    "AblationResult",
    "AddedResult",
    "Answer",
    "ArmResult",
    "AverageResult",
    "DecodingResult",
    "DimensionResult",
    "FixedPointsResult",
    "GeneralisationResult",
    "InterventionResult",
    "MemoryResult",
    "OverSeeds",
    "PruningResult",
    "PsychometricCurve",
    "RebuildResult",
    "RebuiltState",
    "Result",
    "ResultTable",
    "SimilarityResult",
    "SteeringResult",
    "SwapResult",
    "ThroughTrainingResult",
    "TrajectoriesResult",
    "TransplantMatrix",
    "TransplantResult",
    "TuningCurve",
    "Unanswerable",
    "ablate",
    "apply",
    "average",
    "decode",
    "define_method",
    "fixed_points",
    "generalise",
    "intervene",
    "memory_dimension",
    "memory_test",
    "prune",
    "psychometric",
    "rebuild",
    "similarity",
    "steer",
    "swap",
    "through_training",
    "trajectories",
    "transplant",
    "tuning",
    "workers",
]
