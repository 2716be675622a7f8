"""Alembic migrations. `schema.upgrade` runs them, and `schema.REVISION` names the last."""
