"""A racing run's task, networks and training, in sentences for the methods of a paper."""

from workbench.racing.config import RacingConfig, RacingRun
from workbench.racing.constants import WHERE
from workbench.runs.wording import to_do

_VAE_DATA = {
    "all": "with no frames dropped",
    "cut": "each cut from the first frame that the nine-point filter found off the road",
    "on-road": "without the frames that the nine-point filter found off the road",
    "subset": "with a random subset of as many frames as the nine-point filter's cut keeps",
    "blanked": "with those that the nine-point filter cuts made black",
}


def methods_draft(run: RacingRun) -> dict[str, list[str]]:
    """Return the sentences of each paragraph, by its heading."""
    config = run.config
    training, vae, rnn, search = config.training, config.vae, config.rnn, config.controller
    forgets = ", which started afresh at every decision," * (rnn.memory == "none")
    held = "every step" if training.held_steps == 1 else f"once in {training.held_steps} steps"
    lasted = "lasted" if run.status == "finished" else "was set to last"
    return {
        "Task": [
            "The task was Gymnasium's CarRacing-v3, and the study follows Yamachi, Kamaya, Kudoh "
            "and Hara, “Performance Evaluation of Agent Learning by Training Data Selection”.",
            f"The agent decided {held}, and its controller was searched for in "
            f"{WHERE[training.simulator]}.",
            "The fast simulator is workbench's compiled version of that task.",
        ],
        "Networks": [
            f"A variational autoencoder (VAE) compressed each frame to a vector z of {vae.latent} "
            f"dimensions, and an LSTM of {rnn.hidden} units{forgets} predicted the next z as a "
            f"mixture of {rnn.gaussians} Gaussians.",
            "A linear controller turned "
            f"{'a sample of z' if search.z_input == 'sample' else 'the mean of z'} and the LSTM's "
            "h into steering, gas and brake; the analyses count z and h as the neurons.",
        ],
        "Training": [
            _rollouts(config),
            _vae(config),
            f"The LSTM had {rnn.iterations:,} updates at a learning rate of {rnn.rnn_rate:g}, each "
            f"on up to {rnn.rnn_batch:,} rollouts, which were "
            f"{'whole' if config.filter.rnn_data == 'all' else 'cut by the nine-point filter'}.",
            f"The controller's search by CMA-ES {lasted} {search.generations:,} generations of "
            f"{search.population} solutions, each scored on {search.tracks_per_solution} of the "
            f"search's tracks{_fitness(config)}.",
            f"At least every {search.validate_every} generations, "
            f"{'the best solution' if search.candidate == 'best' else 'the mean of the search'} "
            f"was scored on {search.validation_tracks:,} validation tracks, and the agent is the "
            "best of those so far.",
        ],
    }


def methods_in_brief(run: RacingRun) -> str:
    """Say in a sentence what was trained on which task."""
    config = run.config
    return (
        f"For CarRacing-v3, we trained a variational autoencoder with {config.vae.latent} latent "
        f"dimensions and an LSTM of {config.rnn.hidden} units, and searched for a linear "
        f"controller by CMA-ES in {WHERE[config.training.simulator]}."
    )


def _rollouts(config: RacingConfig) -> str:
    rollouts = config.rollouts
    if rollouts.source == "imported":
        gap = to_do("say how they were collected")
        return f"The world model's data were {rollouts.rollouts:,} imported rollouts. {gap}"
    driver = "driven at random"
    if rollouts.pilot_share:
        driver = (
            f"about {rollouts.pilot_share:.0%} of them driven by a small agent that was trained "
            "first, and the others at random"
        )
    flying = f"; about {rollouts.flying_share:.0%} started in mid-race at a random speed"
    return (
        f"The world model's data were {rollouts.rollouts:,} rollouts of up to "
        f"{rollouts.rollout_steps} steps, {driver}{flying * bool(rollouts.flying_share)}."
    )


def _vae(config: RacingConfig) -> str:
    vae, cutting = config.vae, config.filter
    kept = _VAE_DATA[cutting.vae_data]
    if cutting.grace_steps and cutting.vae_data in ("cut", "subset", "blanked"):
        kept += f" (a car that was back within {cutting.grace_steps} steps was not cut)"
    length = f"{vae.epochs} epochs"
    if cutting.equal == "updates":
        length = f"as many updates as {length} of all their frames give"
    return (
        f"The VAE learnt from {min(vae.vae_rollouts, config.rollouts.rollouts):,} of them, {kept}, "
        f"for {length}, at a learning rate of {vae.vae_rate:g}."
    )


def _fitness(config: RacingConfig) -> str:
    cost = config.controller.grass_cost
    return f", less {cost:g} points for each wheel on the grass at each step" * bool(cost)
