"""Records unfinished reverts, the batches of one import, and the inputs that a run left out."""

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
