"""What starts by itself, and what it is waiting for."""

from punnet.core.minimums import LIVE_GRADES, LIVE_GRADES_PER_LEVEL, has_two_levels
from punnet.core.scored import DETECTOR
from punnet.core.words import counted
from punnet.platform.status.facts import Facts, Grading


def waiting_for(facts: Facts, *, sam_failed: bool = False) -> dict[str, str]:
    """Sentences by what they are about: "training", the detector or an attribute."""
    said = {}
    if facts.training and facts.training.state == "running":
        said["training"] = "Models are being trained. You can go on working meanwhile."
    if facts.settings.learning.live:
        said[DETECTOR] = _for_boxes(facts, sam_failed)
        said |= {name: _for_grades(name, grading) for name, grading in facts.grading.items()}
    return {topic: sentence for topic, sentence in said.items() if sentence}


def _for_boxes(facts: Facts, sam_failed: bool) -> str:
    if not facts.unfinished or DETECTOR in facts.in_use:
        return ""
    if not facts.taught_fruit:
        return "" if sam_failed else "Box or click one fruit, and its look-alikes are suggested."
    if not facts.settings.learning.quick_detector_after or any(facts.shortfall):
        return ""
    if facts.refresh is None or facts.refresh.state == "running":
        meanwhile = "" if sam_failed else " Until then, look-alikes are suggested."
        return f"A first detector is on its way.{meanwhile}"
    outcome = "was not good enough" if facts.refresh.state == "done" else "was not finished"
    return f"The first detector {outcome}. It is tried again when more photos are complete."


def _for_grades(name: str, grading: Grading) -> str:
    words = name.replace("_", " ")
    if not grading.to_teach:
        return ""
    if (short := LIVE_GRADES - grading.taught.total()) > 0:
        return f"Suggested {words} grades start after {counted(short, 'more grade')}."
    if not has_two_levels(grading.taught.values(), LIVE_GRADES_PER_LEVEL):
        return (
            f"Suggested {words} grades start once two levels have"
            f" {LIVE_GRADES_PER_LEVEL} fruit each."
        )
    return ""
