"""How the hidden states follow each other: one file for each kind of chain."""
