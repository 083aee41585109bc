"""Proposals beyond one plain HMM: clusters, another kind of chain, and rows that groups part in."""
