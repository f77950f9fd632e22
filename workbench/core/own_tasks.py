"""Importing this registers our own tasks with Gymnasium, so that any study can make them."""

import gymnasium

gymnasium.register("workbench/ObjectCapture-v0", "workbench.capture.environment:ObjectCaptureEnv")
