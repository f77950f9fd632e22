"""Stable-Baselines3's saved models, and the normalisation that goes with them.

Both kinds of file hold pickles, so only `load_model` and `load_normaliser` need trust.
"""

import json
import pickle
import re
from importlib import import_module
from pathlib import Path
from typing import Any

from workbench.core.errors import WorkbenchError, explain_os_errors
from workbench.core.user_errors import user_code
from workbench.gym.zoo import ZooSettings
from workbench.importers import archives

NO_NORMALISATION = "none"
CANNOT_TELL = (
    "{model} is of a kind that does not save whether it was trained with VecNormalize, and it "
    "would play wrongly without those statistics. Give their file as the normalisation, or "
    f"{NO_NORMALISATION} if it had none, as in --normalisation {NO_NORMALISATION}"
)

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
    """Whether `policy` is a Stable-Baselines3 algorithm. This does not import that package."""
    return any(kind.__name__ == "BaseAlgorithm" for kind in type(policy).__mro__)


def normalisation_of(path: Path, zoo: ZooSettings) -> str:
    """Return the file of a saved model's `VecNormalize` statistics, or "none" if it needs none.

    An on-policy model says whether it was trained with them. An off-policy one does not.
    """
    saved = _description(path)
    can_tell = "buffer_size" not in saved
    if can_tell and saved.get("_last_original_obs") is None:
        return NO_NORMALISATION
    # CheckpointCallback's name for it comes first. RL Zoo's is in a folder beside the model.
    stem = re.sub(r"(_\d+_steps)?$", r"_vecnormalize\1", path.stem, count=1)
    if (namesake := path.with_name(f"{stem}.pkl")).is_file():
        return str(namesake)
    candidates = [
        file
        for file in (*path.parent.glob("*.pkl"), *path.parent.glob("*/*.pkl"))
        if re.fullmatch(r"(?i)vec_?normali[sz]e", file.stem)
        and (file.parent == path.parent or not any(file.parent.glob("*.zip")))
    ]
    if not candidates and can_tell:
        nowhere = "No vecnormalize.pkl lies beside it."
        raise WorkbenchError(_MUST_NORMALISE.format(model=path, found=nowhere))
    if not candidates and zoo.is_unnormalised:
        return NO_NORMALISATION
    if not candidates:
        raise WorkbenchError(CANNOT_TELL.format(model=path))
    is_alone = len(list(path.parent.glob("*.zip"))) == 1
    is_its_own = candidates[0].parent != path.parent or (is_alone and can_tell)
    if len(candidates) > 1 or not is_its_own:
        raise WorkbenchError(
            f"We cannot tell whether {' or '.join(map(str, candidates))} belongs to {path.name}. "
            f"Give the file as the normalisation, or {NO_NORMALISATION}"
        )
    return str(candidates[0])


def load_model(path: Path) -> Any:
    """Load a Stable-Baselines3 archive on the CPU, with the algorithm that its settings imply."""
    saved = _description(path)
    require_no_masks(saved.get("policy_class"))
    algorithm = next((name for key, name in _ALGORITHMS.items() if key in saved), None)
    if "sb3_contrib.crossq" in str(saved.get("policy_class")):  # whose settings are also SAC's
        algorithm = "sb3_contrib.CrossQ"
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
    unused: dict[str, Any] = {
        "learning_rate": 0.0,
        "lr_schedule": 0.0,
        "clip_range": 0.0,
        "buffer_size": 1,
    }
    unused |= {"replay_buffer_class": None, "replay_buffer_kwargs": {}}  # HER's needs the task
    with user_code(f"Loading {path.name}"):
        return kind.load(path, device="cpu", custom_objects=unused)


def normaliser_for(model: Any, normalisation: str) -> Any:
    """Return the `VecNormalize` to apply to a model's observations, or None.

    Args:
        model: A loaded model.
        normalisation: The statistics' file, or "none". If empty, the model's own is taken.
    """
    if normalisation == NO_NORMALISATION:
        return None
    if normalisation:
        path = Path(normalisation).expanduser()
        with explain_os_errors(f"read {path}"):
            content = path.read_bytes()
        with user_code(f"Loading {path.name}"):
            normaliser = pickle.loads(content)
        if not hasattr(normaliser, "normalize_obs"):
            raise WorkbenchError(f"{path} holds a {type(normaliser).__name__}, and no VecNormalize")
        return normaliser
    normaliser = model.get_vec_normalize_env()
    was_normalised = model._last_original_obs is not None and not hasattr(model, "buffer_size")
    if normaliser is None and was_normalised:
        found = "It has been loaded without them."
        raise WorkbenchError(_MUST_NORMALISE.format(model="The model", found=found))
    return normaliser


def require_no_masks(description: object) -> None:
    """Refuse MaskablePPO. `description` is a policy's class, or what an archive says of it."""
    if "sb3_contrib.common.maskable" in str(description):
        raise WorkbenchError(
            "MaskablePPO is not supported, since it would play without its masks. Put the mask "
            "into a Dict observation, and write a Policy that passes it to predict"
        )


def _description(path: Path) -> dict[str, Any]:
    """Return the JSON in a model's archive. Its pickles stay as text."""
    with archives.open_archive(path) as archive:
        if "data" not in archive.namelist():
            raise WorkbenchError(f"{path} is a zip archive, but no Stable-Baselines3 model")
        with archive.open("data") as file:
            return dict(json.loads(file.read(_MOST_DESCRIPTION_BYTES)))
