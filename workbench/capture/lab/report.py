"""What the capture study adds to the lab's tables and to its JSON values."""

from dataclasses import asdict, replace

from workbench.analysis.ablations import scan_job
from workbench.analysis.methods.probes import r2_table
from workbench.analysis.neuron_table import CLAMP, MARGIN
from workbench.capture.config import CaptureRun
from workbench.capture.constants import CATCH
from workbench.capture.lab.finder import Findings, Member, finder_job
from workbench.capture.lab.probing import UNSEEN_STEPS, Emergence, emergence_job
from workbench.capture.lab.timing import RISE_STEPS, timing_job
from workbench.capture.runner import CAPTURE_RATE
from workbench.core.messages import Message, sentences, translatable
from workbench.core.statistics import correlation_interval
from workbench.plots.plot import Cell, Column, Table
from workbench.runs.lab_types import LabReport, NeuronColumns

_LEGEND = "The delay is that of the catch after a slow launch."
_CHAIN = Column(
    "Chain", numeric=False, help="✓ marks a causal chain, and – the best for a role on its own."
)
_R = Column(
    "Correlation with catch",
    "z.2f",
    help="The Pearson correlation between its output just before the object vanishes "
    "and the step of the catch.",
)
_R_GIVEN_CLOCK = Column(
    "Correlation, clock fixed", "z.2f", help="The same, among objects that vanish at the same step."
)
_CAUGHT = Column("Catches lost, %", "z.1f", help="The fall in the capture rate, in points.")


def lab_episodes_name(count: int, each_condition: bool = False) -> str:
    """Name `count` held-out episodes in each condition, or in the lab's `max` alone."""
    if each_condition:
        return Message("{count:,} held-out episodes per condition", count=count)
    return Message("{count:,} held-out episodes with the longest occlusion", count=count)


def neuron_columns(run: CaptureRun, checkpoint: int) -> NeuronColumns:
    """Return the columns on each neuron's part in the catch, for the table of neurons."""
    timing = timing_job(run, checkpoint).result()
    wiring = timing.wiring
    scan = scan_job(run, checkpoint).result()
    capture_rate = scan.baseline[CAPTURE_RATE].mean()
    rise = f"Its part in the rise of the Q value for catching, over the last {RISE_STEPS} steps."
    after = [
        (_CAUGHT, 100 * (capture_rate - scan.clamped[:, CAPTURE_RATE].mean(axis=1))),
        (
            Column("Weight to catch", "z.2f", help="Its weight to the Q value for catching."),
            run.runner(checkpoint).weights["output"][CATCH],
        ),
        (Column("Share of rise, %", "z.0f", help=rise), 100 * wiring.rise),
        (_R_GIVEN_CLOCK, timing.r_given_vanishing),
    ]
    note = sentences(
        Message("It catches {rate:.2%}.", rate=capture_rate),
        "The correlation is with the step of the catch. The rise is that of the Q value for "
        "catching, just before a catch.",
    )
    return NeuronColumns([(_R, wiring.r)], after, note)


def findings_table(findings: Findings) -> Table:
    """Tabulate each neuron of the best chains, and each role's best candidates."""
    members = _shown_members(findings)
    rows: list[tuple[Cell, ...]] = [
        (
            chain,
            member.role,
            member.neuron,
            member.r_steps,
            member.weight_in,
            member.weight_out,
            str(member.sends_to),
            member.clamp.return_lost,
            member.cut.return_lost,
            100 * member.delay_carried,
        )
        for chain, member in members
    ]
    columns = (
        _CHAIN,
        Column("Role", numeric=False),
        Column("#", help="The neuron's number."),
        _R,
        Column(
            "Weight in",
            "z.1f",
            help="A detector's strongest weight from object x; else the weight of its link in.",
        ),
        Column("Weight out", "z.1f", help="The weight of its link onward."),
        Column("Sends to"),
        replace(CLAMP, title="Lost if held", format="z.2f"),
        Column(
            "Lost if cut",
            "z.2f",
            help="The mean reward lost when its link onward is cut to its mean.",
        ),
        Column(
            "Delay carried, %",
            "z.0f",
            help="We copy the neuron's activity from the slowest launch into a faster one. This "
            "is how much later the agent then catches, as a % of the gap between the two.",
        ),
    )
    note = sentences(findings.summary, _LEGEND) if rows else findings.summary
    neurons = [member.neuron for _, member in members]
    return Table(columns, rows, "neuron", neurons, note, findings.finding)


def lesions_table(findings: Findings) -> Table:
    """Tabulate each clamp and cut behind `findings_table`, with its interval and its control."""
    rows: list[tuple[Cell, ...]] = []
    neurons = []
    for chain, member in _shown_members(findings):
        clamp = Message("clamp {neuron}", neuron=member.neuron)
        cut = Message(
            "{sender} → {receiver}",
            sender=member.neuron,
            receiver=translatable(str(member.sends_to)),
        )
        for name, loss, cost in (
            (clamp, member.clamp, member.clamp_cost),
            (cut, member.cut, member.cut_cost),
        ):
            rows.append((chain, name, loss.return_lost, loss.margin, loss.control, 100 * cost))
            neurons.append(member.neuron)
    columns = (
        _CHAIN,
        Column("Lesion", numeric=False),
        Column("Return lost", "z.3f", help="The mean reward lost, paired by start."),
        MARGIN,
        Column(
            "Random control",
            "z.3f",
            role="control",
            help="The median loss when the same is done to random neurons.",
        ),
        _CAUGHT,
    )
    note = sentences(
        Message("Mean reward lost in {episodes}.", episodes=lab_episodes_name(findings.episodes)),
        "An arrow is a cut. The interval is widened for the number of chains tried. "
        "The control is the median loss for random neurons.",
    )
    if findings.chains:
        criterion = Message(
            "A lesion matters if its whole interval is above both {least:.3f} and the control.",
            least=findings.chains[0].least_loss,
        )
        note = sentences(note, criterion)
    return Table(columns, rows, "neuron", neurons, note if rows else findings.summary)


def _shown_members(findings: Findings) -> list[tuple[str, Member]]:
    """Return the three best chains' members and the candidates, each with its Chain cell."""
    members = [
        (f"{rank} ✓" if chain.causal else f"{rank}", member)
        for rank, chain in enumerate(findings.chains[:3], start=1)
        for member in chain.members
    ]
    return members + [("–", member) for member in findings.candidates]


def probes_table(emergence: Emergence, checkpoint: int) -> Table:
    """Tabulate the R² of each probe at one checkpoint."""
    index = emergence.checkpoints.index(checkpoint)
    fit = {
        target: {reader: float(values[index]) for reader, values in r2.items()}
        for target, r2 in emergence.r2.items()
    }
    return r2_table(fit, Message("on unseen step {count}", count=UNSEEN_STEPS))


def lab_report(run: CaptureRun, checkpoint: int, shared: LabReport) -> LabReport:
    """Add the catch's timing, the circuit and the probes through training to the lab's report."""
    timing = timing_job(run, checkpoint).result()
    scan = scan_job(run, checkpoint).result()
    findings = finder_job(run, checkpoint).result()
    emergence = emergence_job(run).result()
    for index, neuron in enumerate(shared.values["neurons"]):
        r = timing.wiring.r[index]
        neuron.update(
            r_steps=r,
            r_interval=correlation_interval(r, len(timing.caught))[1:],
            r_steps_given_vanishing=timing.r_given_vanishing[index],
            clamped_capture_rate=scan.clamped[index, CAPTURE_RATE].mean(),
            catch_weight=run.runner(checkpoint).weights["output"][CATCH, index],
            rise_share=timing.wiring.rise[index],
            delay_carried=findings.delay_carried[index],
        )
    verdicts = ("neurons", "needed", "causal", "lesions_that_matter")
    shared.values.update(
        caught=len(timing.caught),
        capture_rate=findings.capture_rate,
        summary=findings.summary,
        chains=[
            {name: getattr(chain, name) for name in verdicts} | asdict(chain)
            for chain in findings.chains
        ],
        chains_tried=len(findings.tried),
        chance_of_a_chain=findings.chance,
        candidates=list(map(asdict, findings.candidates)),
        emergence=asdict(emergence),
    )
    if intervention := shared.values.get("intervention"):
        intervention["donor_speed"] = intervention["donor"]
    shared.tables.update(
        probes=probes_table(emergence, checkpoint),
        candidates=findings_table(findings),
        lesions=lesions_table(findings),
    )
    return shared
