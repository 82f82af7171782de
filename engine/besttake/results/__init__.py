"""The records that a run reports."""
