"""How the models and policies do on held-out photos."""

import json
import time
from collections.abc import Sequence
from hashlib import sha256
from importlib.metadata import version
from pathlib import Path
from typing import Any

from sqlalchemy import func, select

from punnet.core.errors import PunnetError
from punnet.core.files import staged_file
from punnet.core.images import DECODER_VERSION
from punnet.core.labelled import Split
from punnet.core.progress import OnProgress, Progress, quietly
from punnet.db.reverts import UNFINISHED
from punnet.db.tables import batches, photos, policies
from punnet.platform.modelling.registry import Registry
from punnet.platform.policies.evaluation_charts import charts_of
from punnet.platform.policies.evaluation_tables import notes_of, tables_of
from punnet.platform.policies.named import Policies
from punnet.platform.views.html import render_page
from punnet.platform.workspace import Workspace

Report = dict[str, Any]
_MADE = {"architecture", "input_size", "starting_weights", "seed", "recipe", "cycle"}
_OUT_OF_DATE = (
    "Out of date: labels, models, policies or settings have changed since this report was made."
    " Evaluate again for current figures."
)


class Reports:
    def __init__(self, space: Workspace) -> None:
        self._space = space

    def evaluate(
        self, split: Split, policies: Sequence[str] = (), on_progress: OnProgress = quietly
    ) -> Report:
        """Measure the models in use, and these policies or all usable ones. Keeps the report."""
        from punnet.platform.modelling.held_out import (
            QUESTIONS,
            HeldOutScores,
            judges,
            labelled_photos,
        )
        from punnet.platform.policies.lab import PolicyLab
        from punnet.training.evaluation.gate import evaluate_gate, missed_fruit
        from punnet.training.evaluation.models import evaluate_model

        space = self._space
        space.settings_file.reload()
        mark, scores = self._mark(split), HeldOutScores(space)
        if not scores.models:
            raise PunnetError("There is no model to evaluate. Train one first.")
        names = policies or [one.name for one in Policies(space).all() if not one.refusal]
        with space.db.read() as db:
            gates = {name: space.gate(db, name) for name in names}
            report: Report = {"split": split, "created": time.time(), "mark": mark}
            report["version"] = version("punnet")
            report["half_reverted"] = db.scalar(UNFINISHED) is not None
            report["judges"] = {key: judges(db, split, one) for key, one in QUESTIONS.items()}
        labelled = labelled_photos(space, split)
        report |= {"components": {}, "policies": {}, "lacking": scores.lacking}
        for done, (component, model) in enumerate(scores.models.items(), 1):
            figures = evaluate_model(model.folder, labelled, space.settings, curves=True)
            # They give held-out answers away, and the Models tab has them for reviewers.
            figures.pop("worst", None)
            made = {"snapshot": model.snapshot} | model.card.model_dump(mode="json", include=_MADE)
            report["components"][component] = {"model": model.id, "made": made, **figures}
            on_progress(Progress("Testing the models", done, len(scores.models)))
        if not scores.lacking and (found := scores.score(split, labelled, on_progress)).photos:
            report |= {"photos": len(found.photos), "groups": int(found.group.max()) + 1}
            report["missed"] = missed_fruit(found)
            for name, gate in gates.items():
                report["policies"][name] = evaluate_gate(found, gate)
        if split == "val":  # The lab would otherwise keep whoever opens it next waiting for this.
            PolicyLab(space).refresh()
        report |= {"certificate": Policies(space).certificate()}
        report |= {"tables": tables_of(report, space.settings), "notes": notes_of(report)}
        report["charts"] = charts_of(report, space.settings)
        with staged_file(self._file(split)) as staged:
            staged.write_text(json.dumps(report), encoding="utf-8")
        return report

    def latest(self, split: Split) -> Report | None:
        """The split's last report, `outdated` once labels, models or policies have changed."""
        if not self._file(split).exists():
            return None
        report: Report = json.loads(self._file(split).read_bytes())
        return report | {"outdated": report["mark"] != self._mark(split)}

    def html(self, report: Report) -> str:
        """One page that needs no other file. It says so if the report is out of date."""
        made = time.strftime("%Y-%m-%d %H:%M", time.localtime(report["created"]))
        title = f"Evaluation of {self._space.folder.name}"
        subtitle = f"On the {report['split']} photos, {made}"
        warning = report["mark"] != self._mark(report["split"]) and _OUT_OF_DATE
        return render_page("evaluation.html", title, subtitle, warning=warning, report=report)

    def write_html(self, report: Report, out: Path | None = None) -> Path:
        """By default into the project's `reports` folder."""
        out = check_report_path(out or self._file(report["split"]).with_suffix(".html"))
        with staged_file(out) as staged:
            staged.write_text(self.html(report), encoding="utf-8")
        return out

    def _file(self, split: Split) -> Path:
        return self._space.folder / "reports" / f"evaluation-{split}.json"

    def _mark(self, split: Split) -> str:
        """A digest of all that a report on the split depends on."""
        edits = select(func.max(batches.c.id)).where(batches.c.kind.not_in(("score", "export")))
        members = select(func.count(), func.sum(photos.c.leaked), func.sum(photos.c.scene))
        members = members.where(photos.c.split == split)
        with self._space.db.read() as db:
            queries = (edits, select(func.max(policies.c.id)), UNFINISHED, members)
            stored = [list(map(tuple, db.execute(query))) for query in queries]
        models = sorted(model.id for model in Registry(self._space).current().values())
        settings = self._space.settings.model_dump_json(include={"attributes", "gate", "detection"})
        return sha256(json.dumps([stored, models, settings, DECODER_VERSION]).encode()).hexdigest()


def check_report_path(out: Path) -> Path:
    if out.suffix.lower() not in (".html", ".htm"):
        raise PunnetError(f"The report is a web page, so {out.name} must end in .html.")
    return out
