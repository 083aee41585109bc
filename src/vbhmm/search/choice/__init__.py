"""The choice of structure, which follows the search for a plain HMM."""
