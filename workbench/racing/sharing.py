"""Taking finished stages from another run of the same seed, where they would come out the same."""

from collections.abc import Sequence

from workbench.racing.config import RacingConfig, config_of
from workbench.racing.episodes import SAMPLE
from workbench.racing.pilot import pilot_config
from workbench.racing.plan import plan
from workbench.store import RunFolder, RunWriter


def share_stages(run: RunWriter, others: Sequence[RunFolder]) -> None:
    """Copy into `run` each stage that one of `others`, of the same seed, has finished alike."""
    config = config_of(run)
    totals = {stage.folder: stage.total for stage in plan(config, 1)}
    for name, causes in _causes(config).items():
        donors = (
            other
            for other in others
            if _causes(config_of(other)).get(name) == causes
            and totals[name] in other.stage(name).parts()
        )
        if not run.stage(name).path.exists() and (donor := next(donors, None)):
            for folder in (SAMPLE, name) if name == "rollouts" else (name,):
                run.stage(folder).copy_from(donor.stage(folder))


def _causes(config: RacingConfig) -> dict[str, object]:
    """Return everything that each stage's files depend on, by stage."""
    training, data = config.training, config.filter
    pilot = pilot_config(config) if config.has_pilot else None
    rollouts = (pilot, config.rollouts, training.simulator, training.saved_rollouts, data.build())
    rounding = (training.device, training.precision, training.threads)
    vae = (rollouts, config.vae, data.vae_data, data.equal, training.held_steps, rounding)
    encoding = (vae, data.rnn_data)
    rnn = (encoding, config.rnn, config.action_comes_late)
    causes = {"pilot": pilot, "rollouts": rollouts, "vae": vae, "encoding": encoding, "rnn": rnn}
    return {name: cause for name, cause in causes.items() if cause is not None}
