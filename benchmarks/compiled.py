"""An iteration on one short sequence, beside the compiled E-step of dynamax.

uv run --with dynamax python benchmarks/compiled.py
"""

import time
from functools import partial

import jax
import numpy as np
from common import print_setup, table, timed
from dynamax.hidden_markov_model import hmm_smoother, hmm_two_filter_smoother
from numpy.testing import assert_allclose
from scipy.special import digamma
from speed import workload

from vbhmm.emissions.emissions import Emissions
from vbhmm.inference.trellis import Trellis
from vbhmm.optimize.objective import Objective

jax.config.update("jax_enable_x64", True)


@partial(jax.jit, static_argnums=0)
def e_step(smoother, start, transition, log_emission, codes):
    found = smoother(start, transition, log_emission.T[codes])
    emitted = jax.numpy.zeros_like(log_emission.T).at[codes].add(found.smoothed_probs)
    return found.marginal_loglik, found.trans_probs, emitted.T


def row(n_symbols, smoother):
    data, prior, counts = workload(1, 1300, 1300, n_symbols, 6)
    objective = Objective.plain(Trellis(data), Emissions.of_symbols(data.alphabet), prior)
    packed = objective.pack(counts)[None]
    start, transition, emission = (
        digamma(u) - digamma(u.sum(axis=-1, keepdims=True)) for u in map(np.add, prior, counts)
    )
    given = jax.device_put((np.exp(start), np.exp(transition), emission, data.codes.astype(int)))
    calls = (
        lambda: objective.evaluate(packed),
        lambda: jax.block_until_ready(e_step(smoother, *given)),
    )
    (ours, theirs) = (call() for call in calls)
    assert_allclose(objective.kl(packed[0]) - ours.free_energy, theirs[0], rtol=1e-9)
    assert_allclose(objective.unpack(ours.expected[0]).transition, theirs[1], rtol=1e-9)
    assert_allclose(objective.unpack(ours.expected[0]).emission, theirs[2], rtol=1e-9)
    # By the wall clock, as jax works in threads of its own.
    seconds = np.array(
        [[timed(each, 50, time.perf_counter)[0] for each in calls] for _ in range(9)]
    )
    ratios = seconds[:, 1] / seconds[:, 0]
    micro = (f"{each * 1e6:.0f}" for each in seconds.mean(axis=0))
    ratio = f"{ratios.mean():.1f} ± {ratios.std(ddof=1) / 3:.1f}"
    return n_symbols, smoother.__name__, *micro, ratio


if __name__ == "__main__":
    print_setup()
    header = ["M", "dynamax's function", "vbhmm, µs", "dynamax, µs", "ratio"]
    rows = (row(m, each) for m in (3, 20) for each in (hmm_smoother, hmm_two_filter_smoother))
    table("One sequence of 1,300, K=6", header, rows)
