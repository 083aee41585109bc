"""The blind search over structures: the edits, and the schedules that propose them."""
