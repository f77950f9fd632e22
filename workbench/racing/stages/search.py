"""Stage V: CMA-ES on the controller. A checkpoint holds the best validated controller so far."""

import threading
from functools import partial
from typing import NamedTuple

import numpy as np

from workbench.compute.workers import Stopped, in_order
from workbench.core.episodes import Episodes
from workbench.core.errors import damage_error
from workbench.racing import episodes
from workbench.racing.config import RacingConfig
from workbench.racing.constants import EPISODE_STEPS, held_out_tracks, validation_tracks
from workbench.racing.curve import read_curve
from workbench.racing.episodes import Record
from workbench.racing.evolution import Evolution
from workbench.racing.outcome import DriveOutcome
from workbench.racing.scoring import scores
from workbench.racing.search_tracks import search_tracks
from workbench.racing.stages.common import SAVE_EVERY, Training, stopwatch
from workbench.racing.whitening import search_basis
from workbench.racing.world_model import WorldModel, saved_world_model
from workbench.store.events import EVENTS, Event


def checkpoint_generations(config: RacingConfig) -> set[int]:
    """Choose the generations to save, spaced cubically because most change comes early."""
    shares = np.linspace(0, 1, config.training.checkpoints + 1)[1:] ** 3
    return {max(round(share * config.controller.generations), 1) for share in shares}


def run_stage(training: Training) -> None:
    """Run the search for the controller, from where it left off."""
    _Search(training).run()


def new_evolution(training: Training, model: WorldModel) -> Evolution:
    """Make the search, with the run's tracks and basis."""
    basis = search_basis(training.run, model)
    return Evolution(training.config, training.seed, search_tracks(training), basis)


def outcomes(
    training: Training,
    model: WorldModel,
    controllers: np.ndarray,
    tracks: list[int],
    patience: int = EPISODE_STEPS,
) -> dict[str, np.ndarray]:
    """Drive each controller on each track. Return `DriveOutcome`'s fields [track, controller]."""
    simulator = training.config.training.simulator
    results = scores(
        model, controllers, tracks, simulator, training.executor, training.stop, patience
    )
    fields = np.array(list(results)).T.reshape(-1, len(tracks), len(controllers))
    return dict(zip(DriveOutcome._fields, fields, strict=True))


def fitness_of(driven: dict[str, np.ndarray], config: RacingConfig) -> np.ndarray:
    """Return the fitness that ranks the solutions: their scores less the cost of the grass."""
    return np.asarray(driven["score"] - config.controller.grass_cost * driven["wheels_on_grass"])


def _chosen_in(part: Record) -> Record:
    return {name: part[name] for name in part if name.startswith(("weights/", "validation/"))}


class _Results(NamedTuple):
    """What one generation told the search, which is all that a replay needs."""

    fitness: np.ndarray  # [track, solution]
    screening: np.ndarray  # [track]; empty in most generations


class _Search:
    def __init__(self, training: Training) -> None:
        self._training = training
        self._config = training.config
        self._stage = training.run.stage("search")
        self._model: WorldModel = saved_world_model(training.run)
        self._evolution = new_evolution(training, self._model)
        self._checkpoints = checkpoint_generations(self._config)
        self._chosen: Record = {}  # the best validated controller, as a checkpoint holds it
        self._means: list[np.ndarray] = []  # since the last validation
        self._saved = self._stage.rewind()
        self._unsaved: list[_Results] = []  # of each generation since then
        self._latest: Record = {}  # the search's state after the last of those

    def run(self) -> None:
        run, stop = self._training.run, self._training.stop
        if len(read_curve(run)["generation"]) < self._saved:
            raise damage_error(
                run.path / EVENTS, f"it lacks the curve up to generation {self._saved}"
            )
        run.rewind(events=self._saved)
        self._replay()
        columns = next(iter(run.events()), None)  # a curve keeps those that it began with
        seconds = stopwatch(read_curve(run)["seconds"])
        saved_at = seconds()
        if self._saved in self._checkpoints and self._saved not in run.checkpoints():
            self._add_checkpoint(self._stock_episodes(stop))
        try:
            for generation in range(self._saved + 1, self._config.controller.generations + 1):
                results, line = self._advance()
                drives = self._stock_episodes(stop) if generation in self._checkpoints else {}
                line["seconds"] = seconds()
                run.add_event({name: line.get(name) for name in columns or line})
                self._unsaved.append(results)
                self._latest = self._chosen | {
                    "mean": self._evolution.mean,
                    "sigma": np.array([self._evolution.sigma]),
                }
                if drives or seconds() - saved_at > SAVE_EVERY:
                    self._save()
                    saved_at = seconds()
                if drives:
                    self._add_checkpoint(drives)
        except Stopped:
            self._keep_progress()
            raise
        finally:
            self._save()

    def _keep_progress(self) -> None:
        """Save after a stop, so that the latest checkpoint holds the best controller so far."""
        self._save()
        if self._saved:
            part = self._stage.load(self._saved)
            self._chosen = _chosen_in(part)
            latest = max(self._training.run.checkpoints(), default=0)
            if self._chosen and part["validation/generation"][0] > latest:
                self._add_checkpoint(self._stock_episodes(threading.Event()))

    def _advance(self) -> tuple[_Results, Event]:
        settings = self._config.controller
        controllers, tracks = self._evolution.ask()
        driven = outcomes(self._training, self._model, controllers, tracks, settings.patience)
        fitness = fitness_of(driven, self._config)
        self._tell(fitness)
        screening = self._screen()
        by_solution = driven["score"].mean(axis=0)
        validation = None
        if self._validates():
            candidate = (
                controllers[fitness.mean(axis=0).argmax()]
                if settings.candidate == "best"
                else np.mean(self._means, axis=0)
            )
            validation = self._validate(candidate.astype(np.float32))
            self._means = []
        return _Results(fitness, screening), {
            "generation": self._evolution.generation,
            "reward": by_solution.mean(),
            "best": by_solution.max(),
            "worst": by_solution.min(),
            "sigma": self._evolution.sigma,
            "steps": int(driven["steps"].sum()),
            "validation": None if validation is None else validation.mean(),
            "validation_std": None if validation is None else validation.std(),
        }

    def _tell(self, fitness: np.ndarray) -> None:
        self._evolution.tell(fitness)
        self._means.append(self._evolution.mean)

    def _screen(self) -> np.ndarray:
        """Let the mean drive the tracks whose turn it is, if any, and give its scores."""
        evolution = self._evolution
        tracks = evolution.pool.to_screen(evolution.generation)
        if not tracks:
            return np.zeros(0)
        patience = self._config.controller.patience
        driven = outcomes(self._training, self._model, evolution.mean[None], tracks, patience)
        evolution.pool.tell_screening(evolution.generation, driven["score"][:, 0])
        return driven["score"][:, 0]

    def _validates(self) -> bool:
        generation = self._evolution.generation
        return (
            generation % self._config.controller.validate_every == 0
            or generation in self._checkpoints
        )

    def _validate(self, candidate: np.ndarray) -> np.ndarray:
        tracks = list(validation_tracks(self._config.controller.validation_tracks))
        validation = outcomes(self._training, self._model, candidate[None], tracks)["score"][:, 0]
        if not self._chosen or validation.mean() > self._chosen["validation/scores"].mean():
            self._chosen = {
                "weights/controller": candidate,
                "validation/generation": np.array([self._evolution.generation]),
                "validation/scores": validation,
            }
        return validation

    def _stock_episodes(self, stop: threading.Event) -> Record:
        drive = partial(
            episodes.record_drive, self._model.for_driving(), self._chosen["weights/controller"]
        )
        jobs = (
            partial(drive, track) for track in held_out_tracks(self._config.training.saved_episodes)
        )
        drives = list(in_order(self._training.executor, jobs, stop))
        return episodes.as_file(Episodes.concatenate(drives))

    def _add_checkpoint(self, drives: Record) -> None:
        stock_scores = {"stock/scores": drives["episodes/score"]}  # to read without the frames
        self._training.run.add_checkpoint(self._saved, self._chosen | stock_scores, drives)

    def _save(self) -> None:
        unsaved = self._unsaved
        self._unsaved = []
        if unsaved:
            self._training.run.sync_events()
            self._saved = self._saved + len(unsaved)
            told = {"fitness": np.array([results.fitness for results in unsaved])}
            if screenings := [results.screening for results in unsaved if len(results.screening)]:
                told["screening"] = np.array(screenings)
            self._stage.add_part(self._saved, told | self._latest)

    def _replay(self) -> None:
        """Tell the search its past again, which needs no pickle and gives the same state."""
        settings = self._config.controller
        for done in self._stage.parts():
            part = self._stage.load(done)
            shape = (
                done - self._evolution.generation,
                settings.tracks_per_solution,
                settings.population,
            )
            pool = self._evolution.pool
            generations = range(self._evolution.generation + 1, done + 1)
            screened = [generation for generation in generations if pool.to_screen(generation)]
            screenings_shape = (len(screened), settings.tracks_per_screening)
            for generation, fitness in zip(
                generations, part.require_shape("fitness", shape), strict=True
            ):
                if self._training.stop.is_set():
                    raise Stopped
                self._evolution.ask()
                self._tell(fitness)
                if generation in screened:
                    screenings = part.require_shape("screening", screenings_shape)
                    pool.tell_screening(generation, screenings[screened.index(generation)])
                if self._validates():
                    self._means = []
            self._chosen = _chosen_in(part)
            # Another processor or cma draws other solutions, which this fitness says nothing about.
            if not np.allclose(self._evolution.mean, part["mean"], atol=1e-6):
                self._evolution.restart(part["mean"], float(part["sigma"][0]))
                self._means = []
