"""Leaving a user's PyTorch modules as they were."""

import sys
import threading
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any

from workbench.core.errors import WorkbenchError


class EvalMode:
    """A context in which these modules and their parts are in eval mode. It is quick to enter."""

    def __init__(self, modules: Iterable[Any]) -> None:
        self._modules = list({id(part): part for top in modules for part in top.modules()}.values())
        self._switched: list[list[Any]] = []  # for each entry that is under way

    def __enter__(self) -> None:
        self._switched.append([module for module in self._modules if module.training])
        _set_training(self._switched[-1], training=False)

    def __exit__(self, *error: object) -> None:
        _set_training(self._switched.pop(), training=True)


def _set_training(modules: list[Any], training: bool) -> None:
    for module in modules:
        if "training" in vars(module):
            vars(module)["training"] = training  # ten times as fast as a module's own setattr
        else:  # TorchScript keeps the flag itself
            module.training = training


@contextmanager
def refusing_changed_modules() -> Iterator[None]:
    """Refuse a policy whose modules change when they run, as BatchNorm does in train mode.

    Each module that the block calls gets its buffers and its other tensors back.
    """
    if (torch := sys.modules.get("torch")) is None:
        yield
        return
    thread = threading.get_ident()
    saved: dict[int, tuple[Any, dict[str, Any], dict[str, Any]]] = {}

    def save(called: Any, _: object) -> None:
        if id(called) in saved or threading.get_ident() != thread:
            return
        for module in called.modules():
            buffers = {name: (b, b.clone()) for name, b in module.named_buffers(recurse=False)}
            attributes = vars(module).items()
            tensors = {key: v for key, v in attributes if v is None or isinstance(v, torch.Tensor)}
            saved.setdefault(id(module), (module, buffers, tensors))

    hook = torch.nn.modules.module.register_module_forward_pre_hook(save)
    try:
        yield
    except WorkbenchError:
        for module, _, tensors in saved.values():  # such as a state that it keeps for itself
            vars(module).update(tensors)
        raise
    finally:
        hook.remove()
        changed = [module for module, buffers, _ in saved.values() if _restore(module, buffers)]
        if changed:
            raise WorkbenchError(
                f"The policy's {type(changed[0]).__name__} changes its own buffers when it runs, "
                "so each episode would depend on the others. They have been put back. Call "
                "model.eval() first, and keep all that the policy remembers in its state"
            )


def _restore(module: Any, buffers: dict[str, tuple[Any, Any]]) -> bool:
    """Put back the buffers whose values have changed, and say whether there were any."""
    any_changed = False
    for name, (buffer, values) in buffers.items():
        now = getattr(module, name)
        is_comparable = getattr(now, "shape", None) == values.shape and not values.is_sparse
        if is_comparable and ((now != values) & ~values.isnan()).any():
            buffer.data.copy_(values)
            setattr(module, name, buffer)
            any_changed = True
    return any_changed
