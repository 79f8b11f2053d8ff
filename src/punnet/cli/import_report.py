"""Prints an import's plan, with the flags that change it, and its counts."""

from punnet.cli.console import Result, out, show_table

_ROWS_SHOWN = 15
_MEANS = {None: "?", "none": "fruit with no grade", "ignore": "ignore: not a fruit"}


def show_import(report: Result) -> None:
    _show_plan(report["plan"], is_stored=not report["dry_run"])
    out.print(_counts_of(report))
    if report["authors"]:
        out.print(
            "Grades by " + "; ".join(f"{who} ({n:,})" for who, n in report["authors"].items())
        )
    if report["differing"] and report["rows"] is None:
        out.print(f"{report['differing']:,} grades differ from somebody else's and go to review.")
    for attribute, count in report["ungraded"].items():
        if count:
            out.print(f"{count:,} fruit came without {attribute}.")
    if report["left_out"] and report["rows"] is None:
        out.print(f"{report['left_out']:,} labelled objects were left out.")
    if report["copies"]:
        out.print(f"{report['copies']:,} new photos show a scene that another photo shows too.")
    if report["leaked_photos"]:
        out.print(
            f"{report['leaked_photos']:,} held-out photos share a scene with another split,"
            " so they are left out of held-out figures. `punnet duplicates PROJECT` lists them."
        )
    for question in report["plan"]["questions"]:
        out.print(f"{question['text']} Give {' or '.join(question['flags'])}.", style="bold")
    if report["dry_run"]:
        out.print("This was a dry run: nothing was stored.")
    elif report["batch"]:
        out.print(f"To take this import back, run `punnet revert PROJECT {report['batch']}`.")


def show_waiting(report: Result) -> None:
    """The plan of an import that has questions. They follow as its error."""
    _show_plan(report["plan"], is_stored=False)


def _show_plan(plan: Result, *, is_stored: bool) -> None:
    from punnet.platform.exchange.plan import BOXLESS, UNLABELLED, choose_flag

    # Labels matter most, then what goes unused.
    files = sorted(plan["files"], key=lambda one: (one["read_as"] == "photos", not one["read_as"]))
    if len(files) > 1:
        rows = [(one["name"], f"{one['count']:,}", one["read_as"] or "unused") for one in files]
        show_table(("Files", "Count", "Read as (--skip leaves out)"), rows[:_ROWS_SHOWN])
        if len(rows) > _ROWS_SHOWN:
            out.print(f"… and {len(rows) - _ROWS_SHOWN:,} more; --json lists them all.")
        out.print()
    for title, meanings, words in (
        ("Class", plan["classes"], _MEANS),
        ("Flag", plan["flags"], _MEANS | {"none": "nothing"}),
    ):
        if meanings:
            rows = [
                (one["name"], f"{one['count']:,}", words.get(one["means"], one["means"]))
                for one in meanings
            ]
            show_table((title, "Shapes", f"Means (--map {title.upper()}=LEVEL|none|ignore)"), rows)
            out.print()
    for choice in plan["choices"]:
        if (answer := choice["answer"]) is not None:
            others = (choose_flag(choice["key"], one) for one in choice["options"] if one != answer)
            out.print(f"{choice['question']} {choice['options'][answer]}.")
            is_final = is_stored and choice["key"] not in (BOXLESS, UNLABELLED)
            how = "Or revert, and import with" if is_final else "Or import with"
            out.print(f"  {how} {' or '.join(others)}", style="dim")
    if plan["complete"]:
        out.print(f"Complete photos: {plan['complete']:,}.")
    for reason, count in plan["open"].items():
        out.print(f"Photos left open: {count:,}; {reason}.")
    if plan["ignored"]:
        out.print(f"Shapes ignored as no fruit: {plan['ignored']:,}.")


def _counts_of(report: Result) -> str:
    new = "Would add" if report["dry_run"] else "New"
    if report["rows"] is not None:
        return (
            "Read {rows:,} rows ({format}): {matched:,} matched, {left_out:,} did not."
            " {new}: {new_grades:,} of {grades:,} answers, of which {differing:,} differ from"
            " somebody else's and go to review."
        ).format(**report, new=new, matched=report["rows"] - report["left_out"])
    videos = f", {report['videos']:,} videos" if report["videos"] else ""
    return (
        "Read {photos:,} photos{and_videos} and {fruit:,} fruit, with {grades:,} grades and"
        " {outlines:,} outlines ({format}). {new}: {new_photos:,} photos, {new_fruit:,} fruit,"
        " {new_grades:,} grades."
    ).format(**report, new=new, and_videos=videos)
