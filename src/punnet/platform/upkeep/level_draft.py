"""An edit to one attribute's levels in `punnet.toml`, with all else there that depends on them."""

from typing import Any, cast

from pydantic import ValidationError

from punnet.core.errors import PunnetError
from punnet.core.schema import OCCLUSION, RIPENESS, Level, plain
from punnet.core.settings import Settings
from punnet.platform.workspace import Workspace


class LevelDraft:
    """Keeps the file's comments and layout. `effects` tell what the edit means, in sentences."""

    def __init__(self, space: Workspace, attribute: str) -> None:
        import tomlkit

        self.source = space.settings_file.path.read_bytes()
        self._settings = space.settings_file.reload()
        if attribute not in self._settings.attributes:
            known = ", ".join(self._settings.attributes)
            raise PunnetError(f"There is no attribute '{attribute}'. Use {known}.")
        self.attribute, self.before = attribute, self._settings.attributes[attribute]
        self.ids = self.before.ids
        self.toml = cast(Any, tomlkit.parse(self.source.decode("utf-8-sig")))
        self.tables = self.toml["attributes"][attribute]["levels"]
        self.effects: list[str] = []
        self.retiring: tuple[str, str | None] | None = None

    def find(self, text: str) -> Level:
        if level := self.before.find(text):
            return level
        known = ", ".join(f"{one.id} ({one.name})" for one in self.before.levels)
        raise PunnetError(f"'{text}' is not a level of {self.attribute}. Use {known}.")

    def insert(self, place: int, values: dict[str, str]) -> None:
        import tomlkit

        inline = not isinstance(self.tables, tomlkit.items.AoT)
        entry = tomlkit.inline_table() if inline else tomlkit.table()
        entry.update({key: value for key, value in values.items() if value})
        if not inline:
            entry.add(tomlkit.nl())
        self.tables.insert(place, entry)
        if self.attribute == RIPENESS and values["id"] not in self._settings.gate.ripe:
            self.effects.append("Its fruit are not picked, unless you add its id to gate.ripe.")
        if self.attribute == OCCLUSION:
            for name, limit in self._limits().items():
                self._set_limit(name, limit + (place <= limit))
                verdict = "accepts" if place <= limit else "skips"
                self.effects.append(f"{name} {verdict} it, and treats the other levels as before.")

    def remove(self, level: Level) -> None:
        place = self.ids.index(level.id)
        del self.tables[place]
        costs = self.toml.get("training", {}).get("costs", {}).get(self.attribute, {})
        costs.pop(level.id, None)
        ripe = self._settings.gate.ripe
        if self.attribute == RIPENESS and level.id in ripe:
            if len(ripe) == 1:
                raise PunnetError(
                    f"'{level.name}' is the only level that may be picked. Add another to"
                    " gate.ripe in punnet.toml first."
                )
            self.toml["gate"]["ripe"] = [one for one in ripe if one != level.id]
        for name, limit in self._limits().items() if self.attribute == OCCLUSION else ():
            if place == limit == 0:
                raise PunnetError(
                    f"'{level.name}' is the only level that {name} accepts. Raise that policy's"
                    " max_occlusion in punnet.toml first."
                )
            self._set_limit(name, limit - (place <= limit))
            if place == limit:
                highest = self.before.levels[place - 1].name
                self.effects.append(f"The highest level that {name} accepts becomes '{highest}'.")

    def drop_aliases(self, *spellings: str) -> None:
        for table, level in zip(self.tables, self.before.levels, strict=True):
            if any(plain(alias) in spellings for alias in level.aliases):
                table["aliases"] = [one for one in level.aliases if plain(one) not in spellings]

    def refuse_looser_gate(self, old: Level, heir: Level) -> None:
        """A merge must not, in passing, have fruit harvested that were skipped."""
        ripe = self._settings.gate.ripe
        accepting = {"gate.ripe": ripe} if self.attribute == RIPENESS else {}
        if self.attribute == OCCLUSION:
            accepting = {name: self.ids[: limit + 1] for name, limit in self._limits().items()}
        for name, accepted in accepting.items():
            if heir.id in accepted and old.id not in accepted:
                raise PunnetError(
                    f"{name} accepts '{heir.name}' but not '{old.name}', so the merge would have"
                    " skipped fruit harvested. Make it treat both alike in punnet.toml first."
                )
            if old.id in accepted and heir.id not in accepted:
                self.effects.append(f"{name} accepted '{old.name}', and now skips those fruit.")

    def checked(self) -> Settings:
        try:
            return Settings.model_validate(self.toml.unwrap())
        except ValidationError as error:
            first = error.errors()[0]
            cause = first["msg"].removeprefix("Value error, ")
            raise PunnetError(
                f"That change is not possible: {first['loc'][-1]}: {cause}."
            ) from None

    def _limits(self) -> dict[str, int]:
        return {name: one.max_occlusion for name, one in self._settings.gate.policies.items()}

    def _set_limit(self, name: str, limit: int) -> None:
        """Policies count by position, so the number moves with the level that it meant."""
        policies = self._settings.gate.policies
        if limit != policies[name].max_occlusion:
            defaults = {key: one.model_dump(exclude_unset=True) for key, one in policies.items()}
            self.toml.setdefault("gate", {}).setdefault("policies", defaults)
            self.toml["gate"]["policies"][name]["max_occlusion"] = limit
