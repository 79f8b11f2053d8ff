"""Keeps the inputs that a run could not use."""

import sqlalchemy as sa
from alembic import op

revision = "0007"
down_revision = "0006"


def upgrade() -> None:
    op.add_column("scorings", sa.Column("problems", sa.JSON(), nullable=False, server_default="[]"))
