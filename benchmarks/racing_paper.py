"""How long `racing-paper` would take in full, against version 0.2.0.

Each version trains its networks at small counts. Each stage's pace is scaled to the preset's count.
"""

from benchmarks.report import finish, report
from benchmarks.scratch import command_seconds, private_folder, released_code
from tests.support import ROOT, config_of, set_options
from workbench import open_run
from workbench.racing.constants import EPISODE_STEPS

SMALL = {
    "rollouts": 336,
    "vae_rollouts": 42,  # one whole file, as each job of the preset has
    "epochs": 3,
    "iterations": 12,
    "generations": 3,
    "validation_tracks": 1,
    "checkpoints": 1,
    "held_out_tracks": 1,
    "held_out_simulator": "fast",
}


def hours_in_full(run):
    """By stage. The first job of II, IV and V is left out, since it also loads and compiles."""
    full = config_of("racing-paper")
    search = full.controller

    def seconds_each(stage, after_the_first):
        log = run.stage(stage).log("done", "seconds")
        done, seconds = log["done"], log["seconds"]
        if after_the_first:
            return (seconds[-1] - seconds[0]) / (done[-1] - done[0])
        return seconds[-1] / done[-1]

    first, second, _ = run.events()
    step = (second["seconds"] - first["seconds"]) / second["steps"]
    episodes = search.generations * search.population * search.tracks_per_solution
    episodes += search.generations // search.validate_every * search.validation_tracks
    batches = full.rnn.iterations * full.rnn_batch / run.config.rnn_batch
    seconds = {
        "I": seconds_each("rollouts", False) * full.rollouts.rollouts,
        "II": seconds_each("vae", True) * full.vae.epochs * full.vae_rollouts,
        "III": seconds_each("encoding", False) * full.rollouts.rollouts,
        "IV": seconds_each("rnn", True) * batches,
        "V": step * episodes * EPISODE_STEPS,
    }
    return {stage: value / 3600 for stage, value in seconds.items()}


if __name__ == "__main__":
    with private_folder() as scratch:
        totals = []
        for name, code, changes in (
            ("version 0.2.0", released_code(scratch), {}),
            ("workbench, float32", ROOT, {"precision": "float32"}),
            ("workbench", ROOT, {}),
        ):
            options = set_options(SMALL | changes)
            command_seconds("train", "racing-paper", "--out", scratch / name, *options, code=code)
            hours = hours_in_full(open_run(scratch / name))
            totals.append(sum(hours.values()))
            stages = ", ".join(f"{stage} {value:.2f}" for stage, value in hours.items())
            report(name, f"{totals[-1]:.1f} h: {stages}")
        share = totals[-1] / totals[0]
        report("against version 0.2.0", f"{share:.2f}×", share <= 0.5, "0.5×")
    finish()
