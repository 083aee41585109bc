# The theorems and the predicted free energy on truths that nobody picked, and one long sequence.
# Other keys come from default.yaml.
run: random-truths
n: [1e2, 1e3, 1e4, 1e5, 1e6, 1e8, 1e10]
equivalence: {chains: 8}

ensembles:
  random: &random
    K0: [1, 2, 3]
    M: [2, 3, 4, 5]
    concentration: [1, 0.3] # dense and sparse
    truths: 12 # of each combination
    spare_states: [1, 2]
    phi0: [0.1, 0.5, 1, 4]
    xi0: [0.5, 1, 2]
    learners: 2 # of those 24, drawn for each truth
  # Fewer, as each has up to 15,625 patterns.
  four-states: {<<: *random, K0: 4, truths: 3, spare_states: 1}
  left-to-right: {<<: *random, topology: left-to-right, K0: [2, 3], M: [2, 3, 4], truths: 3}
  sampled:
    <<: *random
    M: [2, 3, 4]
    truths: 4
    spare_states: 1
    phi0: [0.1, 0.5, 1]
    learners: 1
    counts_kind: sampled
    n: [1e6, 1e8, 1e10]
    replicates: 8
  phase:
    K0: [1, 2, 3]
    M: [2, 3, 4]
    truths: 2
    phi0: [0.8, 1, 1.1, 1.2, 1.3, 1.4, 1.6, 1.8, 2.2]
    n: [1e2, 2e2, 5e2, 1e3, 2e3, 5e3, 1e4, 2e4, 5e4, 1e5, 2e5, 5e5, 1e6, 2e6, 5e6, 1e7, 2e7, 5e7, 1e8]

long_sequence:
  {truth: sticky-3, T: [1e3, 1e4, 1e5, 1e6], spare_states: [0, 1], phi0: [0.25, 1], replicates: 4}
