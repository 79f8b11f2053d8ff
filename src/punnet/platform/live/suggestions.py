"""Keeps suggestions and picks in step with the labels."""

import logging
import threading
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ProcessPoolExecutor
from typing import TYPE_CHECKING, Any

import numpy as np
from cachetools import FIFOCache
from numpy.typing import NDArray

from punnet.decision.selection import Pick, order_by_likeness, strategy_named
from punnet.platform.live.advice import Advice, News, Suggestion
from punnet.platform.live.worker import ask_learner, start_worker
from punnet.platform.views.fruit import FruitView
from punnet.platform.workspace import Workspace

if TYPE_CHECKING:
    from punnet.platform.live.learner import Learner

_IDLE_SECONDS = 0.2
_SECONDS_BETWEEN_TRAINING_CHECKS = 5
_SECONDS_AFTER_FAILURE = 30
# A large project's fruit come and go, so the oldest are forgotten.
_MOST_LOOKS = 150_000


class LiveSuggestions:
    """Answers at once from what was last learnt, either by `refresh` or after `start`."""

    def __init__(self, space: Workspace, train_if_due: Callable[[], object]) -> None:
        self._space, self._train_if_due = space, train_if_due
        self.photo_picks: dict[int, Pick] = {}
        self.notice: str | None = None
        self._advice: dict[str, Advice] = {}
        self._looks = FIFOCache[int, NDArray[np.float32]](_MOST_LOOKS)
        self._learner: Learner | None = None
        self._worker: ProcessPoolExecutor | None = None
        self._stopping = threading.Event()

    def advice(self, attribute: str) -> Advice:
        """Never holds a held-out fruit, nor anything for harvest calls, which are made blind."""
        return self._advice.get(attribute, Advice())

    def suggestion(self, fruit: FruitView, attribute: str) -> Suggestion | None:
        """What may be shown to the person whose view of the fruit this is."""
        return None if fruit.unaided else self.advice(attribute).suggestions.get(fruit.id)

    def by_likeness(self, fruit_ids: Sequence[int]) -> list[int]:
        """The same ids, with fruit that look alike next to each other."""
        looks = {one: look for one in fruit_ids if (look := self._looks.get(one)) is not None}
        known, order = list(looks), order_by_likeness(np.array(list(looks.values())))
        return list(dict.fromkeys([*(known[index] for index in order), *fruit_ids]))

    def learning_curve(self, attribute: str) -> list[tuple[int, float]]:
        """(labels, macro-F1) points, cross-validated on the train split's described fruit."""
        if not (self._worker and self._space.settings.learning.live):
            self.refresh()
        return list(self._ask("learning_curve", attribute))

    def refresh(self) -> None:
        """Learn all there is to learn now, and return when that is done."""
        while self.step():
            pass

    def start(self) -> None:
        """Learn in another process, and start training when it is due, until `stop`."""
        strategy_named(self._space.settings.learning.strategy)
        self._worker = start_worker()  # Its process starts when it is first asked something.
        threading.Thread(target=self._keep_learning, daemon=True).start()

    def stop(self) -> None:
        self._stopping.set()
        if self._worker is not None:
            # It holds nothing that isn't in the cache, so its step need not finish.
            for process in list(self._worker._processes.values()):
                process.kill()

    def _keep_learning(self) -> None:
        checked = time.monotonic()
        pause = 0.0
        while not self._stopping.wait(pause):
            try:
                if time.monotonic() - checked > _SECONDS_BETWEEN_TRAINING_CHECKS:
                    checked = time.monotonic()
                    self._train_if_due()
                pause = 0 if self._space.settings.learning.live and self.step() else _IDLE_SECONDS
            except Exception as error:  # Labelling must go on without suggestions.
                if self._stopping.is_set():
                    return
                logging.getLogger("punnet").warning("Live learning paused: %r", error)
                self.notice, pause = f"Suggestions are paused: {error}", _SECONDS_AFTER_FAILURE
                if self._worker is not None:
                    self._worker.shutdown()
                    self._worker = start_worker()

    def step(self) -> bool:
        """Learn for about a quarter of a second. False once nothing is left to learn."""
        news: News = self._ask("step")
        self._advice = self._advice | news.advice
        self._looks.update(news.looks)
        self.notice = news.notice
        if news.photo_picks is not None:
            self.photo_picks = news.photo_picks
        return news.busy

    def _ask(self, method: str, *arguments: Any) -> Any:
        if self._worker is not None:
            return self._worker.submit(ask_learner, self._space.folder, method, *arguments).result()
        from punnet.platform.live.learner import Learner

        self._learner = self._learner or Learner(self._space)
        return getattr(self._learner, method)(*arguments)
