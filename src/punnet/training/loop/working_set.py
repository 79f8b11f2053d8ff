"""A bounded, rotating part of the training photos, held decoded."""

from collections import deque
from collections.abc import Callable, Sequence
from typing import Generic, Protocol, TypeVar

import numpy as np

from punnet.core.errors import BadPhoto, PunnetError
from punnet.core.images import Pixels
from punnet.core.labelled import LabelledPhoto

MAX_BYTES = 600_000_000
_PIXELS_PER_STEP = 5_000_000


class _Picture(Protocol):
    @property
    def pixels(self) -> Pixels: ...


Sample = TypeVar("Sample", bound=_Picture)


class WorkingSet(Generic[Sample]):
    """The samples that `load` cuts from photos, read in random order as training goes.

    Training therefore starts at once, whatever the number of photos. When they don't all fit,
    the oldest samples make room and their photos come round again.
    """

    def __init__(
        self,
        photos: Sequence[LabelledPhoto],
        load: Callable[[LabelledPhoto], list[Sample]],
        random: np.random.Generator,
        max_bytes: int = MAX_BYTES,
    ) -> None:
        self.samples: deque[Sample] = deque()
        self.unreadable: list[str] = []
        self._load, self._random, self._room = load, random, max_bytes
        self._waiting = deque(photos[index] for index in random.permutation(len(photos)))
        self._held: deque[tuple[LabelledPhoto, int]] = deque()
        self._overflowed = False
        while self._waiting and not self.samples:
            self._read_next()
        if not self.samples:
            raise PunnetError(
                f"None of its photos can be read, such as {self.unreadable[0]}. Import them again."
            )

    def refresh(self) -> None:
        """Read a step's worth of photos: a dozen small ones or one large, fewer once full."""
        pixels = _PIXELS_PER_STEP // 4 if self._overflowed else _PIXELS_PER_STEP
        for _ in range(len(self._waiting)):
            pixels -= self._waiting[0].width * self._waiting[0].height
            self._read_next()
            if pixels <= 0:
                break

    def draw(self) -> Sample:
        return self.samples[self._random.integers(len(self.samples))]

    @property
    def notes(self) -> list[str]:
        if not self.unreadable:
            return []
        return [f"Left out {len(self.unreadable)} unreadable photos, such as {self.unreadable[0]}."]

    def _read_next(self) -> None:
        photo = self._waiting.popleft()
        try:
            samples = self._load(photo)
        except BadPhoto as error:
            self.unreadable.append(f"{photo.name} ({error})")
            return
        self.samples.extend(samples)
        self._held.append((photo, len(samples)))
        self._room -= sum(sample.pixels.nbytes for sample in samples)
        while self._room < 0 and len(self._held) > 1:
            oldest, count = self._held.popleft()
            self._room += sum(self.samples.popleft().pixels.nbytes for _ in range(count))
            self._waiting.append(oldest)
            self._overflowed = True
