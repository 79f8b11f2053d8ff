"""`Project`: the public API, which the pages and the command line also call."""

from collections.abc import Iterable, Mapping, Sequence
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from punnet.core.edits import Edit, Outcome
from punnet.core.errors import Problem, PunnetError
from punnet.core.labelled import SPLITS, Dataset, Split
from punnet.core.progress import OnProgress, quietly
from punnet.core.settings import Settings
from punnet.db.batches import AuthorKind
from punnet.db.datasets import as_dataset, current_labels
from punnet.platform.exchange.uploads import Transfers
from punnet.platform.jobs.auto_training import start_due_training
from punnet.platform.jobs.runner import Jobs
from punnet.platform.labelling.assignments import Assignments
from punnet.platform.labelling.editor import Worksheets
from punnet.platform.labelling.edits import save_edits
from punnet.platform.labelling.grid import CropSearch
from punnet.platform.labelling.history import History
from punnet.platform.live.suggestions import LiveSuggestions
from punnet.platform.modelling import ablating, retraining
from punnet.platform.modelling.bundling import export_bundle
from punnet.platform.modelling.fast_form import FormChooser, FormOutcome
from punnet.platform.modelling.registry import Model, Registry
from punnet.platform.modelling.snapshots import Snapshots
from punnet.platform.photos.duplicates import Duplicates
from punnet.platform.photos.fruit_sizes import settle_size_limit
from punnet.platform.photos.gallery import Gallery
from punnet.platform.photos.masks import Masks
from punnet.platform.photos.pictures import Pictures
from punnet.platform.photos.sites import Sites
from punnet.platform.policies import deciding
from punnet.platform.policies.evaluation import Reports
from punnet.platform.policies.named import Policies
from punnet.platform.review.queue import ReviewQueue
from punnet.platform.scores import scoring
from punnet.platform.scores.checks import Checks
from punnet.platform.scores.results import Scores
from punnet.platform.status import Status, project_status
from punnet.platform.team.accounts import Accounts
from punnet.platform.team.agreement import Agreement
from punnet.platform.thinning import ThinningPlans
from punnet.platform.upkeep.backups import Upkeep
from punnet.platform.upkeep.levels import Levels
from punnet.platform.upkeep.reverts import Reverts
from punnet.platform.views.fruit import PhotoView, photo_view
from punnet.platform.workspace import Workspace, create_workspace

if TYPE_CHECKING:
    import pandas as pd

    from punnet.platform.exchange.importing import ImportReport
    from punnet.platform.modelling.explaining import Explanation
    from punnet.platform.thinning.result import ThinResult

AnyPath = str | PathLike[str]


class Project:
    """An open project folder. Safe to share between threads, and to open in several processes."""

    left_out: Sequence[Problem] = ()

    def __init__(self, folder: AnyPath) -> None:
        self.space = Workspace(Path(folder))
        self.folder = self.space.folder
        self.models = Registry(self.space)
        self.snapshots = Snapshots(self.space)
        self.review = ReviewQueue(self.space)
        self.jobs = Jobs(self)
        self.live = LiveSuggestions(self.space, lambda: start_due_training(self.space, self.jobs))
        self.work = Assignments(self.space, self.live)
        self.crops = CropSearch(self.space, self.live)
        self.masks = Masks(self.space)
        self.worksheets = Worksheets(self.space, self.work, self.live, self.masks)
        self.pictures = Pictures(self.space)
        self.gallery = Gallery(self.space)
        self.history = History(self.space)
        self.transfers = Transfers(self.space)
        self.accounts = Accounts(self.space)
        self.agreement = Agreement(self.space)
        self.policies = Policies(self.space)
        self.reports = Reports(self.space)
        self.thinning = ThinningPlans(self.space, self.masks)
        self.upkeep = Upkeep(self.space)
        self.levels = Levels(self.space)
        self.reverts = Reverts(self.space)
        self.duplicates = Duplicates(self.space)
        self.scores = Scores(self.space, self.pictures)
        self.sites = Sites(self.space)
        self.checks = Checks(self.space)

    @property
    def settings(self) -> Settings:
        return self.space.settings

    def change_settings(self, values: Mapping[str, Any]) -> None:
        """Set keys of `punnet.toml`, such as "gate.min_scale", keeping the file's comments."""
        self.space.settings_file.change(values)
        settle_size_limit(self.space)

    @classmethod
    def create(
        cls, folder: AnyPath, crop: str, *, reach_only: bool = False, from_: AnyPath | None = None
    ) -> Self:
        """Make a project for any crop, with levels to edit.

        With `reach_only`, ripeness doesn't count: a fruit that is safe to reach is harvested.
        It starts with the models of the project or bundle `from_`, but for those in `left_out`.
        """
        if from_ is None:
            create_workspace(Path(folder), crop, reach_only)
            return cls(folder)
        from punnet.platform.modelling.travel import create_from

        left_out = create_from(Path(folder), crop, reach_only, Path(from_))
        project = cls(folder)
        project.left_out = left_out
        return project

    def import_(
        self,
        source: AnyPath,
        *,
        author: str | None = None,
        model_labelled: bool = False,
        split: str | None = None,
        site: str | None = None,
        class_map: Mapping[str, str] | None = None,
        choices: Mapping[str, str] | None = None,
        skip: Sequence[str] = (),
        photos_only: bool = False,
        dry_run: bool = False,
        on_progress: OnProgress = quietly,
    ) -> "ImportReport":
        """Bring in photos, labels or a table of answers. A `dry_run` only makes the plan.

        `class_map` says what classes and flags mean, `choices` answers the plan's other questions,
        and `skip` names files to leave out. While a question is open, `OpenQuestions` is raised.
        `site` names where the photos were taken, and moves there those that the project has.
        """
        from punnet.platform.exchange.importing import Wishes, import_source

        kind: AuthorKind = "model" if model_labelled else "person" if author else "unknown"
        who = (author or "unknown", kind)
        chosen = None if split is None else _split(split)
        wishes = Wishes(chosen, class_map or {}, choices or {}, skip, photos_only, dry_run, site)
        return import_source(self.space, Path(source), who, wishes, on_progress)

    def export(
        self,
        out: AnyPath,
        format: str,
        on_progress: OnProgress = quietly,
        snapshot: int | None = None,
    ) -> list[Problem]:
        """Write the photos and labels, or a `snapshot`, to a new folder. Gives what stayed."""
        from punnet.platform.exchange.exporting import export_labels

        return export_labels(self.space, Path(out), format, on_progress, snapshot=snapshot).problems

    def labels(self) -> Dataset:
        """Every photo with its confirmed fruit, their current grades and their calls."""
        questions = self.settings.questions
        with self.space.db.read() as db:
            return as_dataset(db, self.space.store, questions, current_labels(db, questions))

    def photo(self, photo_id: int) -> PhotoView:
        with self.space.db.read() as db:
            return photo_view(db, photo_id, None)

    def save(self, author: str, edits: Sequence[Edit]) -> list[Outcome]:
        """Commit a person's edits in order. Safe to call again with the same edits."""
        return save_edits(self.space, author, edits)

    def train(
        self,
        only: str | Sequence[str] | None = None,
        minutes: float = 30,
        seed: int = 0,
        on_progress: OnProgress = quietly,
        detector: str | None = None,
        steps: Mapping[str, int] | None = None,
    ) -> retraining.CycleResult:
        """One cycle: snapshot, train the detector and graders (or `only` some), and promote.

        It ends by making their fast form, which `only` and `steps` call "fast-form".
        `steps`, by model, take the place of `minutes`.
        """
        components = [only] if isinstance(only, str) else only
        cycle = retraining.Cycle(components, minutes, seed, detector=detector, steps=steps or {})
        return retraining.retrain(self.space, cycle, on_progress)

    def repeat(self, model: int, on_progress: OnProgress = quietly) -> retraining.CycleResult:
        """Run the cycle that made a model again: its snapshot, seed, recipe, start and steps."""
        return retraining.retrain(self.space, retraining.Cycle(repeat=model), on_progress)

    def adapt(
        self, site: str, minutes: float = 5, seed: int = 0, on_progress: OnProgress = quietly
    ) -> retraining.CycleResult:
        """A short cycle from the models in use, on a site's few labels and unlabelled photos."""
        cycle = retraining.Cycle(minutes=minutes, seed=seed, site=site)
        return retraining.retrain(self.space, cycle, on_progress)

    def ablate(
        self,
        study: str,
        minutes: float = 5,
        seed: int = 0,
        split: str = "val",
        on_progress: OnProgress = quietly,
    ) -> "pd.DataFrame":
        """Train a paper's "graders" or "detectors" for `minutes` each; a row for each variant."""
        return ablating.ablate(self.space, study, minutes, seed, _split(split), on_progress)

    def export_models(
        self,
        out: AnyPath,
        policy: str | None = None,
        on_progress: OnProgress = quietly,
        site: str | None = None,
    ) -> dict[str, int]:
        """Write a bundle for a robot at `site`: the models in use, a policy and a runtime."""
        return export_bundle(self.space, Path(out), policy, on_progress, site)

    def quantize(self, on_progress: OnProgress = quietly) -> list[FormOutcome]:
        """Score with INT8 copies of the models in use, where they are faster and as good on val."""
        return FormChooser(self.space, on_progress).choose()

    def explain(self, photo: AnyPath, fruit: int = 1, model: int | None = None) -> "Explanation":
        """Grad-CAM for a fruit that DEIM-CMFNet finds; `fruit` counts from 1, surest first."""
        from punnet.platform.modelling.explaining import explain_detection

        return explain_detection(self.space, Path(photo), fruit, model)

    def adopt_detector(self, weights: AnyPath) -> Model:
        """Enter Ultralytics weights, or a Punnet detector's, as a challenger to the one in use."""
        return retraining.adopt_detector(self.space, Path(weights))

    def evaluate(
        self,
        split: str | None = None,
        policies: Sequence[str] = (),
        on_progress: OnProgress = quietly,
        on: AnyPath | None = None,
        site: str | None = None,
        class_map: Mapping[str, str] | None = None,
        choices: Mapping[str, str] | None = None,
    ) -> dict[str, Any]:
        """The figures of the models in use (`components`) and of `policies`, by default on test.

        `on` is a labelled folder to measure on instead. It is read as `import_` would, and not
        stored. The smallest fruit and the certificate are then those of `site`.
        """
        from punnet.platform.exchange.outside import Outside

        if on is not None:
            chosen = _split(split) if split else None
            outside = Outside(Path(on), chosen, site, class_map or {}, choices or {})
            return self.reports.evaluate_on(outside, policies, on_progress)
        if site or class_map or choices:
            raise PunnetError("A site, a class map and choices are for a folder. Name one too.")
        self.duplicates.regroup(on_progress)
        return self.reports.evaluate(_split(split or "test"), policies, on_progress)

    def score(
        self,
        paths: AnyPath | Iterable[AnyPath],
        policy: str | None = None,
        overlays: AnyPath | None = None,
        on_progress: OnProgress = quietly,
        ray: str | None = None,
        rescore: bool = False,
        crops: bool | None = None,
        site: str | None = None,
        name: str | None = None,
        walk: bool | None = None,
    ) -> scoring.ScoreResult:
        """Run the models and the gate on photos, videos and folders, and queue the uncertain fruit.

        What these models have scored before is only judged again, unless you `rescore` it.
        `ray` is a cluster's address. With `crops`, each picture is graded as one fruit; by default
        that goes for pictures of the size of the project's own crops. `site` names where they were
        taken, and `name` the run. `walk` says whether a folder's photos are overlapping frames,
        whose fruit are counted once; by default a few are compared.
        """
        sources = _paths(paths)
        pictures = None if overlays is None else Path(overlays)
        how = ray, False, on_progress, rescore, crops, site, name, walk
        request = scoring.ScoreRequest(self.space, policy, pictures, *how)
        return scoring.score_photos(request, sources)

    def decide(self, policy: str | None = None) -> "pd.DataFrame":
        """Apply the gate to the stored labels, with no model."""
        return deciding.decide(self.space, policy)

    def thin(
        self,
        paths: AnyPath | Iterable[AnyPath] = (),
        method: str | None = None,
        *,
        sam: bool = True,
        predicted: bool = False,
        on_progress: OnProgress = quietly,
        **settings: Any,
    ) -> "ThinResult":
        """Plan thinning for new photos or, with no `paths`, for the stored labels.

        `settings` override those of `[thinning]`, such as `contact_target=0.3`.
        """
        sources = _paths(paths)
        rules = self.settings.thinning.but(method=method, **settings)
        return self.thinning.plan(sources, rules, sam, predicted, on_progress)

    def status(self) -> Status:
        sam_failed = bool(self.masks.failure)
        return project_status(self.space, self.jobs, self.review, self.live, sam_failed)

    def close(self) -> None:
        self.space.db.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def _paths(given: AnyPath | Iterable[AnyPath]) -> list[Path]:
    return [Path(one) for one in ([given] if isinstance(given, str | PathLike) else given)]


def _split(name: str) -> Split:
    for split in SPLITS:
        if split == name.lower():
            return split
    raise PunnetError(f"There is no split '{name}'. Use {', '.join(SPLITS)}.")
