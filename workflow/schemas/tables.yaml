# The columns of every table of a run, in order. docs/results.md says what they mean.
cell: &cell
  {truth: str, topology: str, K0: int, K: int, M: int, T: int, phi0: float, xi0: float, counts_kind: str}

tables:
  fits:
    <<: *cell
    n: int
    replicate: int
    free_energy: float
    true_log_prob: float
    active_states: int
    converged: bool
  terms:
    <<: *cell
    n: int
    replicate: int
    kl: float
    kl_equation_11: float
    fewest_visits: float
    unused_symbols: int
  slopes:
    <<: *cell
    in_scope: bool
    n_min: int
    n_max: int
    replicates: int
    slope: float
    slope_se: float
    printed: float
    predicted: float
    active_states: float
    verdict_printed: str
    verdict_predicted: str
    cause: str
  equivalence: {check: str, case: int, family: str, K: int, M: int, length: int, error: float}
  crossing:
    {b1: float, b2: float, a12: float, on_unreached: bool, on_twins: bool, kl: float, fisher_rank: int}
  descent: {n: int, phi0: float, start: int, step: int, excess: float, rounding: float}
  claims:
    {id: str, claim: str, source: str, expected: str, measured: str, tolerance: str, verdict: str, evidence: str}
