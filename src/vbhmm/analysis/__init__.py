"""A user's own fit: from a file to tables and a summary page."""

FIT_OUTPUTS = ("model.json", "paths.csv", "segments.csv", "summary.html")
