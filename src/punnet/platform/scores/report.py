"""A run as one HTML page that needs nothing else."""

import base64
from collections.abc import Callable
from datetime import datetime

import numpy as np

from punnet.core.images import decode
from punnet.core.schema import RIPENESS
from punnet.platform.scores.counts import RunCounts
from punnet.platform.scores.pictures import overlay
from punnet.platform.scores.summary import Search, matching, summarise
from punnet.platform.views.html import render_page

_EXAMPLES, _SIDE = 12, 480


def render_report(counts: RunCounts, picture: Callable[[int, int], bytes | None]) -> str:
    """Its examples are spread evenly over the run, and are never held-out photos."""
    listing, attributes = counts.listing, counts.listing.gate.settings.attributes
    positions = list(matching(counts, Search()))
    picks = np.linspace(0, len(positions) - 1, min(_EXAMPLES, len(positions))).astype(int)
    examples = []
    for photo, _ in listing.photos([positions[pick] for pick in picks]):
        if data := picture(photo.id, _SIDE):
            drawn = overlay(decode(data), photo.width, photo.fruit)
            examples.append((photo.name, base64.b64encode(drawn).decode()))
    run = listing.run
    models = ", ".join(f"{name} {model}" for name, model in run.models.items())
    levels = attributes[RIPENESS].levels if RIPENESS in attributes else ()
    return render_page(
        "scores.html",
        f"Scores of {run.source}",
        f"Run {run.id}, {datetime.fromtimestamp(run.created):%Y-%m-%d %H:%M}."
        f" Policy: {listing.policy}. Models: {models}.",
        summary=summarise(counts),
        levels={f"{RIPENESS}_{level.id}": level.name for level in levels},
        examples=examples,
    )
