"""A policy and its task, loaded and ready to play."""

import os
import secrets
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, chdir, contextmanager
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from workbench.core.episodes import Episodes
from workbench.core.global_generators import keeping_global_generators
from workbench.core.gym_runner import GymRunner
from workbench.core.policy import Policy
from workbench.core.signals import Signals
from workbench.gym.config import GymTaskConfig
from workbench.gym.environments import make_env
from workbench.gym.loan import Loan
from workbench.gym.threads import one_torch_thread
from workbench.gym.user_files import UserFiles
from workbench.gym.vec_envs import Stacking, VecFrameStack
from workbench.gym.wrappers import Env, LeftOpen


@dataclass(frozen=True, eq=False)
class Player:
    """A policy and its task. Make environments and play only within `running`.

    Attributes:
        factory: Makes the environment, if `task.env` is not its Gymnasium id.
        loan: The user's own instance of the environment, if all episodes are played in that.
        files: The user's code, if files name the policy or the task.
        folder: The working folder in which to make the environment; empty for the present one.
        arguments: For the environment, from the model's training. The task's options come first.
        stacking: A frame stack to put around it.
        attributes: To set on each environment once it is made.
        remarks: Sentences on how it was set up, to keep with a recording.
        doubt: Why a new recording could be of another agent than the user's; empty if none.
        signals: The user's functions, if it has just been recorded with them.
        token: Tells it from every other player.
    """

    policy: Policy
    task: GymTaskConfig
    factory: Callable[..., Env] | None = None
    loan: Loan | None = None
    files: UserFiles | None = None
    folder: str = ""
    arguments: Mapping[str, Any] = field(default_factory=dict)
    stacking: Stacking | None = None
    attributes: Mapping[str, float] = field(default_factory=dict)
    remarks: Sequence[str] = ()
    doubt: str = ""
    signals: Signals = field(default_factory=dict)
    token: str = field(default_factory=secrets.token_hex)

    @contextmanager
    def running(self) -> Iterator[None]:
        """Let the user's code run, and leave their environment and generators as they were."""
        with ExitStack() as stack:
            if self.files:
                stack.enter_context(self.files.running())
            if self.loan:
                stack.enter_context(self.loan.borrow())
            with keeping_global_generators(), one_torch_thread():
                yield

    def make_env(self, render: bool = False) -> Env:
        """Make the environment, with its attributes set and any frame stack around it."""
        factory = partial(LeftOpen, self.loan.env) if self.loan else self.factory
        with working_directory(self.folder):
            env = make_env(self.task, factory, render, self.arguments)
        for name, value in self.attributes.items():
            setattr(env.unwrapped, name, value)
        return VecFrameStack(env, self.stacking) if self.stacking else env

    def runner(self, render: bool = False, with_outputs: bool = True) -> GymRunner:
        """Make a runner. With `with_outputs` false, the policy may skip computing its outputs."""
        policy: Any = self.policy
        if not with_outputs and hasattr(policy, "without_outputs"):
            policy = policy.without_outputs()
        runner = GymRunner(lambda: self.make_env(render), policy, sample=self.task.samples)
        runner.followers_signals = self.signals
        return runner

    def as_saved(self, episode: Episodes) -> Episodes:
        """Return the episode as it is saved: without hidden entries in its observation."""
        as_seen: Callable[[Episodes], Episodes] | None = getattr(self.policy, "as_seen", None)
        return as_seen(episode) if as_seen else episode


@contextmanager
def working_directory(folder: str) -> Iterator[None]:
    """Make `folder` the working directory within the block, if it exists."""
    path = os.path.expanduser(folder)
    if os.path.isdir(path) and not os.path.samefile(path, os.curdir):
        with chdir(path):
            yield
    else:
        yield
