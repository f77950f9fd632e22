"""What must hold for us to say that a capture network remembers a prediction of the arrival.

These were fixed on the bundled seed 0 of each preset, before dimension and rebuild were run on the
fifteen networks of docs/circuit.md. Every test edits the state once, as the object vanishes.

A network *remembers the prediction* if it passes `ENOUGH` and `BEATS_CLOCK`. An arm passes a test
as in `prediction.Answer`. The answer *appears* at the first checkpoint from which a network passes
both at every later one.
"""

PREDICTION = ("arrival step", "arrival offset")

# ENOUGH: rebuilding the state from `PREDICTION` is shown, as the lab defines that.
# BEATS_CLOCK, and one test for each further rival: on the same episodes, the state that is rebuilt
# linearly from `PREDICTION` earns more than the one that is rebuilt from the rival's signals and
# all their products. The 95% interval of the paired gain in reward must lie above `LEAST_GAIN`.
RIVALS = {
    "the clock": ("clock", "arrival offset"),
    "the last sight": ("clock", "object y", "agent y"),
    "the launch": ("clock", "speed", "angle", "agent y"),
}
LEAST_GAIN = 0.01

# The memory is small if it needs at most this many dimensions.
MOST_DIMENSIONS = 4

# The memory is shared if the transplant from the arm's next seed, in a cycle, is shown, and earns
# more than one from that seed's untrained network.
