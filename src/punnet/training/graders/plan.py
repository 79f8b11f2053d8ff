"""Chooses a grader's starting point, and makes the finished model of it."""

from collections.abc import Sequence
from pathlib import Path

from more_itertools import partition

from punnet.core.errors import PunnetError
from punnet.core.labelled import Dataset, LabelledPhoto
from punnet.core.minimums import GRADER_FRUIT_PER_LEVEL, has_two_levels
from punnet.core.schema import OCCLUSION, RIPENESS
from punnet.core.scored import ModelCard
from punnet.core.settings.training import Recipe
from punnet.models.backbones import RANDOM_WEIGHTS
from punnet.models.grader import Grader, attention_of, load_grader, save_grader
from punnet.scoring.runtime import read_card
from punnet.training.graders.calibration import calibrate
from punnet.training.graders.train import Task, train_grader
from punnet.training.loop.fit import TrainingRun
from punnet.training.loop.plan import Plan, best_backbone, was_pretrained

_CROP_SIZE = 128
_COLOUR_CROP_SIZE = 96


def plan_grader(
    attribute: str,
    dataset: Dataset,
    recipe: Recipe,
    previous: Path | None,
    pool: Sequence[LabelledPhoto] = (),
    site: str | None = None,
) -> Plan:
    """Raises PunnetError when `train` has too few grades.

    `pool` has a teacher's grades. A `site`'s labels count as much as all others together.
    """
    task, photos = _task(attribute, dataset, recipe), dataset.split("train")
    names = [level.name for level in dataset.attributes[attribute].levels]
    counts = dict(zip(names, task.counts(photos), strict=True))
    scarce = [level for level, count in counts.items() if count < GRADER_FRUIT_PER_LEVEL]
    if not has_two_levels(counts.values(), GRADER_FRUIT_PER_LEVEL):
        have = ", ".join(f"{count} of '{level}'" for level, count in counts.items())
        raise PunnetError(
            f"The training photos have too few {attribute} grades: {have}. Grade at least"
            f" {GRADER_FRUIT_PER_LEVEL} fruit at each of two levels."
        )
    notes: tuple[str, ...] = ()
    last = read_card(previous) if previous else None
    wanted = (recipe.backbone, task.levels, recipe.attention)
    if last and (last.architecture, last.levels, attention_of(last)) != wanted:
        last = None
    pretrained = last is not None and was_pretrained(last)
    if not pretrained:
        backbone, notes = best_backbone(recipe.backbone, recipe.pretrained, attribute)
        grader, start = Grader(backbone, len(task.levels), recipe.attention), backbone.source
        pretrained = start != RANDOM_WEIGHTS
    if previous and last and was_pretrained(last) == pretrained:
        grader, start = load_grader(previous), f"model {previous.name}"
    notes += tuple(
        f"Only {counts[level]} training fruit have {attribute} '{level}', so the model will miss"
        " that level. Grade more of them."
        for level in scarce
    )

    def train(run: TrainingRun) -> ModelCard:
        sources = [*map(list, partition(lambda photo: photo.site == site, photos)), pool]
        followed, left_out = train_grader(grader, pretrained, sources, task, run)
        calibration = calibrate(grader, dataset.split("val"), task)
        save_grader(grader, task.size, run.folder)
        return ModelCard(
            component=attribute,
            architecture=recipe.backbone,
            input_size=task.size,
            levels=task.levels,
            seed=run.seed,
            starting_weights=start,
            recipe=followed
            | {"fruit": task.counts(photos), "pool_fruit": sum(task.counts(pool))}
            | {"attention": recipe.attention, "loss": recipe.loss}
            | {"pretrained": pretrained, "calibration": calibration},
            notes=tuple(left_out),
        )

    return Plan(recipe.backbone, train, notes)


def _task(attribute: str, dataset: Dataset, recipe: Recipe) -> Task:
    levels, costs = dataset.attributes[attribute].ids, recipe.costs.get(attribute, {})
    if unknown := costs.keys() - set(levels):
        raise PunnetError(
            f"training.costs.{attribute} names '{min(unknown)}'. Use {', '.join(levels)}."
        )
    pasting = attribute == OCCLUSION and len(recipe.hidden_shares) == len(levels) - 1
    return Task(
        attribute,
        levels,
        recipe.crop_size or (_COLOUR_CROP_SIZE if attribute == RIPENESS else _CROP_SIZE),
        tuple(costs.get(level, 1.0) for level in levels),
        tuple(sorted(recipe.hidden_shares)) if pasting else (),
        keep_hue=attribute != OCCLUSION,
        loss=recipe.loss,
        steps=recipe.grader_steps,
        descent=recipe.graders,
    )
