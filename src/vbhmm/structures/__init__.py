"""Effects that all states share. Durations are in `dynamics`, and shapes in `emissions`."""
