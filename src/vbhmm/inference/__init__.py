"""Inference as pure functions of unnormalised log-weights. `passes.py` defines the algorithm.

The kernel knows no emission family. A step of the data is the code of one of U outcomes, or the
code U of a blank, and a model gives a log-weight to each code in each state.

Shapes use B for models in a batch, K for states, W for a state's emission statistics, D for all
the statistics of a model, and S for sequences or nodes.
"""

import hashlib
from pathlib import Path


def source_digest() -> str:
    """Return a hash of this folder's source, as it is on disk now."""
    files = sorted(Path(__file__).parent.glob("[!.]*.py"))
    return hashlib.sha256(b"".join(map(Path.read_bytes, files))).hexdigest()


SOURCE_AT_IMPORT = source_digest()
