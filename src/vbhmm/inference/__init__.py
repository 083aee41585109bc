"""Inference as pure functions of unnormalised log-weights.

Shapes use B for models in a batch, K for states, M for symbols and S for sequences or nodes.
"""
