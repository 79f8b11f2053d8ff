"""Records each photo's site, and the photos that were drawn to check a run."""

import sqlalchemy as sa
from alembic import op

revision = "0006"
down_revision = "0005"


def upgrade() -> None:
    _add_sites()
    _count_photos_by_site()
    _add_views()
    _add_trust()
    _add_rows_and_dates()


def _add_sites() -> None:
    op.create_table(
        "sites",
        sa.Column("id", sa.Integer(), primary_key=True),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("handle", sa.Text(), nullable=False, unique=True),
        sa.Column("min_scale", sa.Float()),
    )
    op.execute("INSERT INTO sites (id, name, handle) VALUES (1, 'main', 'main')")
    for table in ("photos", "snapshot_photos"):
        op.add_column(table, sa.Column("site_id", sa.Integer(), nullable=False, server_default="1"))
    op.create_table(
        "check_photos",
        sa.Column("run_id", sa.Integer(), sa.ForeignKey("runs.id"), primary_key=True),
        sa.Column("photo_id", sa.Integer(), sa.ForeignKey("photos.id"), primary_key=True),
    )


def _count_photos_by_site() -> None:
    for trigger in ("after_photo_added", "before_photo_marked", "after_photo_marked"):
        op.execute(f"DROP TRIGGER {trigger}")
    op.execute("DROP VIEW counted_photos")
    op.drop_table("photo_tallies")
    op.create_table(
        "photo_tallies",
        sa.Column("split", sa.Text(), primary_key=True),
        *(sa.Column(one, sa.Boolean(), primary_key=True) for one in ("complete", "leaked", "crop")),
        sa.Column("site_id", sa.Integer(), primary_key=True),
        sa.Column("size", sa.Integer(), nullable=False),
        sqlite_with_rowid=False,
    )
    op.execute(
        "CREATE VIEW counted_photos AS"
        " SELECT id AS photo_id, coalesce(split, 'pool') AS split, complete, leaked, crop, site_id"
        " FROM photos WHERE file IS NOT NULL AND removed = 0"
    )
    op.execute(_count(1, "true"))
    marks = "UPDATE OF file, removed, split, complete, leaked, crop, site_id ON photos"
    for name, event, step in (
        ("after_photo_added", "AFTER INSERT ON photos", 1),
        ("before_photo_marked", f"BEFORE {marks}", -1),
        ("after_photo_marked", f"AFTER {marks}", 1),
    ):
        op.execute(f"CREATE TRIGGER {name} {event} BEGIN {_count(step, 'photo_id = new.id')} END")


def _count(step: int, where: str) -> str:
    key = "split, complete, leaked, crop, site_id"
    return (
        f"INSERT INTO photo_tallies ({key}, size) SELECT {key}, {step} FROM counted_photos"
        f" WHERE {where} ON CONFLICT ({key}) DO UPDATE SET size = size + excluded.size;"
    )


def _add_trust() -> None:
    op.add_column("run_photos", sa.Column("zoom", sa.Float(), nullable=False, server_default="1"))
    op.add_column("run_photos", sa.Column("strangeness", sa.Float()))
    op.add_column("run_photos", sa.Column("unfamiliar", sa.Boolean()))
    op.drop_column("scored_files", "appearance")


def _add_views() -> None:
    op.add_column("run_files", sa.Column("view", sa.JSON(none_as_null=True)))


def _add_rows_and_dates() -> None:
    op.add_column("scorings", sa.Column("name", sa.Text()))
    for name in ("row", "day", "dated_by"):
        op.add_column("run_files", sa.Column(name, sa.Text(), nullable=False, server_default=""))
    op.create_index("ix_run_files_photo_id", "run_files", ["photo_id"])
    # The inner rtrim takes off every character but a slash, which leaves the folder.
    op.execute("UPDATE run_files SET row = rtrim(rtrim(name, replace(name, '/', '')), '/')")
    op.execute(
        "UPDATE run_files SET dated_by = 'camera',"
        " day = (SELECT substr(captured, 1, 10) FROM photos WHERE id = photo_id)"
        " WHERE photo_id IN (SELECT id FROM photos WHERE captured IS NOT NULL)"
    )
