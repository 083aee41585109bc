"""What a state emits: the interface in `family.py`, and one file for each family."""
