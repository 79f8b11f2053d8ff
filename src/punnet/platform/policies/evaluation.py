"""How the models and policies do on held-out photos."""

import json
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import asdict
from hashlib import sha256
from importlib.metadata import version
from pathlib import Path
from typing import TYPE_CHECKING, Any, Final, Literal

from sqlalchemy import func, select

from punnet.core.errors import PunnetError
from punnet.core.files import staged_file
from punnet.core.images import DECODER_VERSION
from punnet.core.labelled import LabelledPhoto, Split
from punnet.core.progress import OnProgress, Progress, quietly
from punnet.core.schema import CALL
from punnet.db.reverts import UNFINISHED
from punnet.db.sites import at_sites, known_site, site_names
from punnet.db.tables import batches, photos, policies, sites
from punnet.platform.modelling.registry import Registry
from punnet.platform.policies.evaluation_charts import charts_of
from punnet.platform.policies.evaluation_tables import notes_of, tables_of
from punnet.platform.policies.named import Policies
from punnet.platform.views.html import render_page
from punnet.platform.workspace import Workspace

if TYPE_CHECKING:
    from punnet.platform.exchange.outside import Outside
    from punnet.training.evaluation.detections import Detections

Report = dict[str, Any]
# What a report is on: a split, or the outside folder that was evaluated last.
Subject = Literal[Split, "folder"]
FOLDER: Final = "folder"
_ITS_LABELS = "whoever labelled the folder"
_MADE = {"architecture", "input_size", "starting_weights", "seed", "recipe", "cycle", "made_from"}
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

        space, report = self._space, self._begun(split, policies)
        labelled = labelled_photos(space, split)
        report["components"] = self._models_on(labelled, on_progress)
        with space.db.read() as db:
            report["half_reverted"] = db.scalar(UNFINISHED) is not None
            tested = {photo.site for photo in labelled if photo.complete}
            names = {site: name for site, name in site_names(db).items() if name in tested}
        by_site = {}
        for site, name in () if report["lacking"] else names.items():
            with space.db.read() as db:
                scores = HeldOutScores(space, at_sites(db, space.settings, [site]))
                by = {key: judges(db, split, one, site) for key, one in QUESTIONS.items()}
            found = scores.score(split, [one for one in labelled if one.site == name], on_progress)
            by_site[name] = self._policies_on(found, policies, site) | {"judges": by}
        # Each site has its own smallest fruit and certificate, so the policies aren't pooled.
        report |= next(iter(by_site.values()), {})
        report |= {"sites": by_site} if len(by_site) > 1 else {}
        if split == "val":  # The lab would otherwise keep whoever opens it next waiting for this.
            PolicyLab(space).refresh()
        return self._kept(report | {"certificate": Policies(space).certificate()})

    def evaluate_on(
        self, outside: "Outside", policies: Sequence[str] = (), on_progress: OnProgress = quietly
    ) -> Report:
        """The same on a labelled folder, of which only the report is kept."""
        from punnet.platform.exchange.outside import labelled_outside
        from punnet.platform.modelling.scorers import local_scorer
        from punnet.training.evaluation.detections import Detections, Found
        from punnet.training.evaluation.trials import scored_by

        space, report = self._space, self._begun(FOLDER, policies)
        with space.db.read() as db:
            site = known_site(db, outside.site)
            settings = at_sites(db, space.settings, [site])
        with labelled_outside(space, outside) as (labelled, problems):
            report["components"] = self._models_on(labelled, on_progress)
            if not report["lacking"] and (complete := [one for one in labelled if one.complete]):
                scorer = local_scorer(space, Registry(space).scoring(), len(complete))
                said = list(map(Found.of, scored_by(scorer, complete)))
                report |= self._policies_on(Detections.of(complete, said, settings), policies, site)
        called = any(CALL in one.grades for photo in labelled for one in photo.fruit)
        report["judges"] = {"proxy": [_ITS_LABELS], "calls": [_ITS_LABELS] * called}
        with space.db.read() as db:
            trained = set(db.scalars(select(photos.c.hash).where(photos.c.split == "train")))
        report["in_train"] = sum(photo.hash in trained for photo in labelled)
        return self._kept(
            report | {"on": outside.source.resolve().name, "problems": list(map(asdict, problems))}
        )

    def _begun(self, split: Subject, policies: Sequence[str]) -> Report:
        from punnet.platform.modelling.held_out import HeldOutScores

        for name in (None, *policies):  # A mistake is better found before the long work.
            self._space.current_gate(name)
        mark, scores = self._mark(split), HeldOutScores(self._space)
        if not scores.models:
            raise PunnetError("There is no model to evaluate. Train one first.")
        report = {
            "split": split,
            "created": time.time(),
            "mark": mark,
            "version": version("punnet"),
        }
        empty: Report = {"policies": {}, "judges": {"calls": [], "proxy": []}, "certificate": None}
        return report | empty | {"half_reverted": False, "lacking": scores.lacking}

    def _models_on(self, labelled: Sequence[LabelledPhoto], on_progress: OnProgress) -> Report:
        from punnet.training.evaluation.models import evaluate_model

        models, measured = Registry(self._space).scoring(), {}
        for done, (component, model) in enumerate(models.items(), 1):
            figures = evaluate_model(model.folder, labelled, self._space.settings, curves=True)
            # They give held-out answers away, and the Models tab has them for reviewers.
            figures.pop("worst", None)
            made = {"snapshot": model.snapshot} | model.card.model_dump(mode="json", include=_MADE)
            measured[component] = {"model": model.id, "made": made, **figures}
            on_progress(Progress("Testing the models", done, len(models)))
        return measured

    def _policies_on(self, found: "Detections", policies: Sequence[str], site: int) -> Report:
        """At one site. A policy that can't be used there is left out."""
        from punnet.training.evaluation.gate import evaluate_gate, missed_fruit

        gates, usable = {}, policies or [one.name for one in Policies(self._space).all()]
        with self._space.db.read() as db:
            min_scale = at_sites(db, self._space.settings, [site]).gate.min_scale
            for name in usable:
                with suppress(PunnetError):
                    gates[name] = self._space.gate(db, name, site)
        return {
            "photos": len(found.photos),
            "groups": int(found.group.max()) + 1,
            "min_scale": min_scale,
            "missed": missed_fruit(found),
            "policies": {name: evaluate_gate(found, gate) for name, gate in gates.items()},
        }

    def _kept(self, report: Report) -> Report:
        settings = self._space.settings
        report |= {"tables": tables_of(report, settings), "notes": notes_of(report)}
        report["charts"] = charts_of(report, settings)
        with staged_file(self._file(report["split"])) as staged:
            staged.write_text(json.dumps(report), encoding="utf-8")
        return report

    def latest(self, split: Subject) -> Report | None:
        """The split's last report, `outdated` once labels, models or policies have changed."""
        if not self._file(split).exists():
            return None
        report: Report = json.loads(self._file(split).read_bytes())
        return report | {"outdated": report["mark"] != self._mark(split)}

    def html(self, report: Report) -> str:
        """One page that needs no other file. It says so if the report is out of date."""
        made = time.strftime("%Y-%m-%d %H:%M", time.localtime(report["created"]))
        title = f"Evaluation of {self._space.folder.name}"
        subtitle = f"On the {report.get('on', report['split'])} photos, {made}"
        warning = report["mark"] != self._mark(report["split"]) and _OUT_OF_DATE
        return render_page("evaluation.html", title, subtitle, warning=warning, report=report)

    def write_html(self, report: Report, out: Path | None = None) -> Path:
        """By default into the project's `reports` folder."""
        out = check_report_path(out or self._file(report["split"]).with_suffix(".html"))
        with staged_file(out) as staged:
            staged.write_text(self.html(report), encoding="utf-8")
        return out

    def _file(self, split: Subject) -> Path:
        return self._space.folder / "reports" / f"evaluation-{split}.json"

    def _mark(self, split: Subject) -> str:
        """A digest of all that a report on the split depends on."""
        edits = select(func.max(batches.c.id)).where(batches.c.kind.not_in(("score", "export")))
        members = select(func.count(), func.sum(photos.c.leaked), func.sum(photos.c.scene))
        members = members.add_columns(func.sum(photos.c.id * photos.c.site_id))
        members = members.where(photos.c.split == split)
        with self._space.db.read() as db:
            queries = (edits, select(func.max(policies.c.id)), UNFINISHED, members, select(sites))
            stored = [list(map(tuple, db.execute(query))) for query in queries]
        models = sorted(model.id for model in Registry(self._space).scoring().values())
        settings = self._space.settings.model_dump_json(include={"attributes", "gate", "detection"})
        return sha256(json.dumps([stored, models, settings, DECODER_VERSION]).encode()).hexdigest()


def check_report_path(out: Path) -> Path:
    if out.suffix.lower() not in (".html", ".htm"):
        raise PunnetError(f"The report is a web page, so {out.name} must end in .html.")
    return out
