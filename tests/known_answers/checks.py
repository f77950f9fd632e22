"""Putting a case through `record` and `probe`, as a user would, and judging what they say.

A truth of False means that there is nothing to find. Any other is a planted effect, or for an
interval the known value.
"""

import tempfile
from collections import Counter
from functools import partial
from pathlib import Path
from typing import NamedTuple

import workbench
from tests.known_answers import (
    changed_tasks,
    dimensions,
    drifts,
    in_torch,
    rebuilds,
    similarities,
    swaps,
    transplants,
    wired,
)
from tests.known_answers.parts import Setting
from workbench import lab
from workbench.analysis.steering import as_json, steering_job
from workbench.comparison.lab_report import report_over_seeds

FALSE_VERDICT, FOUND, COVERS = "false verdicts", "found", "covered"

# Each family, and how many times the usual number of networks it gets.
FAMILIES = {
    wired.useless_recurrent_layer: 1,
    wired.clock: 1,
    wired.settling_state: 1,
    wired.idle_memory: 4,
    wired.bystander: 1,
    wired.clock_gated_input: 1,
    wired.correlate_of_a_saturated_cue: 1,
    wired.correlate_of_a_choice_by_context: 1,
    wired.visible_target: 1,
    wired.unseen_number: 1,
    wired.stored_but_unused: 1,
    wired.binary_cue: 1,
    wired.categorical_cue: 1,
    wired.continuous_cue: 1,
    wired.integrator: 1,
    wired.few_needed_neurons: 1,
    wired.redundant_neurons: 1,
    in_torch.stacked_layers: 1,
    in_torch.lstm_cell: 1,
    in_torch.sampling_policy: 1,
    in_torch.selective_memory: 1,
    in_torch.untrained_network: 4,
    in_torch.trained_network: 1,
    in_torch.trained_with_unseen_number: 1,
    in_torch.seeds_with_unseen_number: 1,
    **swaps.FAMILIES,
    **rebuilds.FAMILIES,
    **similarities.FAMILIES,
    wired.flip_flop: 1,
    wired.one_rest: 1,
    wired.relu_at_its_kink: 1,
    wired.no_rest: 4,
    **drifts.FAMILIES,
    **dimensions.FAMILIES,
    changed_tasks.harmless_delay: 2,
    changed_tasks.harmless_category: 2,
    changed_tasks.delay_past_the_time_limit: 1,
    changed_tasks.fading_memory: 1,
    changed_tasks.harmful_category: 1,
    **transplants.FAMILIES,
}
_ROUNDING = 1e-4


class Outcome(NamedTuple):
    """`happened` says whether the verdict was false, the effect found, or the value covered."""

    check: str
    kind: str
    happened: bool
    said: str


class Reports:
    """Each of `probe`'s reports on a case, made when a check first needs it."""

    def __init__(self, case, folder):
        self.signal, self.change, self.case = case.signal, case.change, case
        names = filter(None, [case.signal, *case.confounds])
        signals = {name: lambda env, name=name: env.unwrapped.signal(name) for name in names}
        record = partial(workbench.record, signals=signals, rendered=0, sample=case.sample)
        first = {}
        if case.untrained:
            first = record(case.untrained, case.make_env, Path(folder, "seed-0"), checkpoint=0).live
        self.runs = [
            record(policy, case.make_env, Path(folder, f"seed-{seed}"), checkpoint=1)
            for seed, policy in enumerate(case.policies)
        ]
        self.runs[0].live |= first

    def of(self, method):
        return self.runs[0].probe(only=method)

    def steering(self):
        """As `probe` gives it, without steering the confounds too."""
        return as_json(steering_job(self.runs[0], None, self.signal).result())

    def gain(self, run=None):
        return (run or self.runs[0]).probe(only="probes")["probes"]["gain"][self.signal]

    def changed_task(self):
        return lab.generalise(self.runs[0], *self.change).to_dict()

    def over_seeds(self):
        summary = report_over_seeds(self.runs, None, None, ["steering"]).values["summary"]
        return summary[f"steering.{self.signal}"]


def _verdict(result, truth):
    return result["verdict"] == "shown", result.get("finding", str(result))


def _training(reports, truth):
    return reports.gain()["training"]["verdict"] == "shown", reports.gain()["finding"]


def _clamps(reports, truth):
    report = reports.of("neurons")
    named = {neuron["neuron"] for neuron in report["neurons"] if neuron["matters"]}
    is_shown, said = _verdict(report["clamps"], truth)
    return is_shown and (not truth or named == truth), said


def _pruning(reports, truth):
    result = reports.of("pruning")["pruning"]
    is_shown, said = _verdict(result, truth)
    return is_shown and (not truth or result["neurons_needed"] == truth), said


def _fixed_points(reports, truth):
    report = reports.of("fixed_points")
    counts = Counter(point["stability"] for point in report["fixed_points"])
    return counts == truth if truth else bool(counts), report["fixed_points_finding"]


# Each gives whether it is shown (and for a planted effect, shown rightly), and the sentence.
VERDICTS = {
    "memory": lambda reports, truth: _verdict(reports.of("memory")["memory"], truth),
    "probe": lambda reports, truth: _verdict(reports.gain(), truth),
    "probe without code": lambda reports, truth: _verdict(
        reports.gain(workbench.open_run(reports.runs[0].path)), truth
    ),
    "training": _training,
    **similarities.VERDICTS,
    "steering": lambda reports, truth: _verdict(reports.steering(), truth),
    "steering over seeds": lambda reports, truth: _verdict(reports.over_seeds(), truth),
    "swap": swaps.check,
    **rebuilds.VERDICTS,
    "clamps": _clamps,
    "pruning": _pruning,
    **dimensions.VERDICTS,
    **drifts.VERDICTS,
    "fixed points": _fixed_points,
    "changed task": lambda reports, truth: _verdict(reports.changed_task(), truth),
    **transplants.VERDICTS,
}
INTERVALS = {
    "memory cost interval": lambda reports: reports.of("memory")["memory_cost_interval"],
    "content cost interval": lambda reports: reports.of("memory")["memory"][
        "content_cost_interval"
    ],
    "gain interval": lambda reports: reports.gain()["interval"],
    "slope interval": lambda reports: _first_action(reports.steering()).get("slope_interval"),
    "loss interval": lambda reports: reports.changed_task()["loss_interval"],
    "slope interval over seeds": lambda reports: reports.over_seeds()["interval"],
}


def _first_action(steering):
    return next(iter(steering.get("responses", {"": {}}).values()))


def outcomes_of(family, seed):
    """Draw one network of a family, and return the outcome of each check that it has."""
    case = family(Setting(family.__name__, seed))
    outcomes = []
    with tempfile.TemporaryDirectory() as folder:
        reports = case if isinstance(case, similarities.Group) else Reports(case, folder)
        for check, truth in case.truths.items():
            if check in INTERVALS:
                low, high = INTERVALS[check](reports) or (None, None)
                covers = low is not None and low - _ROUNDING <= truth <= high + _ROUNDING
                outcomes.append(Outcome(check, COVERS, covers, f"{truth} in {low} to {high}"))
            else:
                kind = FOUND if truth else FALSE_VERDICT
                outcomes.append(Outcome(check, kind, *VERDICTS[check](reports, truth)))
    return outcomes
