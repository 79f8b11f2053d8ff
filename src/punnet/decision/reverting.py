"""What one photo should hold once some batches no longer count.

The answer depends only on the history and on which batches are reverted, so reverts and their
undoing can come in any order, and one that was cut short can simply be run again.
"""

from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from punnet.core.boxes import iou

_SAME_FRUIT_IOU = 0.5
_PRESENT = ("confirmed", "unconfirmed")


class Revision(NamedTuple):
    id: int
    batch_id: int
    fruit_id: int | None
    aspect: str
    value: Any
    source: str
    by_revert: bool


@dataclass
class PhotoRevert:
    """`changes` are (fruit id or None, aspect, value). The counts' keys are shown to users."""

    changes: list[tuple[int | None, str, Any]] = field(default_factory=list)
    counts: Counter[str] = field(default_factory=Counter)
    kept: Counter[str] = field(default_factory=Counter)


@dataclass(frozen=True)
class Rules:
    """`dead` batches no longer count. `involved` adds those whose revert has been undone."""

    dead: Collection[int]
    involved: Collection[int]

    def apply(
        self, history: Sequence[Revision], answered: Collection[int], brought_by: int | None
    ) -> PhotoRevert:
        """`answered` fruit have a grade or choice that still counts. `history` is oldest first."""
        chains: dict[int | None, dict[str, list[Revision]]] = defaultdict(lambda: defaultdict(list))
        for revision in history:
            chains[revision.fruit_id][revision.aspect].append(revision)
        own, result = chains.pop(None, None) or defaultdict(list), PhotoRevert()
        mark = self._standing(own["complete"])
        vouched = mark.id if mark and mark.value else 0
        if own["complete"] and bool(vouched) != own["complete"][-1].value:
            result.changes.append((None, "complete", bool(vouched)))
            result.counts["photos completed" if vouched else "photos reopened"] += 1
        later: list[Revision] = []
        for fruit_id in sorted(chains, key=lambda one: -(one or 0)):
            chain = chains[fruit_id]
            state = chain["state"][-1].value
            if any(one.batch_id in self.involved for part in chain.values() for one in part):
                state = self._revert_fruit(chain, fruit_id in answered, vouched, later, result)
            if state in _PRESENT:
                later.append(chain["box"][-1]._replace(batch_id=chain["box"][0].batch_id))
        worked_on = bool(answered) or any(self._is_work(one) for one in history)
        self._revert_photo(own["removed"], brought_by in self.dead, worked_on, result)
        return result

    def _revert_fruit(
        self,
        chain: dict[str, list[Revision]],
        answered: bool,
        vouched: int,
        later: list[Revision],
        result: PhotoRevert,
    ) -> str:
        """Returns the fruit's state. `later` are the boxes of the fruit added after it."""
        first, now = chain["state"][0], chain["state"][-1].value
        box, mask = self._standing(chain["box"]), self._standing(chain["mask"])
        # Whoever marked the photo complete vouched for the fruit as they were then.
        seen = [one for one in chain["state"] if one.id < vouched]
        own = self._standing(chain["state"])
        standing = own if own and own.id > vouched else seen[-1] if seen else None
        state: str = standing.value if standing else "deleted"
        if standing is None and (answered or box or (mask and mask.value)):
            state = first.value
        if state == "unconfirmed" and answered:
            state = "confirmed"
        xyxy = (box or chain["box"][0]).value
        if state in _PRESENT and now not in _PRESENT:
            rivals = [one.value for one in later if one.batch_id != first.batch_id]
            if iou(xyxy, rivals).max(initial=0) >= _SAME_FRUIT_IOU:
                result.kept["fruit left out, as they were drawn again"] += 1
                return str(now)
        if own is None and state != "deleted":
            result.kept["fruit that others have worked on"] += 1
        if state != now:
            result.changes.append((first.fruit_id, "state", state))
            result.counts[_STATE_CHANGES[state]] += 1
        if state == "deleted":
            return state
        if xyxy != chain["box"][-1].value:
            result.changes.append((first.fruit_id, "box", xyxy))
            result.counts["boxes moved"] += 1
        if chain["mask"] and (outline := mask and mask.value) != chain["mask"][-1].value:
            result.changes.append((first.fruit_id, "mask", outline))
            result.counts["outlines changed"] += 1
        return state

    def _revert_photo(
        self, chain: list[Revision], orphan: bool, worked_on: bool, result: PhotoRevert
    ) -> None:
        standing = self._standing(chain)
        removed = standing.value if standing else orphan and not worked_on
        if orphan and not removed:
            result.kept["photos that others have worked on"] += 1
        if removed != (bool(chain) and chain[-1].value):
            result.changes.append((None, "removed", removed))
            result.counts["photos removed" if removed else "photos restored"] += 1

    def _is_work(self, revision: Revision) -> bool:
        by_person = not revision.by_revert and revision.source != "predicted"
        return by_person and revision.batch_id not in self.dead

    def _standing(self, chain: Sequence[Revision]) -> Revision | None:
        """The newest revision that still counts."""
        made: list[Revision] = []
        for one in chain:
            if one.by_revert:
                continue
            # A person's undo repeats the value before, which does not make that value theirs.
            undoes = one.source == "undo" and len(made) > 1 and made[-2].value == one.value
            if undoes and one.batch_id not in self.dead:
                made.pop()
            else:
                made.append(one)
        return next((one for one in reversed(made) if one.batch_id not in self.dead), None)


_STATE_CHANGES = {
    "deleted": "fruit removed",
    "confirmed": "fruit restored",
    "unconfirmed": "fruit unconfirmed again",
    "rejected": "fruit rejected again",
}
