"""How often a certificate fails, and what calibration gains over the paper's Safety-First rule."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from benchmarks.figures import Figure
from punnet.core.labelled import HELD_OUT
from punnet.core.progress import quietly
from punnet.core.settings import Settings
from punnet.core.settings.gate import PUBLISHED_POLICIES, Policy
from punnet.decision.harvest.gate import HarvestGate
from punnet.decision.harvest.ladder import best_within
from punnet.decision.harvest.rates import outcomes, rates
from punnet.platform.modelling.held_out import HeldOutScores, labelled_photos
from punnet.platform.project import Project
from punnet.training.evaluation.certificate import Claim, design, learn_then_test, rungs_on
from punnet.training.evaluation.detections import Detections

CLAIM = Claim(risk=0.2, confidence=0.9, truth="proxy")
RESAMPLES = 200


def certificate_figures(project: Project) -> Iterator[Figure]:
    return _certificates(*_held_out(project), project.settings)


def calibration_figures(project: Project) -> Iterator[Figure]:
    return _calibration(*_held_out(project), project.settings)


def _held_out(project: Project) -> tuple[Detections, Detections]:
    scores = HeldOutScores(project.space)
    val, test = (scores.score(s, labelled_photos(project.space, s), quietly) for s in HELD_OUT)
    return val, test


def _certificates(val: Detections, test: Detections, settings: Settings) -> Iterator[Figure]:
    """Each resample draws a new val and test from all held-out photos, the known population."""
    pool = list(zip([*val.photos, *test.photos], [*val.found, *test.found], strict=True))
    random = np.random.default_rng(0)

    def detections(rows: list[int]) -> Detections:
        photos = [replace(pool[row][0], group=str(place)) for place, row in enumerate(rows)]
        return Detections.of(photos, [pool[row][1] for row in rows], settings)

    everything, certified, naive = detections(list(range(len(pool)))), [], []
    for _ in range(RESAMPLES):
        ordering, sample = (
            detections(random.integers(len(pool), size=len(split.photos)).tolist())
            for split in (val, test)
        )
        plan, policy = design(ordering, CLAIM, settings), None
        if plan and plan.groups <= len(sample.photos):
            policy = learn_then_test(sample, CLAIM, plan, settings).policy
        certified.append(_measured(everything, policy, settings))
        fitted = best_within(rungs_on(ordering, CLAIM.truth, settings, CLAIM.risk), CLAIM.risk)
        naive.append(_measured(everything, fitted.policy if fitted else None, settings))
    (risks, harvests), (naive_risks, _) = np.transpose(certified), np.transpose(naive)
    of = f"of {RESAMPLES}"
    yield Figure("Certified at 20%: risk exceeded", (risks > CLAIM.risk).sum(), of, at_most=27)
    yield Figure("  baseline, fitted to 20% on val", (naive_risks > CLAIM.risk).sum(), of)
    yield Figure("  no certificate, counted as accepting nothing", (harvests == 0).sum(), of)
    yield Figure("  mean risk", 100 * risks.mean(), "%")
    mean, spread = 100 * harvests.mean(), 100 * harvests.std()
    yield Figure("  safe fruit accepted (model-labelled proxy)", mean, "%", 75, spread=spread)
    yield Figure("  resamples that accept under 60% of it", (harvests < 0.6).sum(), of)


def _calibration(val: Detections, test: Detections, settings: Settings) -> Iterator[Figure]:
    """The threshold is chosen on val, at Safety-First's FPR there. The figures come from test."""
    published = PUBLISHED_POLICIES["safety-first"]
    val_fpr, _ = _measured(val, published, settings)
    chosen = best_within(rungs_on(val, "proxy", settings, val_fpr), val_fpr)
    fpr, recall = _measured(test, published, settings)
    own_fpr, own_recall = _measured(test, chosen.policy if chosen else None, settings)
    yield Figure("Safety-First on val: FPR", 100 * val_fpr, "%")
    yield Figure("Safety-First on test: FPR", 100 * fpr, "%")
    yield Figure("  low-risk fruit missed", 100 * (1 - recall), "%")
    yield Figure("Threshold chosen on val, on test: FPR", 100 * own_fpr, "%", at_most=100 * fpr)
    yield Figure("  low-risk fruit missed", 100 * (1 - own_recall), "%")
    yield Figure("  against Safety-First", (1 - own_recall) / (1 - recall), "×", at_most=0.5)


def _measured(found: Detections, policy: Policy | None, settings: Settings) -> tuple[float, float]:
    """The shares of unsafe and of safe fruit accepted."""
    if policy is None:
        return 0, 0
    accepted = HarvestGate(settings, policy).accepts(found.cues)
    figures = rates(outcomes(accepted, found.truth("proxy")).sum(axis=0))
    return float(figures["fpr"]), float(figures["recall"])
