"""Alembic's entry point: migrates inside the transaction that `Database` hands it."""

from alembic import context

from punnet.db.tables import metadata

context.configure(connection=context.config.attributes["connection"], target_metadata=metadata)
context.run_migrations()
