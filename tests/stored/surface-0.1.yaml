# The public surface of the first release.
calls:
  vbhmm:HMM: start, transition, emission, alphabet=None
  vbhmm:HMM.decode: self, data, end_state=None
  vbhmm:HMM.expected_counts: self, n, length
  vbhmm:HMM.forecast: self, data, horizon=1
  vbhmm:HMM.log_prob: self, data, end_state=None
  vbhmm:HMM.marginals: self, data, end_state=None
  vbhmm:HMM.sample: self, n_sequences, length, random_state=None, end_state=None
  vbhmm:HMM.sample_counts: self, n, length, random_state=None
  vbhmm:HMM.sample_paths: self, n_sequences, length, random_state=None, end_state=None
  vbhmm:VBHMM: n_states=None, *, max_states=12, transition_prior=1.0, emission_prior=1.0, start_prior=1.0,
    start='learn', topology='full', max_iter=500, tol=0.001, random_state=0, n_jobs=None
  vbhmm:VBHMM.credible_intervals: self, level=0.95
  vbhmm:VBHMM.decode: self, data, lengths=None
  vbhmm:VBHMM.emission_table: self
  vbhmm:VBHMM.fit: self, data, lengths=None, *, progress=None
  vbhmm:VBHMM.forecast: self, prefix, horizon=1
  vbhmm:VBHMM.get_params: self, deep=True
  vbhmm:VBHMM.log_prob: self, data, lengths=None
  vbhmm:VBHMM.sample: self, n_sequences, length, random_state=None
  vbhmm:VBHMM.save: self, path
  vbhmm:VBHMM.score: self, data, lengths=None
  vbhmm:VBHMM.set_params: self, **params
  vbhmm:VBHMM.state_probabilities: self, data, lengths=None
  vbhmm:VBHMM.transition_table: self
  vbhmm:BoltzmannChain: start_energy, transition_energy, emission_energy, alphabet=None
  vbhmm:BoltzmannChain.decode: self, data, end_state=None
  vbhmm:BoltzmannChain.from_hmm: hmm
  vbhmm:BoltzmannChain.log_end_factor: self
  vbhmm:BoltzmannChain.log_partition: self, length, end_state=None
  vbhmm:BoltzmannChain.log_prob: self, data, end_state=None
  vbhmm:BoltzmannChain.marginals: self, data, end_state=None
  vbhmm:BoltzmannChain.sample: self, n_sequences, length, random_state=None, end_state=None
  vbhmm:BoltzmannChain.sample_paths: self, n_sequences, length, random_state=None, end_state=None
  vbhmm:BoltzmannChain.to_hmm: self, end_state=None
  vbhmm:Sequences: data, counts=None, alphabet=None, *, lengths=None, names=None
  vbhmm:load: path
  vbhmm:log_evidence: data, n_states, *, transition_prior=1.0, emission_prior=1.0, start_prior=1.0, start='learn',
    topology='full', n_particles=128, n_runs=8, random_state=0
  vbhmm:read: path, **options
  vbhmm.plots:transition_graph: model
  vbhmm.plots:emission_heatmap: model
  vbhmm.plots:decoded_paths: model, data
  vbhmm.plots:free_energy_by_size: model
  vbhmm.theory:bic: K, M, topology='full'
  vbhmm.theory:corrected_left_to_right: K0, K, M, phi0, T
  vbhmm.theory:equation_2: K0, K, M
  vbhmm.theory:equation_3: K0, M
  vbhmm.theory:equation_8: K0, K, M, phi0
  vbhmm.theory:equation_14: K0, K, M
  vbhmm.theory:threshold: K0, K, M
flags:
  vbhmm: [--help, --version]
  vbhmm fit: [--columns, --emission-prior, --encoding, --fold-case, --format, --help, --id, --jobs, --max-states,
    --missing, --no-header, --out, --quiet, --seed, --start, --start-prior, --states, --symbol, --time,
    --tokens, --topology, --transition-prior, --weight]
  vbhmm decode: [--columns, --encoding, --fold-case, --format, --help, --id, --missing, --no-header, --out,
    --symbol, --time, --tokens, --weight]
  vbhmm score: [--columns, --encoding, --fold-case, --format, --help, --id, --missing, --no-header, --out,
    --symbol, --time, --tokens, --weight]
  vbhmm forecast: [--columns, --encoding, --fold-case, --format, --help, --horizon, --id, --missing, --no-header,
    --out, --symbol, --time, --tokens, --weight]
  vbhmm sample: [--help, --length, --out, --seed, --sequences]
  vbhmm replicate: [--config, --help, --out]
  vbhmm verify: [--any-code, --help]
tables:
  claims: [id, claim, source, expected, measured, tolerance, verdict, evidence]
  crossing: [b1, b2, a12, on_unreached, on_twins, kl, fisher_rank]
  descent: [n, phi0, start, step, excess, rounding]
  equivalence: [check, case, family, K, M, length, error]
  evidence: [truth, topology, K0, K, M, T, phi0, xi0, counts_kind, n, replicate, log_evidence, evidence_se,
    reliable, doubts, free_energy, true_log_prob]
  exact_slopes: [truth, topology, K0, K, M, T, phi0, xi0, counts_kind, n_min, n_max, slope, slope_se,
    reliable, vb_slope, vb_slope_se, derived, tight_bound, printed_bound, bic]
  fits: [truth, topology, K0, K, M, T, phi0, xi0, counts_kind, n, replicate, free_energy, true_log_prob,
    active_states, converged]
  posterior: [a12, b2, exact, vb]
  priors: [truth, K0, K, T, n, replicate, method, phi0, size, error, reliable]
  singular: [n, exact, vb]
  slopes: [truth, topology, K0, K, M, T, phi0, xi0, counts_kind, in_scope, n_min, n_max, replicates, slope,
    slope_se, printed, predicted, active_states, verdict_printed, verdict_predicted, cause]
  terms: [truth, topology, K0, K, M, T, phi0, xi0, counts_kind, n, replicate, kl, kl_equation_11, fewest_visits,
    unused_symbols]
claims: [theorem1.pruned, theorem1.active, theorem1.noiseless, theorem1.threshold, theorem1.figure2, theorem2.true_size,
  theorem2.printed, theorem2.printed_at_half, theorem2.corrected, control.bic, proof.crossing_sets, proof.rank_on_sets,
  proof.rank_at_crossing, proof.descent, proof.equation11, proof.first_term, proof.too_few_states, discussion.emptied,
  discussion.flat, discussion.bic, discussion.minimum, discussion.alphabet, discussion.formulas, discussion.equation2,
  discussion.equation3, limits.shared_symbols.printed, limits.shared_symbols.attained, limits.faint_state.printed,
  limits.faint_state.attained, limits.two_steps.printed, limits.two_steps.attained, limits.three_steps.printed,
  limits.three_steps.attained, limits.equal_rows.printed, limits.equal_rows.attained, limits.shared_symbols.found,
  limits.faint_state.found, limits.beyond_reach, mackay.equivalence, mackay.infinite_energies, mackay.long_sequence,
  mackay.hmm_is_chain, mackay.round_trip, mackay.gauge, mackay.end_factor, control.no_end_state, control.wrong_eigenvector,
  mackay.not_every_chain, bayes.derived, bayes.printed_bounds, bayes.tight_bound, bayes.equation2_attained,
  bayes.conjecture, bayes.log_log, bayes.equation4, bayes.gap_grows, priors.pruning_is_free, priors.pruning_is_free_early,
  priors.small_predicts, priors.large_selects, priors.default_selects]
files: [config/default.yaml, config/full.yaml, config/open-questions.yaml, config/smoke.yaml, environment.yml,
  notebooks/1-tour.ipynb, notebooks/2-theorem-1.ipynb, notebooks/3-theorem-2.ipynb, notebooks/4-boltzmann-chains.ipynb,
  notebooks/5-your-own-sequences.ipynb, notebooks/6-open-questions.ipynb, profiles/default/config.yaml,
  profiles/local-cluster/config.yaml, profiles/slurm/config.yaml, workflow/schemas/config.schema.yaml,
  workflow/schemas/tables.yaml, workflow/update_reference.py]
