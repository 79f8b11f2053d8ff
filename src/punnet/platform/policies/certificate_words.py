"""A certificate in words, the same on the page, in the terminal and in the report."""

from typing import Any

from punnet.db.audits import Audit

TRUTHS = {"calls": "harvest/skip calls", "proxy": "the paper's proxy"}
_FINDINGS = {
    "holds": "That is enough to show that the risk is kept.",
    "broken": "That is more than the stated risk can explain.",
    "undecided": "That is too few to confirm or refute it.",
}


def percent(share: float) -> str:
    return f"{100 * share:.4g}%"


def statement(certificate: dict[str, Any]) -> str:
    counts = certificate["counts"]
    return (
        f"With {percent(certificate['confidence'])} confidence, the certified policy accepts"
        f" at most {percent(certificate['risk'])} of the detected fruit that are unsafe by"
        f" {TRUTHS[certificate['truth']]}. On {len(certificate['sample']):,} test groups it"
        f" accepted {counts['unsafe_accepted']:,} of {counts['unsafe']:,} unsafe fruit and"
        f" {counts['safe_accepted']:,} of {counts['safe']:,} safe ones."
    )


def failure(attempt: dict[str, Any]) -> str:
    """Why not even the strictest policy passed."""
    counts = attempt["counts"]
    said = (
        f"No policy passed on {len(attempt['sample']):,} groups: the strictest accepted"
        f" {counts['unsafe_accepted']:,} of {counts['unsafe']:,} unsafe fruit"
    )
    if unjudged := counts["unjudged_accepted"]:
        return f"{said}, and {unjudged:,} with no blind, settled answer, which count as unsafe."
    if counts["unsafe_accepted"]:
        return f"{said}. State a higher risk, train better models, or go on with a larger sample."
    return f"{said}, but that is too few to prove a risk of {percent(attempt['risk'])}."


def small_print(certificate: dict[str, Any]) -> list[str]:
    """What it rests on, and what it leaves out."""
    counts, others = certificate["counts"], certificate["other_attempts"]
    models = certificate["basis"]["models"].items()
    answers = "Calls" if certificate["truth"] == "calls" else "Occlusion grades"
    lines = [
        f"It names {' and '.join(f'{name} model {model}' for name, model in models)}, and holds"
        " for photos like the test photos.",
        f"{answers} by {'; '.join(certificate['judges']) or 'nobody'}. Imported ones are taken"
        " to be blind.",
        certificate["imported_split"]
        and "The test split was imported, not drawn by Punnet. It is taken to be a random sample.",
        f"A group counts for at most {certificate['design']['cap']} unsafe fruit;"
        f" {counts['capped_groups']:,} in the sample had more.",
        counts["unjudged_accepted"]
        and f"Accepted fruit that are unjudged or disputed were counted as unsafe:"
        f" {counts['unjudged_accepted']:,}. Settling them may let it harvest more.",
        f"Not covered: ripeness, and boxes that match no fruit ({counts['not_fruit_accepted']:,}"
        " accepted in the sample).",
        others
        and f"Other models or risks tried on the test photos before: {others:,}. The confidence is"
        " for this attempt, not for the best of several.",
    ]
    return [line for line in lines if line]


def audit_line(audit: Audit, truth: str) -> str:
    if not audit.answered:
        return "No fruit scored by these models has been audited yet. Review lists the audits."
    aside = "" if truth == "calls" else " Audits are calls, so they can't void a proxy certificate."
    return (
        f"Of {audit.answered:,} audited fruit, {audit.unsafe:,} from separate groups were unsafe,"
        f" and the policy accepts {audit.accepted:,} of those. {_FINDINGS[audit.finding]}{aside}"
    )
