"""Which held-out groups a certificate rests on, and asking for the judgements that they lack.

Nothing here looks at what a model says or at what was answered, only at whether it was.
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field

from sqlalchemy import Connection, func, select

from punnet.core.labelled import LabelledPhoto, Split
from punnet.core.settings import Settings
from punnet.db.doubts import ask_for_certificate
from punnet.db.grades import IS_ANSWERED
from punnet.db.photos import DRAW, KEPT, TAUGHT, place_scene, places_owed
from punnet.db.tables import fruit, grades, photos
from punnet.decision.harvest.cues import Cues
from punnet.decision.harvest.rates import UNKNOWN
from punnet.platform.modelling.held_out import QUESTIONS, in_split
from punnet.training.evaluation.detections import Standard, truth_of

# Imported sets leave their unclear fruit ungraded. Those count against the policy.
_GAPS_IN_GROUP, _GAPS_IN_SAMPLE = 0.25, 0.02


@dataclass(slots=True)
class Group:
    """A scene of complete photos. `gaps` counts its `unanswered` fruit of pickable size."""

    scene: str
    fruit: int = 0
    gaps: int = 0
    unanswered: list[int] = field(default_factory=list)

    @property
    def judged(self) -> bool:
        return self.gaps <= _GAPS_IN_GROUP * self.fruit


def groups_in_draw_order(
    db: Connection,
    settings: Settings,
    split: Split,
    site: int,
    labelled: Sequence[LabelledPhoto],
    standard: Standard,
) -> list[Group]:
    """The split's groups that have a complete photo, in an order that the photos' hashes decide."""
    own = in_split(split, site)
    answers = select(grades.c.fruit_id).join_from(grades, fruit).join(photos).where(own)
    answered = set(
        db.scalars(answers.where(grades.c.attribute == QUESTIONS[standard], IS_ANSWERED))
    )
    by_scene = defaultdict(list)
    for photo in labelled:
        if photo.complete:
            by_scene[photo.group].append(photo)
    groups = []
    # Scenes are numbered by their first photo, so a large one is no likelier to come early.
    order = select(photos.c.scene, func.min(photos.c.id)).where(own)
    for scene in map(str, db.scalars(order.group_by(photos.c.scene).order_by(DRAW))):
        if scene not in by_scene:
            continue
        groups.append(group := Group(scene))
        for photo in by_scene[scene]:
            boxes, area = [one.xyxy for one in photo.fruit], photo.width * photo.height
            large = Cues.of_photo(settings, boxes, None, area).scale >= settings.gate.min_scale
            truths = truth_of(photo, standard, settings).tolist()
            for one, truth, pickable in zip(photo.fruit, truths, large.tolist(), strict=True):
                group.fruit += pickable
                if truth == UNKNOWN and one.id is not None and one.id not in answered:
                    group.unanswered.append(one.id)
                    group.gaps += pickable
    return groups


def sample_of(groups: list[Group], earlier: Sequence[str]) -> tuple[list[Group], list[Group]]:
    """The sample, and the groups next in line.

    It is an `earlier` sample, then the rest for as far as they are judged. None is skipped, which
    would let people's choice of what to judge into the sample.
    """
    waiting = {group.scene: group for group in groups}
    sample = [waiting.pop(scene) for scene in earlier if scene in waiting]
    rest = list(waiting.values())
    taken = fruit_so_far = gaps = 0
    for place, group in enumerate(rest, 1):
        fruit_so_far += group.fruit
        gaps += 0 if group.judged else group.gaps
        if group.judged and gaps <= _GAPS_IN_SAMPLE * fruit_so_far:
            taken = place
    return sample + rest[:taken], rest[taken:]


def ask_for(db: Connection, groups: Sequence[Group], standard: Standard) -> int:
    """Queue these groups' unanswered fruit in place of any asked for before; returns how many."""
    wanted = [one for group in groups if not group.judged for one in group.unanswered]
    ask_for_certificate(db, QUESTIONS[standard], wanted)
    return len(wanted)


def draw_for(db: Connection, settings: Settings, split: Split, site: int, wanted: int) -> int:
    """Put up to `wanted` groups before the editor, and return how many wait there.

    Only the pool photos that are kept from the models' picks are a fair draw.
    """
    begun = select(photos.c.scene).where(in_split(split, site)).group_by(photos.c.scene)
    waiting = len(db.execute(begun.having(~func.max(photos.c.complete))).all())
    owed = places_owed(db, settings.splits, with_pool=True, site=site)[split]
    pool = select(photos.c.id).where(KEPT, photos.c.split.is_(None), ~TAUGHT)
    pool = pool.where(photos.c.site_id == site).order_by(DRAW).limit(1)
    for _ in range(min(owed, wanted - waiting)):
        if (drawn := db.scalar(pool)) is None:
            break
        place_scene(db, drawn, split, "random")
        waiting += 1
    return min(waiting, wanted)
