"""SAM for a project's photos: prompts from the editor, and masks that wait to be accepted."""

import hashlib
import threading
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import chain, zip_longest
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

from cachetools import LRUCache, cachedmethod
from numpy.typing import ArrayLike
from pydantic import TypeAdapter, ValidationError
from sqlalchemy import Connection, select

from punnet.core.boxes import Box, as_boxes
from punnet.core.errors import BadPhoto, PunnetError
from punnet.core.images import Frame
from punnet.core.masks import Bitmap
from punnet.core.progress import OnProgress, Progress, quietly
from punnet.db.photos import KEPT, kept_photo
from punnet.db.revisions import box_of
from punnet.db.suggested_masks import dismiss_mask, suggest_masks
from punnet.db.tables import fruit, photos, suggested_masks
from punnet.platform.workspace import Workspace, cache

if TYPE_CHECKING:
    from punnet.models.sam import Click, CloseUps, Outline, PhotoSegmenter

# Embedding takes every core, so it waits this long for a page turn to finish or lead to another.
_QUIET_SECONDS = 0.4
_CLICKS_KEPT = 2_000

_BY_BOX = TypeAdapter(dict[str, Bitmap | None])
_UNMASKED = (
    select(fruit, suggested_masks.c.xyxy.label("prompt"), suggested_masks.c.model)
    .join_from(fruit, photos)
    .outerjoin(suggested_masks)
    .where(KEPT, fruit.c.state == "confirmed", fruit.c.mask_revision.is_(None))
)


@dataclass(frozen=True, slots=True)
class SamStatus:
    """Whether a prompt on a photo would be answered at once. `message` says why it never will."""

    state: Literal["loading", "embedding", "ready", "unavailable"]
    message: str = ""


class Source(NamedTuple):
    """A photo's file, hash and frame."""

    path: Path
    key: str
    frame: Frame


class _Wanted(NamedTuple):
    photo_id: int
    source: Source
    then: Callable[[int], None] | None


class Masks:
    """SAM is loaded on first use. Nothing here is a label until an edit saves it."""

    def __init__(self, space: Workspace) -> None:
        self._space, self._model = space, space.settings.sam.model
        self._sam: PhotoSegmenter | None = None
        self._close_ups: CloseUps | PhotoSegmenter | None = None
        self.failure = ""
        self._loading = threading.Lock()
        self._loading_close_ups = threading.Lock()
        self._guard = threading.Lock()
        self._wanted: dict[str, list[_Wanted]] = {}
        self._clicks = LRUCache[object, object](_CLICKS_KEPT)
        self._quiet_from = 0.0
        self._embedder: threading.Thread | None = None

    def prepare(
        self, author: str, photo_ids: Sequence[int], then: Callable[[int], None] | None = None
    ) -> None:
        """Embed these photos in the background, in place of those the author asked for before.

        `then` is called there with the id of each.
        """
        sources = [_Wanted(photo_id, self._source(photo_id), then) for photo_id in photo_ids]
        with self._guard:
            self._wanted[author] = sources
            self._quiet_from = time.monotonic() + _QUIET_SECONDS
            if not (self.failure or (self._embedder and self._embedder.is_alive())):
                # Not a daemon: Python aborts if it exits while OpenVINO is running in one.
                self._embedder = threading.Thread(target=self._embed_ahead, daemon=False)
                self._embedder.start()

    def status(self, photo_id: int) -> SamStatus:
        if self._sam is None:
            return SamStatus("unavailable" if self.failure else "loading", self.failure)
        _, key, frame = self._source(photo_id)
        return SamStatus("ready" if self._sam.is_ready(key, frame) else "embedding")

    def segment(
        self, photo_id: int, points: "Sequence[Click]" = (), box: Box | None = None
    ) -> Bitmap | None:
        """The fruit that clicks (x, y, on the fruit?) and a box describe, if they describe one."""
        source = self._source(photo_id)
        self._quiet_from = time.monotonic() + _QUIET_SECONDS
        return self._segmenter().segment(*source, points, box)

    def suggest(self, photo_id: int) -> int:
        """Suggest a mask for each of a photo's confirmed boxes that has none. Returns how many."""
        source = self._source(photo_id)
        with self._space.db.read() as db:
            boxes = self._to_mask(db, photo_id).get(photo_id)
        if not boxes:
            return 0
        masks = self._segmenter().segment_boxes(*source, list(boxes.values()))
        with self._space.db.write() as db:
            suggest_masks(db, self._model, zip(boxes.items(), masks, strict=True))
        return sum(mask is not None for mask in masks)

    def suggest_all(self, on_progress: OnProgress = quietly) -> int:
        """`suggest` for every photo. Each is committed alone, so a rerun does only what is left."""
        with self._space.db.read() as db:
            photo_ids = sorted(self._to_mask(db))
        made = 0
        for done, photo_id in enumerate(photo_ids, 1):
            try:
                made += self.suggest(photo_id)
            except BadPhoto as error:
                on_progress(Progress(f"Photo {photo_id} was left out: {error}."))
            on_progress(Progress("Masking boxes", done, len(photo_ids)))
        return made

    def suggested(self, photo_id: int) -> dict[int, dict[str, Any]]:
        """The masks that wait for a person, by fruit id. One lapses when its box moves."""
        query = _UNMASKED.add_columns(suggested_masks.c.mask).where(fruit.c.photo_id == photo_id)
        with self._space.db.read() as db:
            rows = db.execute(query).all()
        return {row.id: row.mask for row in rows if row.mask and tuple(row.prompt) == box_of(row)}

    def of_boxes(self, source: Source, boxes: Sequence[Box], run: bool) -> list[Bitmap | None]:
        """Masks to measure fruit by, from the cache or, if it may `run`, from SAM's close-ups."""
        return self._kept("close-ups-", source, boxes, self._measurer if run else None)

    def segment_boxes(
        self, path: Path, key: str, frame: Frame, xyxy: ArrayLike
    ) -> list[Bitmap | None]:
        """As `PhotoSegmenter`'s, but kept on disk, so that old examples need no embedding."""
        boxes = [tuple(box) for box in as_boxes(xyxy).tolist()]
        return self._kept("", Source(path, key, frame), boxes, self._segmenter)

    @cachedmethod(lambda self: self._clicks, lock=lambda self: self._guard)
    def outlines_at(
        self, path: Path, key: str, frame: Frame, xy: tuple[float, float], size: float
    ) -> "list[Outline]":
        """As `PhotoSegmenter`'s, but remembered, since every edit asks about the examples again."""
        self._quiet_from = time.monotonic() + _QUIET_SECONDS
        return self._segmenter().outlines_at(path, key, frame, xy, size)

    def dismiss(self, fruit_id: int) -> None:
        """Drop the mask suggested for a fruit."""
        with self._space.db.write() as db:
            dismiss_mask(db, fruit_id)

    def _kept(
        self,
        prefix: str,
        source: Source,
        boxes: Sequence[Box],
        load: "Callable[[], CloseUps | PhotoSegmenter] | None",
    ) -> list[Bitmap | None]:
        """From the cache. Those that it lacks are made by what `load` gives, if there is one."""
        if not boxes:
            return []
        model = hashlib.sha256(self._model.encode()).hexdigest()[:16]
        file, made = f"{prefix}{model}-{source.key}.json", {}
        with suppress(ValidationError):  # A damaged file is made again.
            made = _BY_BOX.validate_json(cache.MASKS.read(self._space, file) or b"{}")
        names = [" ".join(f"{edge:.1f}" for edge in box) for box in boxes]
        missing = {name: box for name, box in zip(names, boxes, strict=True) if name not in made}
        if load and missing:
            masks = load().segment_boxes(*source, list(missing.values()))
            made |= zip(missing, masks, strict=True)
            cache.MASKS.keep(self._space, file, _BY_BOX.dump_json(made))
        return [made.get(name) for name in names]

    def _to_mask(self, db: Connection, photo_id: int | None = None) -> dict[int, dict[int, Box]]:
        """The boxes with neither a mask nor a current suggestion, by photo id and fruit id."""
        query = _UNMASKED if photo_id is None else _UNMASKED.where(fruit.c.photo_id == photo_id)
        boxes: dict[int, dict[int, Box]] = {}
        for row in db.execute(query):
            if row.model != self._model or tuple(row.prompt) != box_of(row):
                boxes.setdefault(row.photo_id, {})[row.id] = box_of(row)
        return boxes

    def _source(self, photo_id: int) -> Source:
        with self._space.db.read() as db:
            photo = kept_photo(db, photo_id)
        frame = Frame(photo.width, photo.height)
        return Source(self._space.store.path(photo.file), photo.hash, frame)

    def _segmenter(self) -> "PhotoSegmenter":
        with self._loading:
            if self._sam is None:
                from punnet.models.sam import PhotoSegmenter, load_segmenter
                from punnet.models.weights import WeightsUnavailable

                try:
                    segmenter = load_segmenter(self._model, self._space.settings.device)
                except WeightsUnavailable as error:
                    self.failure = f"{error.what}. Connect to the internet and click again."
                    raise
                except PunnetError as error:
                    self.failure = str(error)
                    raise
                self._sam, self.failure = PhotoSegmenter(segmenter), ""
            return self._sam

    def _measurer(self) -> "CloseUps | PhotoSegmenter":
        with self._loading_close_ups:
            if self._close_ups is None:
                from punnet.models.sam import load_close_ups

                close_ups = load_close_ups(self._model, self._space.settings.device)
                self._close_ups = close_ups or self._segmenter()
            return self._close_ups

    def _embed_ahead(self) -> None:
        while threading.main_thread().is_alive():
            if (wait := self._quiet_from - time.monotonic()) > 0:
                time.sleep(wait)
            elif wanted := self._next_wanted():
                try:
                    self._segmenter().prepare(*wanted.source)
                    if wanted.then:
                        wanted.then(wanted.photo_id)
                except PunnetError:
                    continue  # `status` tells of missing weights, and a prompt of a bad photo.
            else:
                return

    def _next_wanted(self) -> _Wanted | None:
        """Everybody's open photo comes before anybody's next."""
        with self._guard:
            in_turn = filter(None, chain(*zip_longest(*self._wanted.values())))
            source = None if self.failure else next(in_turn, None)
            if source is None:
                self._embedder = None
            for author, sources in self._wanted.items():
                self._wanted[author] = [other for other in sources if other != source]
            return source
