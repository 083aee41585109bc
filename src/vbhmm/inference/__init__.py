"""Inference as pure functions of unnormalised log-weights. `passes.py` defines the algorithm.

The kernel knows no emission family. A step of the data is the code of one of U outcomes, or the
code U of a blank, and a model gives a log-weight to each code in each state.

Shapes use B for models in a batch, K for states, W for a state's emission statistics, D for all
the statistics of a model, and S for sequences or nodes.
"""
