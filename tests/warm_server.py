"""What the server of `warm_workers.py` loads. It must leave no thread running, and open no run."""

import gc

import scipy.stats  # noqa: F401
import torch._dynamo  # noqa: F401  (torch's optimisers import it)

import workbench
from workbench.studies import load_preset

for name in workbench.__all__:
    getattr(workbench, name)
for preset in map(load_preset, ("capture", "racing")):
    preset.study.training_plan.compile_kernels(preset.config)
gc.freeze()
