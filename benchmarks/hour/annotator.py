"""A simulated annotator, who knows the true labels and makes the calls that the pages make.

Each action takes its assumed seconds. A call that the page waits for takes its processor time, on
two cores. Live learning has one core while the person works, and a refresh of the quick detector
arrives when its whole budget has passed, having taken the fewest steps that it takes on an idle
computer. So no figure depends on how busy the computer is.
"""

import random
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from time import process_time
from types import SimpleNamespace
from typing import Any

import cv2
import numpy as np

from punnet import Project, PunnetError
from punnet.core.boxes import iou
from punnet.core.edits import AddFruit, Change, Edit, Grade, SetComplete
from punnet.core.labelled import Dataset, LabelledFruit, LabelledPhoto
from punnet.core.progress import quietly
from punnet.core.schema import CANT_TELL
from punnet.core.scored import DETECTOR
from punnet.decision.worth import CHECK, CLICK, DRAW, LOOK, VERDICT
from punnet.platform.jobs.auto_training import start_due_training
from punnet.platform.jobs.tasks import TrainTask
from punnet.platform.labelling.grid import PAGE
from punnet.platform.views.fruit import PhotoView, SuggestedBox

NAME = "Simulated annotator"
# A box is accepted from the first IoU on. From the second, it is on a fruit but badly fitted.
GOOD_BOX, BAD_BOX = 0.7, 0.3
# These three match the Verify screen.
_PHOTOS_A_PAGE, _GATHER_SECONDS, _LIKELY = 8, 1.5, 0.5
_ONE_BY_ONE = 8
_CORES = 2
# The background catches up this often, which spares refits that nobody would have seen.
_CATCH_UP_SECONDS = 10
_POOL_SHARE = 0.9
_REFRESH_STEPS = 1500


class TimeIsUp(Exception):
    pass


def unlabelled_project(
    folder: Path, photos: Sequence[LabelledPhoto], seed: int, settings: dict[str, Any]
) -> Project:
    """Splits and picks follow the photos' hashes, so a seed leaves out a tenth of the photos."""
    project, pool = Project.create(folder, "tomato"), folder / "incoming"
    project.change_settings(settings)
    pool.mkdir()
    for photo in random.Random(seed).sample(list(photos), round(_POOL_SHARE * len(photos))):
        (pool / f"{photo.hash}{photo.path.suffix}").write_bytes(photo.path.read_bytes())
    project.import_(pool)
    return project


class Annotator:
    """`stages` gets the project's labels at each of the `minutes`, and `spent` the seconds."""

    def __init__(
        self,
        project: Project,
        truth: Sequence[LabelledPhoto],
        minutes: Sequence[float],
        seed: int,
        refresh_minutes: float = 0,
    ) -> None:
        self.stages: dict[float, Dataset] = {}
        self.spent: Counter[str] = Counter()
        self._project, self._marks = project, sorted(minutes)
        self._truth = {photo.hash: photo for photo in truth}
        self._random = random.Random(seed)
        self._fruit: dict[str | None, LabelledFruit] = {}
        self._now = self._caught_up = self._credit = 0.0
        self._refresh_gap, self._next_refresh = 60 * refresh_minutes, 0.0
        self._refresh: tuple[float, TrainTask] | None = None
        self._ready: list[tuple[float, PhotoView]] = []
        self._screen = ""

    def work(self, one_round: Callable[["Annotator"], None]) -> None:
        with suppress(TimeIsUp):
            while True:
                one_round(self)

    def follow_home(self) -> None:
        step = self._project.status().labelling_step
        if step is None or step.tab == "photos":
            self._idle()
        else:
            self._go_to(step.tab, **step.request)

    def choose_at_random(self) -> None:
        """The same screens as Home would offer, but any of the work that there is."""
        status, live = self._project.status(), self._project.live
        work: list[tuple[str, dict[str, Any]]] = [
            ("grid" if live.advice(name).suggestions else "grade", {"attribute": name})
            for name in self._project.settings.attributes
            if self._project.work.fruit_left()[name]
        ]
        if status.complete < status.photos:
            work.append(("verify" if status.complete >= 3 else "editor", {}))
        if not work:
            return self._idle()
        screen, request = self._random.choice(work)
        self._go_to(screen, **request)

    def draw_and_key(self) -> None:
        """One photo, with every box drawn and every grade keyed, in the editor."""
        tasks = self._project.worksheets.take(NAME, 1).tasks
        if not tasks:
            return self._idle()
        photo = self._project.worksheets.open(NAME, tasks[0].photo).photo
        for one in self._truth[photo.hash].fruit:
            self._spend(DRAW, "drawing")
            added = self._added(photo, one, xyxy=one.xyxy)
            self._save(added)
            for name in self._project.settings.attributes:
                self._spend(VERDICT, "grading")
                level = one.grades.get(name, CANT_TELL)
                self._save(Grade(fruit=added.fruit, attribute=name, level=level))
        self._spend(CHECK, "checking for misses")
        self._save(SetComplete(photo=photo.id))

    def _idle(self) -> None:
        self._spend(_CATCH_UP_SECONDS, "waiting")

    def _go_to(self, screen: str, **request: Any) -> None:
        if (view := f"{screen} {request}") != self._screen:
            self._spend(VERDICT, "changing screens")
            self._screen, self._ready = view, []
        if screen in ("grade", "grid"):
            self._grade(request["attribute"], by_page=screen == "grid")
        elif screen == "verify":
            self._verify()
        else:
            self._edit(request.get("photo"))

    def _grade(self, attribute: str, by_page: bool) -> None:
        with self._waiting():
            tasks = self._project.work.take_fruit(NAME, attribute, PAGE if by_page else _ONE_BY_ONE)
        confirmed = []
        for task in tasks:
            suggested = task.suggestion.level if task.suggestion else None
            level = self._fruit[task.fruit.key].grades.get(attribute, CANT_TELL)
            grade = Grade(
                fruit=task.fruit.id, attribute=attribute, level=level, suggested=suggested
            )
            self._spend(LOOK if by_page else 0, "grading")
            if by_page and level == suggested:
                confirmed.append(grade)
            else:
                self._spend(VERDICT, "grading")
                self._save(grade)
        if by_page:
            self._spend(VERDICT, "grading")
            self._save(*confirmed)

    def _edit(self, photo_id: int | None) -> None:
        """One verdict or click at a time, each of which changes the suggestions."""
        sheets = self._project.worksheets
        with self._waiting():
            photo_id = photo_id or sheets.take(NAME, 1).tasks[0].photo
            photo = sheets.open(NAME, photo_id).photo
        missing, passed_over = self._missing(photo), []
        while True:
            with self._waiting():
                offered = sheets.suggest(NAME, photo_id).photo.suggestions
            offered = [one for one in offered if iou(one.xyxy, passed_over).max(initial=0) < 0.5]
            if offered:
                box = max(offered, key=lambda one: one.confidence)
                self._spend(VERDICT, "verifying")
                if answer := self._answer(photo, box, missing):
                    self._save(answer)
                passed_over.append(box.xyxy)
            elif missing:
                self._save(self._click(photo, missing.pop(0)))
            else:
                break
        self._spend(CHECK, "checking for misses")
        self._save(SetComplete(photo=photo_id))

    def _verify(self) -> None:
        self._fetch_ahead([])
        if not self._ready:
            return self._edit(None)
        first, full = self._ready[0][0], self._ready[-1][0]
        if first > self._now:
            self._spend(min(first + _GATHER_SECONDS, full) - self._now, "waiting")
        arrived = [photo for when, photo in self._ready if when <= self._now + 1e-6]
        page = arrived[: _page_length(arrived)]
        self._ready = self._ready[len(page) :]
        self._fetch_ahead(page)
        missing, answers = {photo.id: self._missing(photo) for photo in page}, []
        for photo in page:
            for box in sorted(photo.suggestions, key=lambda one: -one.confidence):
                answer = self._answer(photo, box, missing[photo.id])
                right = answer is not None and answer.state == "confirmed"
                likely = box.confidence >= _LIKELY
                self._spend(LOOK if right == likely else LOOK + VERDICT, "verifying")
                answers += [answer] if answer and (right or likely) else []
        self._spend(VERDICT, "verifying")
        self._save(*answers)
        for photo in page:
            added = [self._click(photo, one) for one in missing[photo.id]]
            self._spend(CHECK, "checking for misses")
            self._save(*added, SetComplete(photo=photo.id))

    def _fetch_ahead(self, in_hand: list[PhotoView]) -> None:
        """The next page's photos become ready one after another, on the core that is free."""
        when = max([self._now, *(when for when, _ in self._ready)])
        while True:
            ready = [photo for _, photo in self._ready]
            if len(ready) >= _PHOTOS_A_PAGE or _page_length(ready) < len(ready):
                return
            started, held = process_time(), [photo.id for photo in (*in_hand, *ready)]
            if not (tasks := self._project.work.take_photos(NAME, 1, held, aided=True)):
                return
            photo = self._project.worksheets.suggest(NAME, tasks[0].photo).photo
            when += process_time() - started
            self._ready.append((when, photo))

    def _missing(self, photo: PhotoView) -> list[LabelledFruit]:
        """The true fruit that have no box yet, the largest first."""
        boxed = [self._fruit[one.key] for one in photo.fruit if one.state == "confirmed"]
        missing = [one for one in self._truth[photo.hash].fruit if one not in boxed]
        return sorted(missing, key=lambda one: one.xyxy[0] - one.xyxy[2])

    def _answer(
        self, photo: PhotoView, box: SuggestedBox, missing: list[LabelledFruit]
    ) -> AddFruit | None:
        """None for a bad box. A fruit that it accepts is no longer `missing`."""
        said = {"xyxy": box.xyxy, "prediction": box.prediction, "suggested": True}
        overlap = iou(box.xyxy, [one.xyxy for one in missing])[0]
        if overlap.max(initial=0) >= GOOD_BOX:
            return self._added(photo, missing.pop(overlap.argmax()), mask=box.mask, **said)
        everything = [one.xyxy for one in self._truth[photo.hash].fruit]
        if iou(box.xyxy, everything).max(initial=0) >= BAD_BOX:
            return None
        key = f"{self._random.getrandbits(96):x}"
        return AddFruit(fruit=key, photo=photo.id, state="rejected", **said)

    def _click(self, photo: PhotoView, one: LabelledFruit) -> AddFruit:
        """A click in the middle of what shows of the fruit, and a drawn box if SAM fails."""
        shown = one.mask.bitmap()
        depth = cv2.distanceTransform(np.pad(shown.array(), 1).astype(np.uint8), cv2.DIST_L2, 3)
        y, x = np.unravel_index(depth.argmax(), depth.shape)
        self._spend(CLICK, "clicking")
        with self._waiting():
            mask = self._project.masks.segment(
                photo.id, [(shown.x + x - 0.5, shown.y + y - 0.5, True)]
            )
        if mask and iou(mask.xyxy, one.xyxy)[0, 0] >= GOOD_BOX:
            return self._added(photo, one, xyxy=mask.xyxy, mask=mask)
        self._spend(DRAW, "drawing")
        return self._added(photo, one, xyxy=one.xyxy)

    def _added(self, photo: PhotoView, one: LabelledFruit, **said: Any) -> AddFruit:
        key = f"{self._random.getrandbits(96):x}"
        self._fruit[key] = one
        return AddFruit(fruit=key, photo=photo.id, **said)

    def _save(self, *changes: Change) -> None:
        if changes:
            (outcome,) = self._project.save(NAME, [Edit(changes=changes)])
            assert outcome.status == "saved", outcome.message

    @contextmanager
    def _waiting(self) -> Iterator[None]:
        started = process_time()
        yield
        self._spend((process_time() - started) / _CORES, "waiting")

    def _spend(self, seconds: float, on: str) -> None:
        """Time passes before what it was spent on is saved."""
        self._now += seconds
        self.spent[on] += seconds
        while self._marks and self._now > 60 * self._marks[0]:
            self.stages[self._marks.pop(0)] = self._project.labels()
        if not self._marks:
            raise TimeIsUp
        if self._project.settings.learning.live and self._now > self._caught_up + _CATCH_UP_SECONDS:
            self._train_when_due()
            self._learn()

    def _learn(self) -> None:
        self._credit += self._now - self._caught_up
        self._caught_up = self._now
        while self._credit > 0:
            started, busy = process_time(), self._project.live.step()
            self._credit = self._credit - (process_time() - started) if busy else 0

    def _train_when_due(self) -> None:
        project = self._project
        if self._refresh and self._refresh[0] <= self._now:
            with suppress(PunnetError):  # Held back.
                self._refresh[1].run(project, quietly)
            self._refresh = None
        if self._refresh is None and self._now >= self._next_refresh:
            # In place of the runner, which would start a process.
            jobs = SimpleNamespace(all=lambda _: [], start=lambda task: task.prepared(project))
            if task := start_due_training(project.space, jobs):
                cycle = replace(task.cycle, steps={DETECTOR: _REFRESH_STEPS})
                self._refresh = self._now + 60 * cycle.minutes, TrainTask(cycle=cycle)
                self._next_refresh = self._now + self._refresh_gap


def _page_length(photos: Sequence[PhotoView]) -> int:
    fitting = int((np.cumsum([len(photo.suggestions) for photo in photos]) <= PAGE).sum())
    return min(max(1, fitting), len(photos), _PHOTOS_A_PAGE)
