# The two questions that Hosino et al. leave open. Other keys come from default.yaml.
run: open-questions
n: [1e2, 1e4, 1e6, 1e8]
slope_from: 1e4
sampler: {particles: 256, runs: 6}
equivalence: {chains: 8}

experiments:
  one-state:
    <<: &exact {T: 4, counts_kind: expected, exact_bayes: true, figures: []}
    truth: [one-2, one-3]
    K: [2, 3]
    phi0: [0.5, 1, 2]
  regular: {<<: *exact, truth: [two-2, two-3, ltr-two-3], T: 5, K: 2, phi0: 1}
  one-spare: {<<: *exact, truth: two-3, T: 5, K: 3, phi0: 1}
  one-spare-priors: {<<: *exact, truth: two-3, K: 3, phi0: [0.5, 2]}
  two-symbols: {<<: *exact, truth: two-2, T: 6, K: 3, phi0: 1}
  twins: {<<: *exact, truth: two-2, T: 5, K: 3, phi0: 4}
  two-spare: {<<: *exact, truth: two-2, T: 5, K: 4, phi0: 0.5}
  left-to-right: {<<: *exact, truth: ltr-two-3, T: 5, K: 3, phi0: 1}
  left-to-right-two-symbols: {<<: *exact, truth: ltr-two-2, T: 5, K: [3, 4], phi0: [0.5, 2]}
  left-to-right-one-state: {<<: *exact, truth: ltr-one-3, K: [2, 3], phi0: 1}
  # Eq. 4 needs both free energies on the same sampled data, and an ascent for each data set.
  sampled:
    <<: *exact
    truth: [one-3, two-2]
    K: 2
    phi0: 1
    counts_kind: sampled
    n: [1e2, 1e4, 1e6]
    replicates: 3
  sampled-spare:
    {<<: *exact, truth: two-2, K: 3, phi0: 1, counts_kind: sampled, n: [1e2, 1e4, 1e6], replicates: 3}

# With no phi0, an ensemble only supplies truths.
ensembles:
  dense: &drawn {K0: [1, 2, 3], M: [3, 4], concentration: 1, truths: 6, replicates: 2}
  sparse: {<<: *drawn, concentration: 0.3}

prior_study:
  ensemble: [dense, sparse]
  truth: three-3
  replicates: 24
  T: 4
  spare_states: 2
  phi0: [0.01, 0.1, 0.5, 1, 2, 8]
  n: [30, 100, 200, 400, 700, 1500, 5000, 1e5]
  exact_phi0: 1
  exact_up_to: 100
