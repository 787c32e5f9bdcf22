"""Why a check failed, and the rows behind it."""
