"""Imports a table of grades and calls for fruit that the project already has."""

import os
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cache, cached_property
from pathlib import Path

from sqlalchemy import Connection, select

from punnet.core.errors import Problem, PunnetError
from punnet.core.images import is_litter
from punnet.core.progress import OnProgress, Progress
from punnet.core.schema import CALL, CANT_TELL, Attribute, plain
from punnet.db.batches import find_author
from punnet.db.datasets import project_id
from punnet.db.imports import ImportBatch
from punnet.db.revisions import Reviser
from punnet.db.sql import among
from punnet.db.tables import fruit
from punnet.formats.bad_labels import BadLabel
from punnet.formats.classes import map_attributes
from punnet.formats.files.source import Source, suffix
from punnet.formats.sheets.rows import NoHeader, Table, TableRow, is_layout, is_table, read_table
from punnet.formats.stamps import read_stamp
from punnet.platform.exchange.grade_merge import GradeMerge
from punnet.platform.exchange.offers import answers, exported_grades
from punnet.platform.exchange.report import ImportReport
from punnet.platform.exchange.row_matching import Found, RowMatches
from punnet.platform.workspace import Workspace
from punnet.platform.workspace.short_writes import in_turns, transaction

_CANT_TELL = {"canttell", "cannottell", "unsure"}
_Answers = dict[tuple[int, str], str]


def tables_alone(source: Path) -> dict[Path, Table]:
    """The table at `source`, or those of a folder with nothing else, if they can be answers."""
    if source.is_dir():
        for folder, folders, files in os.walk(source):
            folders[:] = [name for name in folders if not is_litter(name)]
            if not all(is_litter(name) or is_table(Path(folder, name)) for name in files):
                return {}
        paths = {name: source / name for name in sorted(Source(source.resolve()).unread)}
    else:
        paths = {source.name: source} if is_table(source) else {}
    tables = {}
    for name, path in paths.items():
        try:
            tables[path] = read_table(path, name)
        except NoHeader:
            return {}
        except BadLabel as error:
            raise PunnetError(f"{name}: {error}.") from None
        if not tables[path].stands_alone:
            return {}
    return tables


@dataclass
class AnswerTableImport:
    """Each answer is an entry made in sight of no other, so one that differs is a dispute."""

    space: Workspace
    tables: list[Table]
    batch: ImportBatch
    on_progress: OnProgress
    _rows: list[TableRow] = field(init=False)
    _matches: RowMatches = field(init=False)
    _stamps: dict[int, str] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self._rows = [row for table in self.tables for row in table.rows]
        with self.space.db.read() as db:
            self._matches = RowMatches(db, self._rows, self.on_progress)

    def are_a_dataset(self) -> bool:
        """Whether the tables bring the first boxes of their photos, or did on an earlier run."""
        if any(table.predicted for table in self.tables):
            return False
        with self.space.db.read() as db:
            own = self.batch.earlier_versions | {find_author(db, *self.batch.author)}
        if any((author, self.batch.note) in self._matches.boxed_by for author in own):
            return True
        has_boxes = any(row.photo and row.xyxy for row in self._rows)
        return has_boxes and not (self._matches.boxed_by or self._matches.fitting_ids)

    def run(self, class_map: Mapping[str, str], dry_run: bool) -> ImportReport:
        formats = sorted({suffix(table.name)[1:] for table in self.tables})
        report = ImportReport("+".join(formats), dry_run)
        report.problems = [problem for table in self.tables for problem in table.problems]
        report.left_out = len(report.problems)
        report.rows = len(self._rows) + report.left_out
        classes = Counter(row.class_name for row in self._rows if row.class_name)
        report.map_classes(classes, class_map, self.space.settings.questions)
        by_photo = self._answers(report)
        done = 0
        for turn in in_turns(by_photo, lambda photo: len(by_photo[photo])):
            given = {key: level for photo in turn for key, level in by_photo[photo].items()}
            with transaction(self.space, dry_run) as db:
                self._merge(db, turn, given, report)
            self.on_progress(Progress("Importing", done := done + len(turn), len(by_photo)))
        return report

    @cached_property
    def _filled_in(self) -> Collection[str]:
        """The attributes whose grades were in the table already, if `decide` wrote it here."""
        is_ours = self._matches.fitting_ids and not self._matches.foreign
        decided = any("reasons" in table.derived and not table.predicted for table in self.tables)
        return self.space.settings.attributes if is_ours and decided else ()

    def _answers(self, report: ImportReport) -> dict[int, _Answers]:
        """By photo id, each (fruit id, attribute)'s level."""
        by_photo: dict[int, _Answers] = defaultdict(dict)
        torn: set[tuple[int, tuple[int, str]]] = set()
        matched: set[Found] = set()
        for (row, given), found in zip(self._given(report), self._matches.found, strict=True):
            if isinstance(found, str) or found.state in ("deleted", "rejected"):
                gone = "its fruit has been deleted or marked as not a fruit"
                report.problems.append(
                    Problem(row.place, found if isinstance(found, str) else gone)
                )
                report.left_out += 1
                continue
            matched.add(found)
            if row.stamp:
                self._stamps[found.id] = row.stamp
            for attribute, level in given.items():
                if by_photo[found.photo_id].setdefault((found.id, attribute), level) != level:
                    torn.add((found.photo_id, (found.id, attribute)))
                    cause = f"an earlier row gives this fruit another {attribute}; neither is taken"
                    report.problems.append(Problem(row.place, cause))
        for photo_id, question in torn:
            del by_photo[photo_id][question]
        report.fruit, report.photos = len(matched), len({found.photo_id for found in matched})
        report.grades = sum(map(len, by_photo.values()))
        if bare := sum(row.fruit_id is not None and not row.photo for row in self._rows):
            cause = f"{bare:,} rows name no photo, so check that their ids are this project's"
            report.problems.append(Problem(self.batch.note, cause))
        if not matched and any(row.xyxy for row in self._rows):
            cause = "no row matched; if it boxes new photos, import the folder that holds both"
            report.problems.insert(0, Problem(self.batch.note, cause))
        elif self._matches.foreign:
            cause = "most of its ids don't fit this project, so only photos and boxes were matched"
            report.problems.insert(0, Problem(self.batch.note, cause))
        return by_photo

    def _given(self, report: ImportReport) -> Iterator[tuple[TableRow, dict[str, str]]]:
        """Each row with the levels that it gives. What it leaves behind is reported."""
        questions = self.space.settings.questions
        level_of = cache(lambda column, text: _level(column, text, questions))
        for table in self.tables:
            asked = self._asked_in(table, report)
            for row in table.rows:
                given = dict(report.classes.get(row.class_name, {})) if None in asked else {}
                for column, text in row.answers.items():
                    if column in asked and not (level := level_of(column, text)):
                        remedy = "harvest or skip" if column == CALL else "a level's name"
                        cause = f"'{text[:40]}' is no level of {column}; write {remedy}"
                        report.problems.append(Problem(row.place, cause))
                    elif column in asked:
                        given |= level
                yield row, given

    def _asked_in(self, table: Table, report: ImportReport) -> set[str | None]:
        """The columns that are taken as answers, with None for the class."""
        questions = self.space.settings.questions
        columns = dict.fromkeys(column for row in table.rows for column in row.answers)
        asked: set[str | None] = {one for one in columns if plain(one) in map(plain, questions)}
        asked |= {None for row in table.rows if row.class_name}
        if table.predicted and self.batch.author.kind != "model":
            if not (asked := asked & {CALL}):
                raise PunnetError(
                    f"{table.name} has a confidence or score column, so its grades are a model's"
                    " predictions. Import it as model-labelled (“A model made them”), or delete"
                    " that column once a person has checked every row."
                )
            cause = "its grades are a model's predictions, so only its call column was taken"
            report.problems.append(Problem(table.name, cause))
        if not asked and len(self.tables) > 1:
            report.problems.append(Problem(table.name, "it holds no answers"))
        elif not asked:
            raise PunnetError(
                f"{table.name} holds no answers. Fill a column called {' or '.join(questions)}."
            )
        unused = [one for one in columns if one not in asked and not is_layout(one)]
        if unused := unused + table.derived:
            report.problems.append(Problem(table.name, f"columns left out: {', '.join(unused)}"))
        return asked

    def _merge(
        self, db: Connection, photo_ids: list[int], given: _Answers, report: ImportReport
    ) -> None:
        merge = GradeMerge(db, self.batch, photo_ids, report)
        project, questions = project_id(db), self.space.settings.questions
        for (fruit_id, attribute), level in given.items():
            stamp = read_stamp(text) if (text := self._stamps.get(fruit_id)) else None
            exported = exported_grades(stamp, questions, "", {})
            offered = answers(self.batch.author, {attribute: level}, exported)
            if attribute in self._filled_in and not stamp:
                offered = merge.as_edit(fruit_id, *offered)
            merge.add(fruit_id, offered, at_home=stamp is not None and stamp.project == project)
        if report.dry_run:
            return
        merge.write()
        # A person who grades a suggested fruit confirms it.
        graders = {
            fruit_id: one.author
            for fruit_id, one in merge.planned
            if one.level != CANT_TELL and one.author.kind != "model"
        }
        suggested = select(fruit).where(among(fruit.c.id, graders), fruit.c.state == "unconfirmed")
        for row in db.execute(suggested).all():
            batch, _ = self.batch.open(db, graders[row.id])
            Reviser(db, batch, row.photo_id, "import").revise(row.id, "state", "confirmed")


def _level(column: str, text: str, questions: Mapping[str, Attribute]) -> dict[str, str]:
    found, _ = map_attributes({column: text}, questions)
    if found or plain(text).replace(" ", "") not in _CANT_TELL:
        return found
    return {name: CANT_TELL for name in questions if plain(name) == plain(column)}
