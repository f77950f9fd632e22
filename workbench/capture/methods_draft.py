"""A capture run's task, network and training, in sentences for the methods of a paper."""

from workbench.capture.config import CaptureRun, FastLearnerConfig


def methods_draft(run: CaptureRun) -> dict[str, list[str]]:
    """Return the sentences of each paragraph, by its heading."""
    task, network, learner = run.config.task, run.config.network, run.config.learner
    blank = "all inputs were 0" if task.blank == "all" else "the agent saw only its own y"
    lasted = "lasted" if run.status == "finished" else "was set to last"
    return {
        "Task": [
            "The task follows Goto, Matsumoto and Shibata, “Emergence of the prediction ability by "
            "reinforcement learning using a recurrent neural network”.",
            f"An object crossed a field of {task.field_width:g} × {task.field_height:g} at a speed "
            f"of {task.speed_min:g} to {task.speed_max:g} per step and an angle within "
            f"±{task.angle_max:g}°, and kept {task.bounce:g} of its speed at a wall.",
            f"The agent stood at x = {task.agent_x:g}, and could move up or down by "
            f"{task.agent_step:g}, wait, or try a catch, which ended the episode.",
            f"A catch within a distance of {task.catch_radius:g} earned {task.edge_reward:g} to "
            f"{task.best_reward:g}, more the nearer it was, and a miss {task.miss_reward:g}.",
            f"If the object left the field or {task.max_steps} steps passed, the reward was "
            f"{task.escape_reward:g}.",
            f"Beyond x = {task.invisible_from:g} the object was invisible nowhere, in a random "
            "region, or everywhere (the longest occlusion), which are the three conditions.",
            f"While it was invisible, {blank}.",
        ],
        "Network": [
            f"The agent was an Elman network with {task.inputs} inputs, which are local codes of "
            f"the object's x and y and of the agent's y, {network.neurons} sigmoid hidden neurons, "
            "and one output for each action.",
            f"Before training, each hidden neuron had a weight of {network.self_weight:g} to "
            "itself and 0 to the others.",
        ],
        "Training": [
            _learning_rule(run),
            f"Training {lasted} {run.config.training.episodes:,} episodes, with a discount of "
            f"{learner.discount:g}; {100 * learner.max_share:g}% of them had the longest "
            "occlusion, and the others a random one.",
            f"The learning rates of the input, recurrent and output weights were "
            f"{learner.input_rate:g}, {learner.feedback_rate:g} and {learner.output_rate:g}, times "
            f"a factor that went linearly from 1 to {learner.rate_end:g}.",
            f"In training, actions were ε-greedy, with ε going from {learner.epsilon_start:g} to "
            f"{learner.epsilon_end:g}, after noise within a bound that went from "
            f"±{learner.noise_start:g} to ±{learner.noise_end:g} was added to each output.",
            "In scoring and in the analyses, they were greedy.",
        ],
    }


def methods_in_brief(run: CaptureRun) -> str:
    """Say in a sentence what was trained on which task."""
    rule = "Q(λ)" if isinstance(run.config.learner, FastLearnerConfig) else "Q-learning"
    episodes = f" for {run.config.training.episodes:,} episodes" * (run.status == "finished")
    return (
        f"We trained an Elman network of {run.config.network.neurons} neurons by {rule}{episodes} "
        "to catch a moving object that can become invisible."
    )


def _learning_rule(run: CaptureRun) -> str:
    learner = run.config.learner
    if not isinstance(learner, FastLearnerConfig):
        return (
            "The network learnt by Q-learning, with a step of gradient descent on the squared "
            "error after every action, back-propagation through time to the start of the episode, "
            f"and targets raised to at least {learner.target_floor:g}."
        )
    optimiser = "Adam"
    if learner.rotate_every:
        optimiser = "SOAP (Vyas and others, “SOAP: Improving and Stabilizing Shampoo using Adam”)"
    gap = f", each lowered by {learner.gap:g} of its action's gap to the best" * bool(learner.gap)
    warm_up = f", a warm-up of {learner.warm_up:,} updates" * bool(learner.warm_up)
    return (
        f"The network learnt by Q(λ) with λ = {learner.trace_decay:g}, on batches of "
        f"{learner.batch:,} whole episodes, by back-propagation through time of the cross-entropy "
        f"with its targets{gap}; the optimiser was {optimiser}, with gradients limited to a norm "
        f"of {learner.gradient_limit:g}{warm_up}, and a decay of {learner.input_decay:g} for the "
        f"input weights and {learner.feedback_decay:g} for the recurrent ones."
    )
