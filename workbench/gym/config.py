"""The settings of a gym run. A trained run has them all, and any other only its task and origin."""

import math
import os
import re
import tomllib
from pathlib import Path
from typing import Any, Literal

from pydantic import field_validator, model_validator

from workbench.core.episodes import MOST_STEPS
from workbench.core.paths import with_tilde
from workbench.core.settings import Settings, setting
from workbench.runs.study import StudyRun

GYM = "gym"
UNKNOWN_TASK = "unknown"  # of imported episodes
RESTARTS = "learner/restarts"  # how often the episodes under way could not be taken up again


def split_source(source: str) -> tuple[Path, str] | None:
    """Split "file.py:function" into its two parts, or return None for any other form."""
    file, _, function = source.rpartition(":")
    return (Path(os.path.expanduser(file)), function) if file.lower().endswith(".py") else None


def names_code(env: str) -> bool:
    """Whether making the environment `env` runs a file, or imports a module that it names."""
    return ":" in env


def names_in(text: str) -> list[str]:
    """Return the different names in a list such as "cue, position"."""
    return list(dict.fromkeys(re.findall(r"[^\s,;\[\]()'\"]+", text)))


def absolute_source(source: str) -> str:
    """Return the source with its file's full path, so that it means the same in any folder."""
    if not (parts := split_source(source)):
        return source
    return f"{with_tilde(parts[0])}:{parts[1]}"


class GymTaskConfig(Settings):
    """The settings that define the task."""

    env: str = setting(
        "CartPole-v1",
        "A Gymnasium id, package:id, or file.py:name of a class or a function.",
        "ours",
        form="an id or file.py:function",
        keeps_case=True,
    )
    options: str = setting(
        "",
        "Arguments for the environment, such as length=10.",
        "ours",
        form="empty, or such as g=5, blank='object'",
        keeps_case=True,
    )
    record: str = setting(
        "",
        "Attributes of the environment that the agent may have to remember, such as a cue. Probes "
        "look for them in its state. All that is in info is recorded anyway.",
        "ours",
        form="empty, or names such as cue, position",
        keeps_case=True,
    )
    hide: str = setting(
        "",
        "Entries of the observation that the agent does not see. They become probe targets.",
        "ours",
        form="empty, or numbers such as 1, 3",
    )
    max_steps: int = setting(
        0, "The time limit of an episode; 0 leaves it to the task.", "ours", ge=0, le=MOST_STEPS
    )
    own_limit: Literal["replaced", "kept"] = setting(
        "replaced",
        "Whether max_steps replaces the task's own time limit, or can only shorten it.",
        "ours",
    )
    sample: Literal["false", "true"] = setting(
        "false",
        "Whether saved, scored and probed episodes sample their actions, or take the most likely.",
        "ours",
    )

    @model_validator(mode="before")
    @classmethod
    def _one_task_without_limit(cls, fields: Any) -> Any:
        """Reset `own_limit` without `max_steps`, so that an idle setting makes no other task."""
        is_idle = isinstance(fields, dict) and not fields.get("max_steps")
        return fields | {"own_limit": "replaced"} if is_idle else fields

    @field_validator("env")
    @classmethod
    def _named(cls, env: str) -> str:
        if not env or not env.isprintable():
            raise ValueError("it names no environment")
        return absolute_source(env)

    @field_validator("hide")
    @classmethod
    def _entries(cls, hide: str) -> str:
        if not re.fullmatch(r"[\[(]?([\s,;]|\d{1,9}\b)*[\])]?", hide):
            raise ValueError("it is no list of numbers")
        return ", ".join(map(str, sorted({int(entry) for entry in re.findall(r"\d+", hide)})))

    @field_validator("record")
    @classmethod
    def _attributes(cls, record: str) -> str:
        if not all(name.isidentifier() and not name.startswith("__") for name in names_in(record)):
            raise ValueError("it is no list of attributes")
        return ", ".join(names_in(record))

    @field_validator("options")
    @classmethod
    def _plain(cls, options: str) -> str:
        """Allow only numbers and single words, so that an option can name no file or module."""
        for value in _parse_options(options).values():
            if not isinstance(value, int | float) and not re.fullmatch(r"[\w-]*", str(value)):
                raise ValueError("a value is neither a number nor a word")
        return options

    @property
    def samples(self) -> bool:
        """Whether actions are sampled."""
        return self.sample == "true"

    @property
    def hidden_entries(self) -> list[int]:
        """The indices of the observation's entries that the agent does not see."""
        return [int(entry) for entry in re.findall(r"\d+", self.hide)]

    @property
    def arguments(self) -> dict[str, Any]:
        """The environment's keyword arguments, parsed from `options`."""
        return _parse_options(self.options) if self.options else {}

    @property
    def title(self) -> str:
        """The environment's name, without its package or its file's folder."""
        if parts := split_source(self.env):
            return f"{parts[0].name}:{parts[1]}"
        return self.env.rpartition(":")[2]


def _parse_options(options: str) -> dict[str, Any]:
    as_toml = re.sub(r"=\s*(True|False)\b", lambda match: match[0].lower(), options)
    return dict(tomllib.loads(f"options = {{{as_toml}}}")["options"])


class GymNetworkConfig(Settings):
    """The settings of the recurrent layer, and of what it is given."""

    cell: Literal["elman", "leaky", "gru", "lstm"] = setting(
        "gru",
        "The recurrent layer. A leaky one is a continuous-time rate network. Elman and leaky cells "
        "learn at a lower rate, unless ungated_share is 1.",
        "ours",
    )
    hidden: int = setting(64, "How many units the recurrent layer has.", "ours", ge=1, le=1024)
    time_constant: float = setting(5.0, "τ of a leaky cell, in steps.", "ours", ge=1, le=10_000)
    first_memory: int = setting(
        400,
        "Before training, a GRU's or an LSTM's units keep their state for 1 to this many steps.",
        "ours",
        ge=1,
        le=10_000,
    )
    recurrent_gain: float = setting(
        1.0, "The scale of the orthogonal recurrent weights before training.", "ours", ge=0, le=100
    )
    previous: Literal["auto", "none", "action", "reward", "both"] = setting(
        "auto",
        "Whether the last action and reward are inputs. With auto, both are if the task asks for "
        "them or its observation cannot vary.",
        "ours",
    )


class GymTrainingConfig(Settings):
    """How long to train, and what to save."""

    steps: int = setting(
        500_000, "Steps of the task, rounded up to whole updates.", "ours", ge=1, le=200_000_000
    )
    checkpoints: int = setting(
        5, "How many are saved after the untrained one.", "ours", ge=1, le=100
    )
    saved_episodes: int = setting(
        40, "Held-out episodes that each checkpoint plays and saves.", "ours", ge=1, le=500
    )
    rendered_episodes: int = setting(
        3,
        "How many of those get frames. Before the last checkpoint, one at most does.",
        "ours",
        ge=0,
        le=100,
    )


class PPOConfig(Settings):
    """The hyperparameters of PPO."""

    environments: int = setting(32, "Episodes that run side by side.", "ours", ge=1, le=1024)
    stagger: Literal["false", "true"] = setting(
        "true", "Whether environments start at random points of an episode, out of step.", "ours"
    )
    rollout_steps: int = setting(
        64,
        "Steps in each between two updates. No gradient reaches further back.",
        "ours",
        ge=2,
        le=10_000,
    )
    epochs: int = setting(3, "Passes over each rollout.", "ours", ge=1, le=100)
    batches: int = setting(2, "Gradient steps in each pass.", "ours", ge=1, le=64)
    optimiser: Literal["muon", "adam"] = setting(
        "muon", "For the hidden layers' matrices. Adam steps all other weights.", "ours"
    )
    learning_rate: float = setting(0.02, "The first rate. It falls to 0.", "ours", gt=0, le=1)
    ungated_share: float = setting(
        0.3,
        "The share of that rate for an Elman or a leaky cell, which large steps saturate.",
        "ours",
        gt=0,
        le=1,
    )
    target_kl: float = setting(
        0.012,
        "The rate is lowered while an update's mean KL divergence is above this; 0 never does.",
        "ours",
        ge=0,
        le=10,
    )
    kl_limit: float = setting(
        0.06,
        "An update whose whole KL divergence is above this is shortened or undone; 0 never is.",
        "ours",
        ge=0,
        le=100,
    )
    small_advantage: float = setting(
        0.1,
        "The rate is lowered in proportion while the advantages' deviation, in units of the "
        "returns', is below this; 0 never does.",
        "ours",
        ge=0,
        le=10,
    )
    discount: float = setting(
        0.99, "γ, by which each further step's reward is weighted.", "ours", ge=0, le=1
    )
    gae_lambda: float = setting(0.92, "λ of the advantage estimate.", "ours", ge=0, le=1)
    one_step_weight: float = setting(
        1.0,
        "Of the one-step advantages, which are added to that estimate at the same deviation.",
        "ours",
        ge=0,
        le=100,
    )
    clip: float = setting(0.2, "ε, how far a probability ratio may move.", "ours", gt=0, le=1)
    value_weight: float = setting(0.5, "Of the value loss.", "ours", ge=0, le=100)
    reward_weight: float = setting(
        1.0, "Of the loss for predicting each action's reward from h.", "ours", ge=0, le=100
    )
    entropy_weight: float = setting(0.0, "Of the entropy bonus.", "ours", ge=0, le=10)
    gradient_limit: float = setting(0.5, "The largest norm of a gradient.", "ours", gt=0)

    @property
    def steps_per_update(self) -> int:
        """The steps in one rollout, over all environments."""
        return self.environments * self.rollout_steps

    @model_validator(mode="after")
    def _batches_fit(self) -> "PPOConfig":
        if self.batches > self.environments:
            raise ValueError("batches must be at most environments")
        return self


class OriginConfig(Settings):
    """Where the episodes of a run that was not trained here came from."""

    kind: Literal["recorded", "imported"] = setting(
        "recorded", "How its episodes came here.", "ours"
    )
    counts: Literal["steps", "recordings"] = setting(
        "recordings", "What the numbers of its checkpoints count.", "ours"
    )
    functions: str = setting(
        "", "A hash of the functions that the task's wrappers were given, if any.", "ours"
    )


class GymConfig(Settings):
    """All the settings of a gym run. It has either `origin` or the three sections of training."""

    ADDED = {  # noqa: RUF012
        "task": {"own_limit": "kept", "sample": "false", "record": ""},
        "network": {
            "time_constant": 5.0,
            "first_memory": 1,
            "recurrent_gain": 1.0,
            "previous": "none",
        },
        "ppo": {
            "stagger": "false",
            "ungated_share": 1.0,
            "kl_limit": 0.0,
            "small_advantage": 0.0,
            "one_step_weight": 0.0,
            "reward_weight": 0.0,
        },
        "origin": {"functions": ""},
    }

    COMMON = (
        *("task.env", "task.options", "task.record"),
        *("network.cell", "network.hidden", "training.steps"),
    )

    task: GymTaskConfig
    network: GymNetworkConfig | None = None
    training: GymTrainingConfig | None = None
    ppo: PPOConfig | None = None
    origin: OriginConfig | None = None

    @model_validator(mode="after")
    def _trained_or_not(self) -> "GymConfig":
        sections = (self.network, self.training, self.ppo)
        if any((section is None) != (self.origin is not None) for section in sections):
            raise ValueError("it needs either an origin, or a network, training and ppo")
        return self


class TrainedConfig(Settings):
    """The config of a run that is trained here, whose sections are all present."""

    task: GymTaskConfig
    network: GymNetworkConfig
    training: GymTrainingConfig
    ppo: PPOConfig

    @classmethod
    def of(cls, config: GymConfig) -> "TrainedConfig":
        """Convert the config of a run that has no `origin`."""
        return cls.model_validate(config.model_dump(exclude={"origin"}))

    @property
    def updates(self) -> int:
        """The number of PPO updates in the whole training."""
        return math.ceil(self.training.steps / self.ppo.steps_per_update)


GymRun = StudyRun[GymConfig]
