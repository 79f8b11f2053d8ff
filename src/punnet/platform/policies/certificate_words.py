"""A certificate in words, the same on the page, in the terminal and in the report.

To "reach for" a fruit is to accept it as safe. Whether it is ripe is another matter.
"""

from typing import Any

from punnet.core.words import counted, of_100
from punnet.db.audits import Audit

_UNSAFE = {"calls": "called “Not reachable”", "proxy": "labelled as too hidden, crowded or small"}
_FINDINGS = {
    "holds": "That is enough to show that it keeps to its limit.",
    "broken": "That is more than its limit and bad luck can explain.",
    "undecided": "That is too few to confirm or refute its limit.",
}


def limit(risk: float) -> str:
    """So many of 100, as it was asked for. Rounding could promise more than was shown."""
    return f"{100 * risk:g}"


def headline(certificate: dict[str, Any]) -> str:
    return (
        "Of 100 unsafe fruit that are detected, the certified policy would reach for at most"
        f" {limit(certificate['risk'])} on average."
    )


def grounds(certificate: dict[str, Any]) -> list[str]:
    """What the test saw, and how far it can be trusted."""
    counts, confidence = certificate["counts"], certificate["confidence"]
    seen = [
        f"{counts[f'{kind}_accepted']:,} of {counts[kind]:,} {kind} fruit"
        + (f" ({of_100(counts[f'{kind}_accepted'] / counts[kind])} of 100)" if counts[kind] else "")
        for kind in ("unsafe", "safe")
    ]
    return [
        f"Tested on {counted(len(certificate['sample']), 'scene')}, it reached for"
        f" {' and '.join(seen)}. Unsafe means {_UNSAFE[certificate['truth']]}.",
        f"The confidence is {100 * confidence:g}%: at most {limit(1 - confidence)} of 100 such"
        " tests would certify a policy that is over the limit.",
    ]


def statement(certificate: dict[str, Any]) -> str:
    return " ".join([headline(certificate), *grounds(certificate)])


def failure(attempt: dict[str, Any]) -> str:
    """Why not even the strictest policy passed."""
    counts = attempt["counts"]
    said = (
        f"No policy passed on {counted(len(attempt['sample']), 'test scene')}: the strictest"
        f" reached for {counts['unsafe_accepted']:,} of {counts['unsafe']:,} unsafe fruit"
    )
    if unjudged := counts["unjudged_accepted"]:
        return f"{said}, and {unjudged:,} with no blind, settled answer, which count as unsafe."
    if counts["unsafe_accepted"]:
        return f"{said}. Allow more, train better models, or test on more scenes."
    return f"{said}, but that is too few fruit to prove a limit of {limit(attempt['risk'])} in 100."


def small_print(certificate: dict[str, Any]) -> list[str]:
    """What it rests on, and what it leaves out."""
    counts, others = certificate["counts"], certificate["other_attempts"]
    models, cap = certificate["basis"]["models"].items(), certificate["design"]["cap"]
    answers = "Calls" if certificate["truth"] == "calls" else "Occlusion grades"
    named = " and ".join(f"{name} model {model}" for name, model in models)
    form = "the fast form" if certificate.get("form") == "fast" else "the full models"
    lines = [
        f"It tested {form}, and holds for {named}, on photos like the test photos. A single photo"
        " or day may be worse.",
        f"{answers} by {'; '.join(certificate['judges']) or 'nobody'}. Imported ones are taken"
        " to have been given without seeing a model's answer.",
        certificate["imported_split"]
        and "The test photos were imported, not drawn by Punnet. They are taken to be a random"
        " sample.",
        f"A scene with more than {cap} unsafe fruit counts only as much as one with {cap}, so the"
        " true share can be higher if crowded scenes go worse. Such scenes in the test:"
        f" {counts['capped_groups']:,}.",
        counts["unjudged_accepted"]
        and f"It also reached for {counts['unjudged_accepted']:,} fruit with no blind, settled"
        " answer, which were counted as unsafe. Judging them may let it harvest more.",
        "It says nothing about ripeness, or about boxes that match no labelled fruit. In the test"
        f" it reached for {counts['not_fruit_accepted']:,} of those.",
        others
        and f"Other models or limits tried on the test photos before: {others:,}. The confidence is"
        " for this attempt, not for the best of several.",
    ]
    return [line for line in lines if line]


def audit_line(audit: Audit, truth: str) -> str:
    if not audit.answered:
        return "No fruit scored by these models has been audited yet. Review lists the audits."
    aside = "" if truth == "calls" else " Audits are calls, so they can't void this certificate."
    return (
        f"Of {audit.answered:,} audited fruit, {audit.unsafe:,} from separate scenes were called"
        f" “Not reachable”, and the policy would reach for {audit.accepted:,} of those."
        f" {_FINDINGS[audit.finding]}{aside}"
    )
