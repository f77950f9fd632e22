"""The device that trains the VAE and the MDN-RNN."""

import os

import torch
from torch import nn

from workbench.core.errors import WorkbenchError
from workbench.racing.config import RacingTrainingConfig


def use_device(name: str) -> torch.device:
    """Return the device that the `device` setting names, set up to repeat its results."""
    if name == "cuda":
        torch.backends.cudnn.deterministic = True
        torch.backends.cudnn.benchmark = False
        # Without this, cuBLAS makes an LSTM's sums in an order that varies.
        os.environ.setdefault("CUBLAS_WORKSPACE_CONFIG", ":4096:8")
    # PyTorch keeps code for each shape of bfloat16 product. The MDN-RNN's shapes follow its
    # rollouts' lengths, so the usual 1,024 would take gigabytes.
    os.environ.setdefault("ONEDNN_PRIMITIVE_CACHE_CAPACITY", "128")
    os.environ.setdefault("LRU_CACHE_CAPACITY", "128")
    return torch.device(name)


def chosen_precision(settings: RacingTrainingConfig) -> torch.autocast:
    """Return a context for a forward pass, which uses bfloat16 if the settings allow it.

    A processor with no instructions for bfloat16 would be many times slower with it.
    """
    capabilities = torch.cpu.get_capabilities()
    is_faster = capabilities.get("avx512_bf16") or capabilities.get("amx_bf16")
    is_allowed = settings.precision == "mixed" and settings.device == "cpu"
    return torch.autocast("cpu", torch.bfloat16, enabled=bool(is_allowed and is_faster))


def check_device(name: str) -> None:
    """Raise a `WorkbenchError` unless this machine can train on the device, "cuda" or "mps"."""
    advice = "Train a new run with device = cpu, or resume this one where the device works"
    available = torch.cuda.is_available() if name == "cuda" else torch.backends.mps.is_available()
    if not available:
        raise WorkbenchError(
            f"device = {name}, but PyTorch {torch.__version__} finds no such device. {advice}"
        )
    try:
        _train_one_step(use_device(name))
    except RuntimeError as error:  # such as a card that is too old for this build of PyTorch
        cause = str(error).partition("\n")[0].rstrip(".")
        raise WorkbenchError(
            f"device = {name}, but PyTorch cannot train on it: {cause}. {advice}"
        ) from error


def _train_one_step(device: torch.device) -> None:
    """Take one Adam step on a tiny convolution and LSTM, to see that the device works."""
    convolution, lstm = nn.Conv2d(1, 1, 1).to(device), nn.LSTM(1, 1).to(device)
    adam = torch.optim.Adam([*convolution.parameters(), *lstm.parameters()], fused=True)
    output, _ = lstm(convolution(torch.ones(1, 1, 1, device=device)))
    output.sum().backward()
    adam.step()
    convolution.weight.cpu()  # a GPU reports an error only when it is waited for
