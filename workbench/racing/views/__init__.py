"""The racing study's own views, and its pages, which also hold the lab's."""

from workbench.analysis.views.episodes import LISTED
from workbench.plots.tabs import DYNAMICS, WHAT_IF
from workbench.plots.view import Page, View, at_checkpoint
from workbench.racing.audit import recount_job
from workbench.racing.dreaming import scores_job
from workbench.racing.editing import FILTER_KNOBS, pool_job
from workbench.racing.views import (
    diagrams,
    dream_error,
    driving,
    filter_editor,
    imagination,
    intervening,
    learning,
    nine_points,
    stages,
)

VIEWS = (
    View("episodes", "Episodes", driving.episode_table, kind="table", knobs=(LISTED,)),
    View(
        "frame", "Frame and nine points", nine_points.frame, knobs=FILTER_KNOBS, beside="together"
    ),
    View(
        "timeline",
        "Kept and dropped steps",
        nine_points.timeline,
        knobs=FILTER_KNOBS,
        beside="apart",
    ),
    View(
        "filter",
        "What the filter cuts",
        nine_points.audit_table,
        kind="table",
        needs=lambda run, _: recount_job(run),
    ),
    View("track", "Track", driving.track, beside="together"),
    View("controls", "Steer, gas and brake", driving.controls, beside="together"),
    View("reward", "Reward", driving.reward, beside="together"),
    View("speed", "Speed", driving.speed, beside="together"),
    View("reconstruction", "Reconstruction", imagination.reconstruction, knobs=imagination.Z_KNOBS),
    View("latent", "The frame's latent code z", imagination.latent, knobs=imagination.Z_KNOBS),
    View("dream", "Dream", imagination.dream, knobs=(imagination.TEMPERATURE,)),
    View(
        "dream-error",
        "How good the dream is",
        dream_error.dream_error,
        knobs=(dream_error.MEASURE,),
        needs=at_checkpoint(scores_job),
    ),
    View("learning-curve", "Learning curve", learning.learning_curve, takes="overlay"),
    View("scores", "Scores", learning.scores, kind="table"),
    View("stages", "Stages of training", stages.stages),
    View("vae-loss", "VAE loss", stages.vae_loss),
    View("rnn-loss", "MDN-RNN loss", stages.rnn_loss),
    View(
        "clamp",
        "The altered drive",
        intervening.altered_drive,
        shows_episode=True,
        intervenes=True,
    ),
    View("filter-editor", "Filter editor", filter_editor.editor, knobs=FILTER_KNOBS),
    View(
        "filter-scores",
        "The edited filter",
        filter_editor.scores,
        kind="table",
        knobs=FILTER_KNOBS,
        needs=lambda run, _: pool_job(run),
    ),
    View(
        "gallery",
        "Gallery of frames",
        filter_editor.gallery,
        knobs=(filter_editor.KIND, filter_editor.SHEET, *FILTER_KNOBS),
        needs=lambda run, _: pool_job(run),
    ),
    View(
        "data",
        "What the networks received",
        filter_editor.received,
        kind="table",
        needs=lambda run, _: recount_job(run),
    ),
    View("observation", "Frame", driving.observation, beside="together"),
    View("corner", "A corner, early and late", driving.corner, shows_episode=True),
    View("architecture", "The architecture", diagrams.architecture),
    View("encoder", "The encoder", diagrams.encoder),
    View("mdn-rnn", "The MDN-RNN", diagrams.mdn_rnn),
)


PAGES = (
    Page(
        "Driving",
        left={"episodes": 400},
        centre={"frame": 420, "controls": 220},
        right={"track": 320, "speed": 160, "reward": 160},
    ),
    Page(
        "World model",
        left={"episodes": 400},
        centre={"dream": 380, "latent": 260},
        right={"reconstruction": 280, "dream-error": 360},
        lead="dream-error",
        tab=DYNAMICS,
    ),
    Page(
        "Training",
        left={"scores": 200, "filter": 220},
        centre={"learning-curve": 260, "through-training": 230, "stages": 200},
        right={"vae-loss": 245, "rnn-loss": 265, "data": 130},
        follows_training=True,
    ),
    Page(
        "Neurons",
        left={"neurons": 400},
        centre={"activity": 350, "probes": 290},
        right={"clamp": 450, "effects": 190},
        lead="neurons",
        label="Activity",
    ),
    Page(
        "Dynamics",
        left={"neurons": 400},
        centre={"intervention": 400, "controller-weights": 240},
        right={"trajectories": 450, "effects": 190},
        lead="effects",
        tab=WHAT_IF,
        label="Interventions",
    ),
    Page(
        "Filter",
        left={"episodes": 400},
        centre={"filter-editor": 480, "timeline": 160},
        right={"filter-scores": 250, "gallery": 390},
    ),
)
