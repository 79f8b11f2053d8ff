"""A project's folder, opened: what every workflow works on."""

from pathlib import Path

from sqlalchemy import Connection, select

from punnet.core.errors import PunnetError
from punnet.core.files import staged_file
from punnet.core.settings import Settings
from punnet.core.settings.gate import EFFICIENCY_FIRST
from punnet.db.database import Database
from punnet.db.photo_store import PhotoStore
from punnet.db.policies import named_policy
from punnet.db.sites import at_sites, site_id
from punnet.db.tables import identity
from punnet.decision.harvest.gate import HarvestGate
from punnet.platform.workspace.presets import preset_text
from punnet.platform.workspace.settings_file import SettingsFile

SETTINGS_FILE = "punnet.toml"
DATABASE_FILE = "punnet.db"


class Workspace:
    def __init__(self, folder: Path) -> None:
        self.folder = folder.expanduser().resolve()
        if not (self.folder / SETTINGS_FILE).is_file():
            raise PunnetError(
                f"{folder} is not a Punnet project. Make one with `punnet init {folder} --crop …`."
            )
        if not (self.folder / DATABASE_FILE).exists():
            raise PunnetError(f"{folder} has lost its {DATABASE_FILE}. Put it back from a copy.")
        # The database first, so that a newer project is refused as such, not for an unknown key.
        self.db = Database(self.folder / DATABASE_FILE, create=False)
        self.settings_file = SettingsFile(self.folder / SETTINGS_FILE, self.db)
        with self.db.read() as db:
            # Tells this project from another that is later served at the same address.
            self.id: str = db.execute(select(identity)).scalar_one()
        self.store = PhotoStore(self.folder / "photos")
        self.cache = self.folder / "cache"

    @property
    def settings(self) -> Settings:
        return self.settings_file.current()

    def gate(self, db: Connection, policy: str | None = None, *sites: int) -> HarvestGate:
        """The gate under a policy of `punnet.toml`, a saved one or a certified one that stands.

        Given the ids of the photos' `sites`, it has their smallest fruit and their certificate.
        """
        settings = self.settings
        named = named_policy(db, settings, policy, sites)
        wary = (policy or settings.gate.policy) != EFFICIENCY_FIRST
        return HarvestGate(at_sites(db, settings, sites), named, wary=wary)

    def current_gate(self, policy: str | None = None, *sites: int) -> HarvestGate:
        """The gate for new decisions. It refuses a `punnet.toml` that has a mistake in it."""
        self.settings_file.reload()
        with self.db.read() as db:
            return self.gate(db, policy, *sites)

    def gate_at(self, site: str | None, policy: str | None) -> HarvestGate:
        """The same for new photos of the site of that name, or of the default site."""
        with self.db.read() as db:
            own = site_id(db, site)
        return self.current_gate(policy, own)


def create_workspace(folder: Path, crop: str, reach_only: bool = False) -> None:
    text, folder = preset_text(crop, reach_only), folder.expanduser()
    if (folder / SETTINGS_FILE).exists():
        raise PunnetError(f"{folder} is already a project. Use it, or choose another folder.")
    # Punnet owns these folders and deletes from them, so they must not be somebody's own.
    for name in ("photos", "models", "cache", "jobs"):
        if (folder / name).exists():
            raise PunnetError(f"{folder} already holds '{name}'. Choose a new folder.")
    folder.mkdir(parents=True, exist_ok=True)
    Database(folder / DATABASE_FILE).close()
    with staged_file(folder / SETTINGS_FILE) as draft:
        draft.write_bytes(text.encode())
