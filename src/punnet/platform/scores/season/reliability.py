"""How far a run's counts can be trusted, for a reader who knows nothing of models."""

from dataclasses import astuple
from typing import TYPE_CHECKING

from punnet.core.schema import RIPENESS
from punnet.core.scored import DETECTOR
from punnet.core.words import counted, of_100
from punnet.db.sites import checked_sites, sites_of_run
from punnet.decision.pick_list import WITHHELD
from punnet.platform.modelling.registry import Registry
from punnet.platform.modelling.runs import is_current
from punnet.platform.scores.checks import FRUIT, CheckedCounts, checked_counts
from punnet.platform.scores.listing import Listing, stored_run
from punnet.platform.scores.season.chart import shades_of
from punnet.platform.scores.summary import Summary
from punnet.platform.scores.trust import nearly_all_too_small

if TYPE_CHECKING:
    import pandas as pd


def cautions(listing: Listing, summary: Summary, photos: "pd.DataFrame") -> list[str]:
    """What must be read before any count. `photos` are those that were counted."""
    strange = int(photos["unchecked"].sum())
    withheld, unread = summary.total[WITHHELD], len(summary.problems)
    said = {
        f"Don't rely on these counts yet: {strange:,} of {counted(len(photos), 'photo')} showed"
        " something unlike what Punnet knows, so fruit may be missed or misjudged. Have this site"
        " checked first.": strange,
        "Nearly all the fruit is too small in these pictures to be offered for picking. Stand"
        " closer, or have the smallest fruit set for this site.": nearly_all_too_small(
            summary.total
        ),
        "Unfinished: not all the photos have been counted.": not listing.run.finished,
        "Out of date: Punnet has changed since these photos were counted. Score them again.": (
            not is_current(listing.space, listing.run.id)
        ),
        f"Files that could not be read, named at the end: {unread:,}.": unread,
        f"Photos left out, as they are kept for testing: {summary.left_out:,}.": summary.left_out,
        f"Fruit not offered for picking until somebody has judged it: {withheld:,}.": withheld,
    }
    return [words for words, holds in said.items() if holds]


def reliability(listing: Listing, photos: "pd.DataFrame") -> list[str]:
    """The first sentence is the verdict."""
    check = checked_counts(listing.space, listing.run.id)
    walked = photos["walk"].notna()
    if check:
        drawn = f"Checked by hand on {counted(check.photos, 'photo')}, drawn at random from these."
        said = [drawn, *_from_check(listing, check, as_shares=walked.any())]
    else:
        said = ["These counts have not been checked by hand.", *_from_other_photos(listing)]
    said.append("Only fruit that shows in the pictures is counted, so the rows hold more.")
    if walked.any():
        said.append("Along a video or a walk of photos, each fruit counts once.")
    if not walked.all():
        said.append("A fruit that is in two separate photos counts twice.")
    return said


def _from_check(listing: Listing, check: CheckedCounts, *, as_shares: bool) -> list[str]:
    """Only shares hold of another run's check, or of a walk's, which counts every frame's fruit."""
    said = []
    ripe = [one for one in shades_of(listing.gate.settings) if one.ripe == 1]
    for column, what in {
        FRUIT: "fruit",
        **{one.column: f"“{one.name}” fruit" for one in ripe},
    }.items():
        if (one := check.counts.get(column)) is None or (as_shares and not one.found):
            continue
        scale = 100 / one.found if as_shares else 1
        found, value, low, high = (round(scale * count) for count in astuple(one))
        said.append(
            f"Where Punnet alone counts {found:,} {what}{' in all the photos' * (not as_shares)},"
            f" a person would count about {value:,}"
            f"{f', most likely {low:,} to {high:,}' * (low < high)}."
        )
    if check.recall and check.precision:
        said.append(_finding(check.recall.value, check.precision.value))
    return [*said, "For photos that people have corrected, this report has their counts."]


def _from_other_photos(listing: Listing) -> list[str]:
    """The site's own figures where it has any, since those from home may be far too good."""
    space, run = listing.space, listing.run
    with space.db.read() as db:
        sites, checks = sites_of_run(db, run.id), checked_sites(db, run.models)
    site = run.site if len(sites) == 1 else None
    other = checks.get(sites[0]) if site else None
    alike = other and stored_run(space, other).models[DETECTOR] == run.models.get(DETECTOR)
    if other and alike and (check := checked_counts(space, other)):
        checked = f"People have checked {counted(check.photos, 'photo')} of {site} in another run."
        return [checked, *_from_check(listing, check, as_shares=True)]
    val = {
        k: Registry(space).get(one).card.metrics.get("val") or {} for k, one in run.models.items()
    }
    own = {name: one.get("sites", {}).get(site, one) for name, one in val.items()}
    finds, grades = (own.get(name, {}).get("figures", {}) for name in (DETECTOR, RIPENESS))
    said = []
    if "recall" in finds and "precision" in finds:
        there = f" of {site}" * (own[DETECTOR] is not val[DETECTOR])
        said.append(
            f"Punnet was tried on {counted(own[DETECTOR]['photos'], 'other photo')}{there}."
            f" {_finding(finds['recall']['value'], finds['precision']['value'])}"
        )
    if "accuracy" in grades:
        said.append(f"It got the ripeness of {of_100(grades['accuracy']['value'])} in 100 right.")
    if not said:
        return ["How often Punnet is right has not been measured, so take them as a guess."]
    return [*said, "In other light, or from another distance, it may do worse."]


def _finding(recall: float, precision: float) -> str:
    return (
        f"It found {of_100(recall)} in 100 of the fruit, and {of_100(1 - precision)} in 100 of"
        " those that it counted were mistakes."
    )
