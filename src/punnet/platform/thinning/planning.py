"""Plans photos one at a time, so that only one photo's masks are ever in memory."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from sqlalchemy import select

from punnet.core.errors import BadPhoto, Problem, PunnetError
from punnet.core.progress import OnProgress, Progress
from punnet.core.scored import DETECTOR
from punnet.core.settings import Settings
from punnet.core.settings.thinning import Thinning
from punnet.db.photos import KEPT
from punnet.db.sql import among
from punnet.db.tables import photos
from punnet.decision.thinning.plan import ClusterPlan, PhotoPlan
from punnet.platform.photos.masks import Masks
from punnet.platform.thinning import ranking
from punnet.platform.thinning.inputs import PlanInput, add_sam_masks, drop_doubles, own_photo
from punnet.platform.thinning.result import ThinResult
from punnet.platform.thinning.sources import NewPhotos, OwnPhotos
from punnet.platform.thinning.staleness import basis_of, follow_changes
from punnet.platform.thinning.tables import Tables
from punnet.platform.workspace import Workspace

# Each trial plans a cluster again, so the doubts of a huge cluster are taken to matter untried.
_MOST_TRIED = 20
_HELD_BACK = "held out to test the models, so only the fruit that has been labelled is planned"


def plan_photos(
    space: Workspace,
    masks: Masks,
    source: NewPhotos | OwnPhotos,
    rules: Thinning,
    sam: bool,
    on_progress: OnProgress,
) -> ThinResult:
    tables, problems, changes = Tables(rules), [], follow_changes()
    with space.db.read() as db:
        changes.advance(db)
    for done, photo in enumerate(source, 1):
        if isinstance(photo, Problem):
            problems.append(photo)
            continue
        if photo.held_back:
            problems.append(Problem(photo.name, _HELD_BACK))
        try:
            add_sam_masks(masks, photo, run=sam and len(photo.candidates) > 1)
        except BadPhoto as error:
            problems.append(Problem(photo.name, f"its fruit are taken for ellipses: {error}"))
        except PunnetError as error:
            sam = False
            problems.append(Problem("SAM", f"boxes are taken for ellipses. {error}"))
            on_progress(Progress("SAM can't be used, so boxes are taken for ellipses."))
            add_sam_masks(masks, photo, run=False)
        drop_doubles(photo, rules)
        plan = plan_photo(photo, space.settings, rules)
        doubted = uncertain(photo, plan, space.settings)
        if doubted and isinstance(source, NewPhotos):
            source.doubt(photo, list(doubted))
        tables.add(photo, plan, doubted)
        on_progress(Progress("Planning", done, len(source)))
    result = replace(tables.result(), problems=problems, unboxed=source.unboxed)
    with space.db.read() as db:
        begun, changed = changes.cursor, changes.photos(db)
    if isinstance(source, NewPhotos):
        queued, table = source.finish(), result.table
        table["fruit_id"] = table["fruit_id"].fillna(
            table["prediction"].map(queued).astype("Int64")
        )
        problems += source.queuer.problems
        result = replace(
            result, run=source.run.id, queued=source.queuer.queued, unfamiliar=source.unfamiliar
        )
    ranking.remember(space, result)
    with space.db.read() as db:
        changes.advance(db)  # past the fruit that this plan has just queued
    undisturbed = changed is not None and changed.isdisjoint(result.sources)
    return replace(result, basis=basis_of(space, changes.cursor if undisturbed else begun))


def plan_one(
    space: Workspace, masks: Masks, photo_id: int, rules: Thinning, viewer: str | None
) -> ThinResult:
    photo = as_it_stands(space, masks, photo_id, rules, viewer)
    plan, tables = plan_photo(photo, space.settings, rules), Tables(rules)
    tables.add(photo, plan, uncertain(photo, plan, space.settings))
    result = tables.result(among=ranking.clusters_elsewhere(space, photo_id))
    return replace(result, problems=[Problem(photo.name, _HELD_BACK)] if photo.held_back else [])


def count_removals(
    space: Workspace, masks: Masks, photo_ids: Sequence[int], rules: Thinning, viewer: str | None
) -> dict[int, int]:
    with space.db.read() as db:
        kept = db.scalars(select(photos.c.id).where(KEPT, among(photos.c.id, photo_ids))).all()
    plans = {one: plan_one(space, masks, one, rules, viewer) for one in kept}
    return {one: int(plan.table["remove"].sum()) for one, plan in plans.items()}


def as_it_stands(
    space: Workspace, masks: Masks, photo_id: int, rules: Thinning, viewer: str | None
) -> PlanInput:
    """What a page plans a photo from, without running any model."""
    photo = own_photo(space, photo_id, predicted=True, viewer=viewer)
    add_sam_masks(masks, photo, run=False)
    drop_doubles(photo, rules)
    return photo


def plan_photo(photo: PlanInput, settings: Settings, rules: Thinning) -> PhotoPlan:
    return PhotoPlan([photo.fruitlet(i, settings) for i in range(len(photo.candidates))], rules)


def uncertain(photo: PlanInput, plan: PhotoPlan, settings: Settings) -> dict[int, list[str]]:
    """By fruit index, the unsure grades and faint detections that decide which fruit go."""
    found = {
        index: list(_decisive(photo, plan, cluster, index, settings))
        for cluster in plan.clusters
        if cluster.removed.any()
        for index in cluster.members
    }
    return {index: doubts for index, doubts in found.items() if doubts}


def _decisive(
    photo: PlanInput, plan: PhotoPlan, cluster: ClusterPlan, index: int, settings: Settings
) -> Iterator[str]:
    one, untried = photo.candidates[index], len(cluster.members) > _MOST_TRIED
    for name, levels in one.rivals.items():
        regraded = (photo.fruitlet(index, settings, **{name: level}) for level in levels)
        if untried or any(plan.rests_on(cluster, index, other) for other in regraded):
            yield name
    faint = one.guess and one.guess.confidence < settings.review.detection_below
    if faint and not one.confirmed and (untried or plan.rests_on(cluster, index, None)):
        yield DETECTOR
