"""The stages of training. Each `run_stage` carries on from what the run folder holds."""
