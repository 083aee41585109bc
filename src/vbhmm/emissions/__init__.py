"""What a state emits: one file for each family, and what joins them."""
