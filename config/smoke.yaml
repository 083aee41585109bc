# A few small cells that pass through every rule. Other keys come from default.yaml.
run: smoke
n: [1e2, 1e6, 1e8]
replicates: 2
equivalence: {chains: 8}
experiments:
  full: {truth: two-3, T: 5, K: 3, phi0: [0.1, 4], figures: [slope_by_phi0, active_states]}
  left-to-right: {truth: ltr-two-3, T: 5, K: 3, phi0: 1}
