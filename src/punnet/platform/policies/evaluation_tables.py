"""An evaluation as tables of text, which the page, the terminal and the HTML report all show.

A cell is its text and its interval, which is empty for a plain one.
"""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from punnet.core.schema import OCCLUSION
from punnet.core.scored import DETECTOR
from punnet.core.settings import Settings
from punnet.core.settings.gate import CERTIFIED
from punnet.core.words import counted

Cell = tuple[str, str]
Table = dict[str, Any]
Report = Mapping[str, Any]

_MODEL_FIGURES = {
    "ap50": "AP at IoU 0.5",
    "ap": "AP at IoU 0.5 to 0.95",
    "precision": "Precision",
    "recall": "Recall",
    "f1": "F1",
    "ripeness_f1": "Ripeness macro-F1, fruit found",
    "severe_recall": "Recall, most hidden fruit",
    "accuracy": "Accuracy",
    "macro_f1": "Macro-F1",
}
_RATES = {
    "fpr": "Unsafe reached for (FPR)",
    "fnr": "Safe skipped (FNR)",
    "precision": "Precision",
    "recall": "Recall",
    "f1": "F1",
}


def tables_of(report: Report, settings: Settings) -> list[Table]:
    gate = [
        table | {"title": f"{table['title']}, at {site}"} if site else table
        for site, own in report.get("sites", {"": report}).items()
        if own["policies"]
        for table in _gate_tables(own, settings)
    ]
    order = sorted(report["components"], key=[DETECTOR, *settings.attributes].index)
    measured = {name: report["components"][name] for name in order}
    models = [_model_table(name, own, settings) for name, own in measured.items()]
    confusions = [
        _confusion_table(name, own, settings)
        for name, own in measured.items()
        if "confusion" in own
    ]
    tables = (*gate, *models, *confusions, _making_table(measured, report["version"]))
    return [table for table in tables if table["rows"]]


def model_title(component: str, measured: Mapping[str, Any]) -> str:
    return f"{component.replace('_', ' ').capitalize()}, model {measured['model']}"


def level_names(component: str, settings: Settings) -> dict[str, str]:
    levels = settings.attributes[component].levels if component != DETECTOR else ()
    return {level.id: level.name for level in levels}


def notes_of(report: Report) -> list[str]:
    split, certificate = report.get("on", report["split"]), report["certificate"]
    sites, outside = report.get("sites", {"": report}).values(), "on" in report
    untested = [name for name, own in report["components"].items() if "figures" not in own]
    notes = [
        any(own.get("made", {}).get("made_from") for own in report["components"].values())
        and "This is the fast form, which scores photos. To test the full models, choose them in"
        " the settings.",
        report["half_reverted"] and "A revert was unfinished, so some of its labels still counted.",
        report["split"] == "train"
        and "The models learnt from these photos, so the figures flatter them.",
        report.get("in_train")
        and f"The project trains on {report['in_train']:,} of these photos, which flatters it.",
        outside and f"Each photo of {split} counts as a scene, so copies narrow the intervals.",
        outside
        and (left := report["problems"])
        and f"Left out: {len(left):,}. The first is {left[0]['source']}: {left[0]['cause']}.",
        untested and f"Nothing in {split} is labelled to test: {', '.join(untested)}.",
        report["lacking"] and f"The policies can't be tested. {report['lacking']}",
    ]
    if report["policies"]:
        notes.append(
            f"{sum(own['photos'] for own in sites):,} complete photos in"
            f" {sum(own['groups'] for own in sites):,} scenes. Beside each figure is its 95%"
            " interval, from resampling whole scenes."
        )
        if not (outside or any(own["judges"]["calls"] for own in sites)):
            notes.append(f"No fruit in {split} has a harvest call. Give some under Label.")
    elif not report["lacking"]:
        notes.append(f"No photo in {split} is marked complete, so the policies can't be tested.")
    if CERTIFIED in report["policies"] and split != "train" and not outside:
        notes.append(
            "The certified policy was chosen on these photos, so its figures may flatter it."
        )
    if certificate:
        notes.append(certificate["refusal"] or certificate["statement"])
    return [note for note in notes if note]


def _gate_tables(report: Report, settings: Settings) -> Iterator[Table]:
    policies, judges = report["policies"], report["judges"]
    occlusion, gate = settings.attributes[OCCLUSION], settings.gate
    most_hidden = occlusion.named(gate.proxy(occlusion).accepted(occlusion)[-1])
    yield _rate_table(
        "Policies against the labels",
        "On the labelled fruit that the detector found. By the labels' rule, a fruit is safe when"
        f" it is graded “{most_hidden.name}” or clearer, overlaps no neighbour by"
        f" {100 * gate.overlap_thresholds[1]:g}% or more, and covers at least"
        f" {100 * report['min_scale']:g}% of the photo. That stands in for harvest calls. Grades by"
        f" {'; '.join(judges['proxy']) or 'nobody'}.",
        {name: own["proxy"] for name, own in policies.items() if "proxy" in own},
    )
    called = {name: own["calls"] for name, own in policies.items() if "calls" in own}
    about = f"On the matched fruit that have a call. Calls by {'; '.join(judges['calls'])}."
    yield _rate_table("Policies against harvest calls", about, called)
    yield _table(
        "Calls against the gate",
        "The gate's view of reaching a fruit, ripeness aside.",
        ["Policy", "Call", "Gate: harvest", "Gate: skip", "Total", "Agreement"],
        (row for name, own in called.items() for row in _call_rows(name, own)),
    )
    missed = report["missed"]
    standard = "proxy" if not called else "calls"
    yield _table(
        "What matching leaves out",
        f"The detector missed {missed['count']:,} fruit"
        f" ({', '.join(filter(None, _cell(missed['figures'].get('share'))))}), including"
        f" {missed['safe'][standard]:,} safe by {'the calls' if called else 'the labels'}."
        " A box that matches no labelled fruit is a leaf, a double, or a fruit that nobody boxed.",
        [
            "Policy",
            "Non-fruit accepted",
            "Of all accepted",
            "Also ripe",
            "Recall with missed fruit",
        ],
        (
            [
                name,
                own["not_fruit"]["accepted"],
                own["not_fruit"]["figures"].get("share"),
                own["not_fruit"]["harvested"],
                own.get(standard, {}).get("figures", {}).get("recall_with_missed"),
            ]
            for name, own in policies.items()
        ),
    )
    yield _table(
        "Share accepted, by crowding",
        "Photos in thirds by their detections' mean overlap. Ties stay together.",
        ["Crowding", "Photos", "Fruit per photo", *policies],
        (
            [same[0]["stratum"].capitalize(), same[0]["photos"], _per_photo(same[0]["figures"])]
            + [one["figures"]["accept_rate"] for one in same]
            for same in zip(*(own["crowding"] for own in policies.values()), strict=True)
        ),
    )


def _rate_table(title: str, about: str, measured: Mapping[str, Any]) -> Table:
    rows = ([name, *map(own["figures"].get, _RATES)] for name, own in measured.items())
    if unjudged := max((own["unjudged"] for own in measured.values()), default=0):
        about += f" Left out as unjudged or disputed: {unjudged:,}."
    return _table(title, about, ["Policy", *_RATES.values()], rows)


def _call_rows(name: str, measured: Mapping[str, Any]) -> Iterator[list[Any]]:
    tp, fn, fp, tn = measured["counts"].values()
    yield [name, "Harvest", tp, fn, tp + fn, measured["figures"]["agreement"]]
    yield ["", "Skip", fp, tn, fp + tn, ""]


def _model_table(component: str, measured: Mapping[str, Any], settings: Settings) -> Table:
    levels = level_names(component, settings).items()
    titles = _MODEL_FIGURES | {f"recall_{level}": f"Recall, {name}" for level, name in levels}
    figures, sites = measured.get("figures", {}), measured.get("sites", {})
    return _table(
        model_title(component, measured),
        f"{measured.get('fruit', 0):,} labelled fruit in {measured.get('photos', 0):,} photos.",
        ["Figure", "All sites" if sites else "Value"]
        + [f"{site}, {counted(own['photos'], 'photo')}" for site, own in sites.items()],
        (
            [titles.get(name, name), figure, *(own["figures"].get(name) for own in sites.values())]
            for name, figure in figures.items()
        ),
    )


def _confusion_table(component: str, measured: Mapping[str, Any], settings: Settings) -> Table:
    known = level_names(component, settings)
    names = [known.get(level, level) for level in measured["levels"]]
    return _table(
        f"{model_title(component, measured)}: confusion matrix",
        "Fruit by their label, down, and the level that the model gave, across.",
        ["Label", *names],
        ([name, *row] for name, row in zip(names, measured["confusion"], strict=True)),
    )


def _making_table(measured: Mapping[str, Any], version: str) -> Table:
    columns = []
    for own in measured.values():
        made = own["made"]
        column = {
            "Trained by Punnet": (made["cycle"] or {}).get("version"),
            "Snapshot": made["snapshot"],
            "Seed": made["seed"],
            "Network": made["architecture"],
            "Starting weights": made["starting_weights"],
            "Input size": made["input_size"],
        }
        columns.append(
            column
            | {key.replace("_", " ").capitalize(): value for key, value in made["recipe"].items()}
        )
    return _table(
        "How the models were made",
        f"Measured with Punnet {version}. The snapshot holds the labels that a model learnt from.",
        ["Recipe", *(model_title(name, own) for name, own in measured.items())],
        (
            [key, *(_in_words(column.get(key)) for column in columns)]
            for key in dict.fromkeys(key for column in columns for key in column)
        ),
    )


def _in_words(value: Any) -> str | None:
    if isinstance(value, Mapping):
        return "; ".join(f"{key} {_in_words(own)}" for key, own in value.items())
    if isinstance(value, list):
        return ", ".join(str(_in_words(own)) for own in value)
    if isinstance(value, bool):
        return "yes" if value else "no"
    return f"{value:.3g}" if isinstance(value, float) else None if value is None else str(value)


def _table(title: str, about: str, headings: list[str], rows: Iterable[list[Any]]) -> Table:
    cells = [[_cell(value) for value in row] for row in rows]
    return {"title": title, "about": about, "headings": headings, "rows": cells}


def _cell(value: Any) -> Cell:
    if isinstance(value, tuple):
        return value
    if isinstance(value, Mapping):
        return f"{value['value']:.1%}", f"{100 * value['low']:.1f}–{100 * value['high']:.1f}"
    return "–" if value is None else f"{value:,}" if isinstance(value, int) else value, ""


def _per_photo(figures: Mapping[str, Any]) -> Cell:
    figure = figures["per_photo"]
    low, high = (f"{figure[end]:.1f}" for end in ("low", "high"))
    return f"{figure['value']:.1f}", "" if low == high else f"{low}–{high}"
