"""Stable-Baselines3's saved models, and the normalisation that goes with them.

Both kinds of file hold pickles, so only `load_model` and `load_normaliser` need trust.
"""

import json
import pickle
import re
from importlib import import_module
from pathlib import Path
from typing import Any

from workbench.core.errors import WorkbenchError, explaining
from workbench.core.files import read_text
from workbench.core.user_errors import blaming
from workbench.store.importers import archives

NO_NORMALISATION = "none"

_MOST_DESCRIPTION_BYTES = 2**28
# The algorithm, by a setting that only it saves. The first that fits is taken.
_ALGORITHMS = {
    "_last_lstm_states": "sb3_contrib.RecurrentPPO",
    "top_quantiles_to_drop_per_net": "sb3_contrib.TQC",
    "n_quantiles": "sb3_contrib.QRDQN",
    "cg_max_steps": "sb3_contrib.TRPO",
    "clip_range": "stable_baselines3.PPO",
    "gae_lambda": "stable_baselines3.A2C",
    "exploration_rate": "stable_baselines3.DQN",
    "target_policy_noise": "stable_baselines3.TD3",
    "target_entropy": "stable_baselines3.SAC",
}
_MUST_NORMALISE = (
    "{model} was trained with VecNormalize, and plays wrongly without its statistics. {found} "
    f"Give their file as the normalisation, or {NO_NORMALISATION} if it scaled only the rewards"
)


def is_model(policy: object) -> bool:
    """Whether it is one of Stable-Baselines3's algorithms, which this does not import."""
    return any(kind.__name__ == "BaseAlgorithm" for kind in type(policy).__mro__)


def normalisation_of(path: Path) -> str:
    """The file with a saved model's `VecNormalize` statistics, or "none" if it needs none."""
    saved = _description(path)
    has_trained = saved.get("_last_obs") is not None
    if has_trained and saved.get("_last_original_obs") is None:
        return NO_NORMALISATION
    # CheckpointCallback's name for it comes first. RL Zoo's is in a folder beside the model.
    own = re.sub(r"(_\d+_steps)?$", r"_vecnormalize\1", path.stem, count=1)
    found = [file for file in [path.with_name(f"{own}.pkl")] if file.is_file()]
    found = found or [
        file
        for file in (*path.parent.glob("*.pkl"), *path.parent.glob("*/*.pkl"))
        if re.fullmatch(r"(?i)vec_?normali[sz]e", file.stem)
        and (file.parent == path.parent or not any(file.parent.glob("*.zip")))
    ]
    if len(found) == 1:
        return str(found[0])
    if not found and not has_trained:
        return NO_NORMALISATION
    listed = " and ".join(map(str, found))
    where = f"They could be in {listed}." if found else "No vecnormalize.pkl lies beside it."
    raise WorkbenchError(_MUST_NORMALISE.format(model=path, found=where))


def require_no_zoo_wrappers(path: Path) -> None:
    """A bare id would leave out the wrappers with which RL Zoo trained the model."""
    for config in path.parent.glob("*/config.yml"):
        if found := re.search(r"\b(vec_env_wrapper|env_wrapper|frame_stack)\b", read_text(config)):
            raise WorkbenchError(
                f"{config} says that the model was trained with {found[0]}. "
                "Give the environment as a function that applies it"
            )


def load_model(path: Path) -> Any:
    saved = _description(path)
    algorithm = next((name for key, name in _ALGORITHMS.items() if key in saved), None)
    if algorithm is None:
        raise WorkbenchError(f"We do not know the algorithm of {path}; load it in a function")
    package, _, name = algorithm.partition(".")
    try:
        kind = getattr(import_module(package), name)
    except ModuleNotFoundError as error:
        raise WorkbenchError(
            f"{path.name} needs {error.name}: pip install 'rnn-rl-workbench[sb3]'"
        ) from error
    # Playing needs no schedules, whose pickles often fail in another version of Python.
    unused = {"learning_rate": 0.0, "lr_schedule": 0.0, "clip_range": 0.0, "buffer_size": 1}
    with blaming(f"Loading {path.name}"):
        return kind.load(path, device="cpu", custom_objects=unused)


def normaliser_for(model: Any, normalisation: str) -> Any:
    """The `VecNormalize` to apply, or None.

    Args:
        model: A loaded one.
        normalisation: Its file, or "none". If empty, the model's own is taken.
    """
    if normalisation == NO_NORMALISATION:
        return None
    if normalisation:
        path = Path(normalisation).expanduser()
        with explaining(f"read {path}"):
            content = path.read_bytes()
        with blaming(f"Loading {path.name}"):
            normaliser = pickle.loads(content)
        if not hasattr(normaliser, "normalize_obs"):
            raise WorkbenchError(f"{path} holds a {type(normaliser).__name__}, and no VecNormalize")
        return normaliser
    normaliser = model.get_vec_normalize_env()
    if normaliser is None and model._last_original_obs is not None:
        found = "It has been loaded without them."
        raise WorkbenchError(_MUST_NORMALISE.format(model="The model", found=found))
    return normaliser


def _description(path: Path) -> dict[str, Any]:
    """The JSON in the archive. Its pickles stay as text."""
    with archives.opened(path) as archive:
        if "data" not in archive.namelist():
            raise WorkbenchError(f"{path} is a zip archive, but no Stable-Baselines3 model")
        with archive.open("data") as file:
            return dict(json.loads(file.read(_MOST_DESCRIPTION_BYTES)))
