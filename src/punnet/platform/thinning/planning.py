"""Plans photos one at a time, so that only one photo's masks are ever in memory."""

from collections.abc import Iterator
from dataclasses import replace

from punnet.core.errors import BadPhoto, Problem, PunnetError
from punnet.core.progress import OnProgress, Progress
from punnet.core.scored import DETECTOR
from punnet.core.settings import Settings
from punnet.core.settings.thinning import Thinning
from punnet.decision.thinning.plan import ClusterPlan, PhotoPlan
from punnet.platform.photos.masks import Masks
from punnet.platform.thinning import ranking
from punnet.platform.thinning.inputs import PlanInput, add_sam_masks, drop_doubles, own_photo
from punnet.platform.thinning.result import ThinResult
from punnet.platform.thinning.sources import NewPhotos, OwnPhotos
from punnet.platform.thinning.tables import Tables
from punnet.platform.workspace import Workspace

# Each trial plans a cluster again, so the doubts of a huge cluster are taken to matter untried.
_MOST_TRIED = 20


def plan_photos(
    space: Workspace,
    masks: Masks,
    source: NewPhotos | OwnPhotos,
    rules: Thinning,
    sam: bool,
    on_progress: OnProgress,
) -> ThinResult:
    tables, problems = Tables(rules), []
    for done, subject in enumerate(source, 1):
        if isinstance(subject, Problem):
            problems.append(subject)
            continue
        try:
            add_sam_masks(masks, subject, run=sam and len(subject.candidates) > 1)
        except BadPhoto as error:
            problems.append(Problem(subject.name, f"its fruit are taken for ellipses: {error}"))
        except PunnetError as error:
            sam = False
            problems.append(Problem("SAM", f"boxes are taken for ellipses. {error}"))
            on_progress(Progress("SAM can't be used, so boxes are taken for ellipses."))
            add_sam_masks(masks, subject, run=False)
        drop_doubles(subject, rules)
        plan = plan_subject(subject, space.settings, rules)
        doubted = uncertain(subject, plan, space.settings)
        if doubted and isinstance(source, NewPhotos):
            source.doubt(subject, list(doubted))
        tables.add(subject, plan, doubted)
        on_progress(Progress("Planning", done, len(source)))
    result = replace(tables.result(), problems=problems)
    if isinstance(source, NewPhotos):
        queued, table = source.finish(), result.table
        table["fruit_id"] = table["fruit_id"].fillna(
            table["prediction"].map(queued).astype("Int64")
        )
        problems += source.queuer.problems
        result = replace(result, run=source.run.id, queued=source.queuer.queued)
    ranking.remember(space, result)
    return result


def plan_one(
    space: Workspace, masks: Masks, photo_id: int, rules: Thinning, viewer: str | None
) -> ThinResult:
    subject = own_photo(space, photo_id, predicted=True, viewer=viewer)
    add_sam_masks(masks, subject, run=False)
    drop_doubles(subject, rules)
    plan, tables = plan_subject(subject, space.settings, rules), Tables(rules)
    tables.add(subject, plan, uncertain(subject, plan, space.settings))
    return tables.result(among=ranking.risks_elsewhere(space, photo_id))


def plan_subject(subject: PlanInput, settings: Settings, rules: Thinning) -> PhotoPlan:
    return PhotoPlan([subject.fruitlet(i, settings) for i in range(len(subject.candidates))], rules)


def uncertain(subject: PlanInput, plan: PhotoPlan, settings: Settings) -> dict[int, list[str]]:
    """By fruit index, the unsure grades and faint detections that decide which fruit go."""
    found = {
        index: list(_decisive(subject, plan, cluster, index, settings))
        for cluster in plan.clusters
        if cluster.removed.any()
        for index in cluster.members
    }
    return {index: subjects for index, subjects in found.items() if subjects}


def _decisive(
    subject: PlanInput, plan: PhotoPlan, cluster: ClusterPlan, index: int, settings: Settings
) -> Iterator[str]:
    one, untried = subject.candidates[index], len(cluster.members) > _MOST_TRIED
    for name, levels in one.rivals.items():
        regraded = (subject.fruitlet(index, settings, **{name: level}) for level in levels)
        if untried or any(plan.rests_on(cluster, index, other) for other in regraded):
            yield name
    faint = one.guess and one.guess.confidence < settings.review.detection_below
    if faint and not one.confirmed and (untried or plan.rests_on(cluster, index, None)):
        yield DETECTOR
