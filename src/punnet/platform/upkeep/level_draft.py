"""An edit to one attribute's levels in `punnet.toml`, with all else there that depends on them."""

from punnet.core.errors import PunnetError
from punnet.core.schema import OCCLUSION, RIPENESS, Level, spelling
from punnet.core.settings import Settings
from punnet.platform.workspace import Workspace

_PROXY = "The labels' rule"
_RIPE = "'Ripe enough to pick'"


def accepted_levels(settings: Settings) -> dict[str, tuple[str, ...]]:
    """The ids of the occlusion levels that each built-in policy and the proxy accept."""
    gate, occlusion = settings.gate, settings.attributes[OCCLUSION]
    policies = gate.policies | {_PROXY: gate.proxy(occlusion)}
    return {name: policy.accepted(occlusion) for name, policy in policies.items()}


class LevelDraft:
    """Keeps the file's comments and layout. `effects` tell what the edit means, in sentences."""

    def __init__(self, space: Workspace, attribute: str) -> None:
        self.source, self.toml = space.settings_file.editable()
        self._settings = space.settings
        if attribute not in self._settings.attributes:
            known = ", ".join(self._settings.attributes)
            raise PunnetError(f"There is no attribute '{attribute}'. Use {known}.")
        self.attribute, self.before = attribute, self._settings.attributes[attribute]
        self.ids = self.before.ids
        self.tables = self.toml["attributes"][attribute]["levels"]
        self.effects: list[str] = []
        self.retiring: tuple[str, str | None] | None = None
        if attribute == OCCLUSION:
            # Written as ids, so that the change can't move a limit to another level.
            for name, accepted in self._accepted().items():
                self.set_limit(name, accepted[-1])

    def insert(self, place: int, values: dict[str, str]) -> None:
        import tomlkit

        inline = not isinstance(self.tables, tomlkit.items.AoT)
        entry = tomlkit.inline_table() if inline else tomlkit.table()
        entry.update({key: value for key, value in values.items() if value})
        if not inline:
            entry.add(tomlkit.nl())
        self.tables.insert(place, entry)
        if self.attribute == RIPENESS and values["id"] not in self._settings.gate.ripe:
            self.effects.append(f"Its fruit are not picked until it is ticked under {_RIPE}.")
        for name, accepted in self._accepted().items():
            verdict = "accepts" if place < len(accepted) else "skips"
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
                    f"'{level.name}' is the only level that may be picked. First tick another"
                    f" under {_RIPE} in Settings."
                )
            self.toml["gate"]["ripe"] = [one for one in ripe if one != level.id]
        for name, accepted in self._accepted().items():
            if accepted == (level.id,):
                raise PunnetError(
                    f"'{level.name}' is the only level that {name} accepts. First raise that"
                    " limit in Settings."
                )
            if accepted[-1] == level.id:
                highest = self.before.levels[place - 1]
                self.set_limit(name, highest.id)
                self.effects.append(f"{name} now accepts no level above '{highest.name}'.")

    def stop_pasting(self) -> None:
        """`hidden_shares` bound the old levels, so they would grade pasted examples wrongly."""
        if self._settings.training.hidden_shares:
            self.toml.setdefault("training", {})["hidden_shares"] = []
            self.effects.append(
                "Training stops pasting leaves and fruit over examples, since it doesn't know how"
                " much the new levels hide."
            )

    def drop_aliases(self, *spellings: str) -> None:
        for table, level in zip(self.tables, self.before.levels, strict=True):
            if any(spelling(alias) in spellings for alias in level.aliases):
                table["aliases"] = [one for one in level.aliases if spelling(one) not in spellings]

    def refuse_looser_gate(self, old: Level, heir: Level) -> None:
        """A merge must not, in passing, have fruit harvested that were skipped."""
        ripe = self._settings.gate.ripe
        accepting = {_RIPE: ripe} if self.attribute == RIPENESS else self._accepted()
        for name, accepted in accepting.items():
            if heir.id in accepted and old.id not in accepted:
                raise PunnetError(
                    f"{name} accepts '{heir.name}' but not '{old.name}', so the merge would have"
                    " skipped fruit harvested. First make it treat both alike, in Settings."
                )
            if old.id in accepted and heir.id not in accepted:
                self.effects.append(f"{name} accepted '{old.name}', and now skips those fruit.")

    def _accepted(self) -> dict[str, tuple[str, ...]]:
        return accepted_levels(self._settings) if self.attribute == OCCLUSION else {}

    def set_limit(self, name: str, level: str) -> None:
        gate = self.toml.setdefault("gate", {})
        if name == _PROXY:
            gate["proxy_occlusion"] = level
            return
        policies = self._settings.gate.policies
        defaults = {key: one.model_dump(exclude_unset=True) for key, one in policies.items()}
        gate.setdefault("policies", defaults)
        gate["policies"][name]["max_occlusion"] = level
