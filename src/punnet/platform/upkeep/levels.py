"""Renames, adds and retires levels. Label entries are never rewritten, only read differently."""

import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby

from punnet.core.errors import PunnetError
from punnet.core.schema import OCCLUSION, RIPENESS, plain, spelling
from punnet.core.scored import DETECTOR
from punnet.core.settings import is_attribute_name
from punnet.db.level_changes import levels_in_use, retire_level
from punnet.db.levels import retired_rows
from punnet.db.policies import saved_levels, saved_policies
from punnet.db.tallies import answer_counts
from punnet.platform.modelling.registry import Registry
from punnet.platform.upkeep.level_draft import LevelDraft, accepted_levels
from punnet.platform.workspace import Workspace
from punnet.platform.workspace.settings_file import checked


@dataclass(frozen=True, slots=True)
class LevelSummary:
    """`fruit` counts those that have the grade now. A retired level counts as `merged_into`."""

    id: str
    name: str
    definition: str = ""
    fruit: int = 0
    retired: bool = False
    merged_into: str | None = None


@dataclass(frozen=True, slots=True)
class LevelChange:
    """What a change does, in sentences. It is not `done` in a dry run."""

    done: bool
    effects: list[str]


class Levels:
    """Levels are named by id, name or alias."""

    def __init__(self, space: Workspace) -> None:
        self._space = space

    def all(self) -> dict[str, list[LevelSummary]]:
        """Each attribute's levels from lowest to highest, then its retired ones."""
        with self._space.db.read() as db:
            counts = {name: answer_counts(db, name) for name in self._space.settings.attributes}
            retired = retired_rows(db)
        return {
            name: [
                LevelSummary(one.id, one.name, one.definition, counts[name][one.id])
                for one in attribute.levels
            ]
            + [
                LevelSummary(row.id, row.name, retired=True, merged_into=row.merged_into)
                for row in retired
                if row.attribute == name
            ]
            for name, attribute in self._space.settings.attributes.items()
        }

    def rename(
        self,
        attribute: str,
        level: str,
        name: str,
        definition: str | None = None,
        *,
        dry_run: bool = False,
    ) -> LevelChange:
        """Reword a level. Its id stays, and imports still accept the old name."""
        draft = LevelDraft(self._space, attribute)
        old = draft.before.named(level)
        table = draft.tables[draft.ids.index(old.id)]
        table["name"] = _named(name)
        if definition is not None:
            table["definition"] = definition.strip()
        if spelling(old.name) not in {spelling(one) for one in (name, old.id, *old.aliases)}:
            table["aliases"] = [*old.aliases, old.name]
        draft.effects.append(f"Labels, models and exports keep the id '{old.id}'.")
        return self._finish(draft, dry_run)

    def add(
        self,
        attribute: str,
        name: str,
        *,
        after: str | None = None,
        first: bool = False,
        id: str | None = None,
        definition: str = "",
        dry_run: bool = False,
    ) -> LevelChange:
        """Add a level `first`, `after` another, or last. A retired one gets its labels back."""
        draft = LevelDraft(self._space, attribute)
        place = (
            len(draft.ids) if after is None else draft.ids.index(draft.before.named(after).id) + 1
        )
        retired = [one for one in self.all()[attribute] if one.retired]
        known = [
            one for one in retired if spelling(id or name) in (spelling(one.id), spelling(one.name))
        ]
        new = known[0].id if known else id or _id_for(name)
        if known and after is None and not first:
            raise PunnetError(
                f"'{known[0].name}' was retired. Say where it goes: after what, or first."
            )
        if known:
            draft.drop_aliases(spelling(known[0].id), spelling(known[0].name))
            draft.effects.append(f"The labels that were given as '{known[0].name}' count again.")
        else:
            draft.effects.append("No grade changes. Regrade the fruit that belong in it, in Grid.")
        values = {"id": new, "name": _named(name), "definition": definition.strip()}
        draft.insert(0 if first else place, values)
        return self._finish(draft, dry_run)

    def retire(
        self, attribute: str, level: str, into: str | None = None, *, dry_run: bool = False
    ) -> LevelChange:
        """Stop using a level. Its labels count as `into`, or their fruit are to be graded again."""
        draft = LevelDraft(self._space, attribute)
        old, heir = draft.before.named(level), None if into is None else draft.before.named(into)
        if heir == old:
            raise PunnetError("A level can't be merged into itself. Name another.")
        counts = {one.id: one.fruit for one in self.all()[attribute]}
        if heir:
            draft.refuse_looser_gate(old, heir)
            aliases = [*heir.aliases, *dict.fromkeys((old.id, old.name, *old.aliases))]
            draft.tables[draft.ids.index(heir.id)]["aliases"] = aliases
        fate = (
            f"count as '{heir.name}'" if heir else "are ungraded, and skipped, until graded again"
        )
        draft.effects.append(f"The {counts[old.id]:,} fruit graded '{old.name}' {fate}.")
        draft.remove(old)
        draft.retiring = (old.id, heir.id if heir else None)
        return self._finish(draft, dry_run)

    def set_limit(self, rule: str, level: str) -> None:
        """Have a built-in policy, or the proxy, accept occlusion up to this level."""
        draft = LevelDraft(self._space, OCCLUSION)
        if rule not in (rules := accepted_levels(self._space.settings)):
            raise PunnetError(f"'{rule}' has no limit to set. Use {', '.join(rules)}.")
        draft.set_limit(rule, draft.before.named(level).id)
        self._finish(draft, dry_run=False)

    def add_attribute(self, name: str, question: str, levels: Sequence[str]) -> None:
        """Grade something new, on levels with these names, lowest first."""
        file, key = self._space.settings_file, _key_for(name)
        source, document = file.editable()
        if not is_attribute_name(key):
            raise PunnetError("Give it a name that starts with a letter.")
        if plain(key) in map(plain, document["attributes"]):
            raise PunnetError(f"'{key}' is graded already. Choose another name.")
        if not 2 <= len(levels) <= 9:
            raise PunnetError("Give 2 to 9 levels.")
        tables = [{"id": _id_for(one), "name": _named(one)} for one in levels]
        document["attributes"][key] = {"question": question.strip(), "levels": tables}
        file.save(document, source)

    def remove_attribute(self, name: str) -> None:
        """Only while nobody has graded it."""
        source, document = self._space.settings_file.editable()
        if name in (OCCLUSION, RIPENESS) or name not in document["attributes"]:
            raise PunnetError(f"Only what you added can be removed, and '{name}' is not that.")
        del document["attributes"][name]
        with self._space.settings_file.replacing(document.as_string(), source) as db:
            if levels_in_use(db, name):
                raise PunnetError(f"Fruit have been graded for '{name}', so it has to stay.")

    def _finish(self, draft: LevelDraft, dry_run: bool) -> LevelChange:
        name = draft.attribute
        if checked(draft.toml).attributes[name].ids != draft.before.ids:
            if name == OCCLUSION:
                draft.stop_pasting()
            draft.effects += [
                f"The {component} model, {model.id}, knows the old levels and goes out of use."
                " Train again before you score."
                for component, model in Registry(self._space).current().items()
                if component == name
                or (name == RIPENESS and component == DETECTOR and model.card.levels)
            ]
            if name == OCCLUSION:
                draft.effects += self._lapsing(*draft.retiring or (None, None))
        if not dry_run:
            with self._space.settings_file.replacing(draft.toml.as_string(), draft.source) as db:
                if draft.retiring:
                    retire_level(db, name, *draft.retiring)
        return LevelChange(not dry_run, draft.effects)

    def _lapsing(self, retired: str | None, heir: str | None) -> Iterator[str]:
        """What a change to the occlusion levels does to the saved and certified policies."""
        with self._space.db.read() as db:
            saved = saved_policies(db)
        for name, row in saved.items():
            accepted, skipped = saved_levels(row)
            if row.certificate:
                yield "The certificate lapses. Train, then certify again."
            elif accepted == [retired] or (retired in skipped and heir in accepted):
                yield f"The policy '{name}' lapses until you choose its level and save it again."


def _named(name: str) -> str:
    if not name.strip():
        raise PunnetError("Give the level a name.")
    return name.strip()


def _key_for(name: str) -> str:
    """Its words, joined by _. Unlike `plain`, this keeps ß and the vowel signs of Indic scripts."""
    letters = unicodedata.normalize("NFKC", name).lower()
    spaced = "".join(one if f"a{one}".isidentifier() else " " for one in letters)
    return "_".join(spaced.split())


def _id_for(name: str) -> str:
    """Its words. Tables show ids, so a name with none, such as "++", becomes "2-plus-sign"."""
    runs = groupby(name.strip())
    symbols = (f"{len(list(run))} {unicodedata.name(one, 'symbol')}" for one, run in runs)
    return (plain(name) or plain(" ".join(symbols))).replace(" ", "-")[:40]
