"""The user's own Pandera schema, applied to a table that need not fit in memory."""

from cmgate.validation.user_schema.validate import validate_stored

__all__ = ["validate_stored"]
