"""Records unfinished reverts, the batches of one import, the inputs that a run left out, which
photos are crops, what finds overlapping photos, and what an edit's author was told.
"""

import sqlalchemy as sa
from alembic import op

revision = "0005"
down_revision = "0004"

# A revert in force that has left an entry not undone, or an untouched imported photo not removed.
_HALF_DONE_REVERTS = """
SELECT DISTINCT r.revert_id FROM reverted r
WHERE r.revert_id NOT IN (SELECT batch_id FROM reverted) AND (
    EXISTS (
        SELECT 1 FROM labels l WHERE l.batch_id = r.batch_id AND NOT EXISTS (
            SELECT 1 FROM labels u WHERE u.fruit_id = l.fruit_id AND u.attribute = l.attribute
            AND u.undoes = l.id AND +u.batch_id = r.revert_id))
    OR EXISTS (
        SELECT 1 FROM photos p WHERE p.import_batch = r.batch_id AND NOT p.removed
        AND NOT EXISTS (
            SELECT 1 FROM revisions v WHERE v.photo_id = p.id AND v.batch_id != r.batch_id)
        AND NOT EXISTS (
            SELECT 1 FROM fruit f JOIN labels l ON l.fruit_id = f.id
            WHERE f.photo_id = p.id AND +l.batch_id != r.batch_id)
        AND NOT EXISTS (
            SELECT 1 FROM fruit f JOIN thinning_choices c ON c.fruit_id = f.id
            WHERE f.photo_id = p.id)))
"""


def upgrade() -> None:
    op.create_table(
        "unfinished_reverts",
        sa.Column("batch_id", sa.Integer(), sa.ForeignKey("batches.id"), primary_key=True),
    )
    op.execute(f"INSERT INTO unfinished_reverts {_HALF_DONE_REVERTS}")
    op.add_column("batches", sa.Column("part_of", sa.Integer()))
    op.execute("CREATE INDEX ix_batches_part ON batches (part_of) WHERE part_of IS NOT NULL")
    op.add_column("scorings", sa.Column("problems", sa.JSON(), nullable=False, server_default="[]"))
    op.create_table(
        "remarks",
        sa.Column("batch_id", sa.Integer(), sa.ForeignKey("batches.id"), primary_key=True),
        sa.Column("message", sa.Text(), nullable=False),
        sa.Column("overruled", sa.JSON(), nullable=False),
    )
    _add_crops()
    _add_landmarks()


def _add_crops() -> None:
    op.add_column("photos", sa.Column("crop", sa.Boolean(), nullable=False, server_default="0"))
    op.drop_index("ix_photos_begun")
    begun = "complete = 0 AND crop = 0 AND split IS NOT NULL"
    op.execute(f"CREATE INDEX ix_photos_begun ON photos (id) WHERE {begun}")

    for trigger in ("after_photo_added", "before_photo_marked", "after_photo_marked"):
        op.execute(f"DROP TRIGGER {trigger}")
    op.execute("DROP VIEW counted_photos")
    op.drop_table("photo_tallies")
    op.create_table(
        "photo_tallies",
        sa.Column("split", sa.Text(), primary_key=True),
        *(sa.Column(one, sa.Boolean(), primary_key=True) for one in ("complete", "leaked", "crop")),
        sa.Column("size", sa.Integer(), nullable=False),
        sqlite_with_rowid=False,
    )
    op.execute(
        "CREATE VIEW counted_photos AS"
        " SELECT id AS photo_id, coalesce(split, 'pool') AS split, complete, leaked, crop"
        " FROM photos WHERE file IS NOT NULL AND removed = 0"
    )
    op.execute(_count(1, "true"))
    marks = "UPDATE OF file, removed, split, complete, leaked, crop ON photos"
    for name, event, step in (
        ("after_photo_added", "AFTER INSERT ON photos", 1),
        ("before_photo_marked", f"BEFORE {marks}", -1),
        ("after_photo_marked", f"AFTER {marks}", 1),
    ):
        op.execute(f"CREATE TRIGGER {name} {event} BEGIN {_count(step, 'photo_id = new.id')} END")


def _count(step: int, where: str) -> str:
    key = "split, complete, leaked, crop"
    return (
        f"INSERT INTO photo_tallies ({key}, size) SELECT {key}, {step} FROM counted_photos"
        f" WHERE {where} ON CONFLICT ({key}) DO UPDATE SET size = size + excluded.size;"
    )


def _add_landmarks() -> None:
    op.add_column("looks", sa.Column("rules", sa.Integer(), nullable=False, server_default="1"))
    op.create_index("ix_looks_rules", "looks", ["rules"])
    op.add_column("looks", sa.Column("landmarks", sa.LargeBinary()))
    op.execute("DELETE FROM jobs WHERE kind = 'rescan'")  # Projects now regroup by themselves.
