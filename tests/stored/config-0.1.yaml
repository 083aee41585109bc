# Every key that the first release took.
run: every-key
seed: 7
n: [1e2, 1e4, 1e6]
slope_from: 100
replicates: 3
verdict:
  tolerance: 0.2
  relative_tolerance: 0.05
  max_se_fraction: 0.4
  standard_errors: 2
  share: 0.8
  exact_tolerance: 1e-9
equivalence: {chains: 4}
sampler: {particles: 16, runs: 2}
truths:
  onward: {topology: left-to-right, transition: [[0.6, 0.4], [0, 1]], emission: [[0.9, 0.1], [0.2, 0.8]]}
experiments:
  sweep:
    title: A sweep
    truth: [onward, two-3]
    T: 4
    K: [2, 3]
    phi0: [0.1, 1]
    xi0: 0.5
    counts_kind: [sampled, expected]
    n: [1e3, 1e4, 1e5]
    slope_from: 1e3
    replicates: 2
    exact_bayes: true
    figures: [slope_by_phi0, slope_by_K, growth_by_K, active_states, free_energy, selection]
  inherited: {truth: one-2, T: 3, K: 2, phi0: 1}
prior_study:
  {truth: one-2, T: 3, spare_states: 1, phi0: [0.5, 8], n: [30, 300], replicates: 2, exact_phi0: 0.5, exact_up_to: 30}
datasets:
  table:
    path: fitted-0.1/paths.csv
    format: long
    id: sequence
    time: position
    symbol: symbol
    header: true
    missing: "-"
    fold_case: true
    encoding: utf-8
    states: 2
    transition_prior: 0.5
    emission_prior: 2
    start_prior: 1
    start: first
    topology: left-to-right
    seed: 3
  wide: {path: fitted-0.1/segments.csv, format: wide, columns: [start, state], weight: length}
  text: {path: fitted-0.1/paths.csv, format: text, tokens: characters, max_states: 3}
