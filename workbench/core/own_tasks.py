"""Importing this registers our own tasks with Gymnasium, so that any study can make them."""

import gymnasium

gymnasium.register("workbench/ObjectCapture-v0", "workbench.capture.environment:ObjectCaptureEnv")
gymnasium.register("workbench/DelayedCue-v0", "workbench.core.delayed_cue:DelayedCueEnv")
