"""Ties an import's batches together, and remembers what it read."""

import sqlalchemy as sa
from alembic import op

revision = "0006"
down_revision = "0005"


def upgrade() -> None:
    op.add_column("batches", sa.Column("part_of", sa.Integer()))
    op.execute("CREATE INDEX ix_batches_part ON batches (part_of) WHERE part_of IS NOT NULL")
