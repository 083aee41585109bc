# JSON Schema (2020-12) for a config after the defaults are filled in. See docs/config.md.
type: object
additionalProperties: false
properties:
  run: {$ref: "#/$defs/name"}
  seed: {type: integer, minimum: 0}
  search_seed: {type: integer, minimum: 0}
  n: {$ref: "#/$defs/ladder"}
  slope_from: {$ref: "#/$defs/n"}
  replicates: {$ref: "#/$defs/replicates"}
  verdict:
    type: object
    additionalProperties: false
    properties:
      tolerance: {$ref: "#/$defs/positive"}
      max_se_fraction: {$ref: "#/$defs/positive"}
      standard_errors: {$ref: "#/$defs/positive"}
      share: {type: number, exclusiveMinimum: 0.5, maximum: 1}
      exact_tolerance: {$ref: "#/$defs/positive"}
  equivalence:
    type: object
    additionalProperties: false
    properties:
      chains: {type: integer, minimum: 4, maximum: 100000}
      fitted: {type: integer, minimum: 0, maximum: 1000}
  illustrations: {type: boolean}
  notebooks: {type: boolean}
  large_runs: {type: array, uniqueItems: true, items: {enum: [law, families, sizes, random-truths, open-questions]}}
  refits: {type: integer, minimum: 1, maximum: 1000}
  claims:
    $ref: "#/$defs/list"
    items:
      enum: [theorems, branches, proof, discussion, limits, mackay, law, random, prediction, matrix, settings, channels, bayes, priors, sizes]
  drift_simulations: {type: integer, minimum: 0, maximum: 20}
  transition_priors:
    type: object
    propertyNames: {$ref: "#/$defs/name"}
    additionalProperties:
      type: array
      minItems: 1
      maxItems: 6
      items: {type: array, minItems: 1, maxItems: 6, items: {$ref: "#/$defs/prior"}}
  truths:
    type: object
    propertyNames: {$ref: "#/$defs/name"}
    additionalProperties:
      type: object
      additionalProperties: false
      required: [transition, emission]
      properties:
        topology: {enum: [full, left-to-right]}
        start: {type: array, minItems: 1, maxItems: 12, items: {type: number, minimum: 0, maximum: 1}}
        transition: {$ref: "#/$defs/matrix"}
        emission: {$ref: "#/$defs/matrix", items: {minItems: 2}}
  experiments:
    type: object
    propertyNames: {$ref: "#/$defs/name"}
    additionalProperties:
      type: object
      additionalProperties: false
      required: [truth, T, K, phi0]
      properties:
        title: {type: string, maxLength: 200}
        truth: {$ref: "#/$defs/list", items: {type: string}}
        T: {$ref: "#/$defs/list", items: {type: integer, minimum: 1, maximum: 20}}
        K: {$ref: "#/$defs/list", items: {type: integer, minimum: 1, maximum: 12}}
        phi0: {$ref: "#/$defs/priors"}
        xi0: {$ref: "#/$defs/priors"}
        counts_kind: {$ref: "#/$defs/list", items: {enum: [sampled, expected]}}
        n: {$ref: "#/$defs/ladder"}
        slope_from: {$ref: "#/$defs/n"}
        replicates: {$ref: "#/$defs/replicates"}
        prior: {$ref: "#/$defs/list", items: {type: string}}
        exact_bayes: {type: boolean}
        figures:
          type: array
          uniqueItems: true
          items:
            enum: [slope_by_phi0, slope_by_K, growth_by_K, active_states, free_energy, selection]
  ensembles:
    type: object
    propertyNames: {$ref: "#/$defs/name"}
    additionalProperties:
      type: object
      additionalProperties: false
      required: [K0, M, truths]
      properties:
        K0: {$ref: "#/$defs/list", items: {type: integer, minimum: 1, maximum: 6}}
        M: {$ref: "#/$defs/list", items: {type: integer, minimum: 2, maximum: 20}}
        truths: {type: integer, minimum: 1}
        concentration: {$ref: "#/$defs/list", items: {type: number, minimum: 0.1, maximum: 100}}
        topology: {enum: [full, left-to-right]}
        T: {$ref: "#/$defs/list", maxItems: 1, items: {type: integer, minimum: 1, maximum: 20}}
        spare_states: {$ref: "#/$defs/spare"}
        phi0: {$ref: "#/$defs/priors", maxItems: 40}
        xi0: {$ref: "#/$defs/priors", maxItems: 40}
        prior: {$ref: "#/$defs/list", maxItems: 12, items: {type: string}}
        learners: {type: integer, minimum: 1}
        counts_kind: {$ref: "#/$defs/list", items: {enum: [sampled, expected]}}
        n: {$ref: "#/$defs/ladder"}
        slope_from: {$ref: "#/$defs/n"}
        replicates: {type: integer, minimum: 1, maximum: 100}
  long_sequence:
    type: object
    additionalProperties: false
    if: {minProperties: 1}
    then: {required: [truth, T, spare_states, phi0, replicates]}
    properties:
      truth: {$ref: "#/$defs/list", items: {type: string}}
      T: {$ref: "#/$defs/list", minItems: 2, maxItems: 20, items: {type: integer, minimum: 10, maximum: 1000000}}
      spare_states: {$ref: "#/$defs/spare"}
      phi0: {$ref: "#/$defs/priors"}
      xi0: {$ref: "#/$defs/priors"}
      replicates: {$ref: "#/$defs/replicates"}
  channel_priors: {$ref: "#/$defs/channel_priors"}
  channel_experiments:
    type: object
    maxProperties: 40
    propertyNames: {$ref: "#/$defs/name"}
    additionalProperties:
      type: object
      additionalProperties: false
      required: [transition, T, K, phi0]
      properties:
        title: {type: string, maxLength: 200}
        transition: {$ref: "#/$defs/matrix"}
        categorical: {type: array, minItems: 1, maxItems: 8, items: {$ref: "#/$defs/matrix", items: {minItems: 2}}}
        poisson:
          type: array
          minItems: 1
          maxItems: 8
          items: {type: array, minItems: 1, maxItems: 12, items: {type: number, minimum: 0.001, maximum: 1000}}
        gaussian:
          type: array
          minItems: 1
          maxItems: 8
          items:
            type: object
            additionalProperties: false
            required: [mean, sd]
            properties:
              mean: {type: array, minItems: 1, maxItems: 12, items: {$ref: "#/$defs/mean"}}
              sd: {type: array, minItems: 1, maxItems: 12, items: {$ref: "#/$defs/sd"}}
        channel_priors: {$ref: "#/$defs/channel_priors"}
        active_replicates: {$ref: "#/$defs/replicates"}
        T: {$ref: "#/$defs/list", items: {type: integer, minimum: 1, maximum: 20}}
        K: {$ref: "#/$defs/list", items: {type: integer, minimum: 1, maximum: 12}}
        phi0: {$ref: "#/$defs/priors", maxItems: 40}
        n: {$ref: "#/$defs/ladder"}
        slope_from: {$ref: "#/$defs/n"}
        replicates: {$ref: "#/$defs/replicates"}
  sampler:
    type: object
    additionalProperties: false
    properties:
      particles: {type: integer, minimum: 8, maximum: 2000}
      runs: {type: integer, minimum: 2, maximum: 32}
  prior_study:
    type: object
    additionalProperties: false
    if: {minProperties: 1}
    then:
      required: [T, spare_states, phi0, n]
      if: {not: {required: [ensemble]}}
      then: {required: [truth]}
    dependentRequired: {truth: [replicates]}
    properties:
      ensemble: {$ref: "#/$defs/list", maxItems: 6, items: {type: string}}
      truth: {$ref: "#/$defs/list", maxItems: 6, items: {type: string}}
      T: {$ref: "#/$defs/list", maxItems: 1, items: {type: integer, minimum: 2, maximum: 20}}
      spare_states: {type: integer, minimum: 1, maximum: 4}
      phi0: {$ref: "#/$defs/priors", maxItems: 20}
      n: {$ref: "#/$defs/ladder", items: {maximum: 100000000}}
      replicates: {type: integer, minimum: 2, maximum: 1000}
      exact_phi0: {type: array, uniqueItems: true, items: {$ref: "#/$defs/prior"}}
      exact_from: {$ref: "#/$defs/n"}
      exact_up_to: {$ref: "#/$defs/n"}
      exact_states: {type: integer, minimum: 1}
  size_study:
    type: object
    additionalProperties: false
    if: {minProperties: 1}
    then:
      required: [T, n, max_states]
      if: {not: {required: [ensemble]}}
      then: {required: [truth]}
    dependentRequired: {truth: [replicates]}
    properties:
      ensemble: {$ref: "#/$defs/list", maxItems: 6, items: {type: string}}
      truth: {$ref: "#/$defs/list", maxItems: 6, items: {type: string}}
      replicates: {type: integer, minimum: 2, maximum: 1000}
      T: {$ref: "#/$defs/list", maxItems: 1, items: {type: integer, minimum: 2, maximum: 1000}}
      n: {$ref: "#/$defs/list", maxItems: 6, items: {type: integer, minimum: 2, maximum: 10000}}
      max_states: {type: integer, minimum: 2, maximum: 9}
  datasets:
    type: object
    propertyNames: {$ref: "#/$defs/name"}
    additionalProperties:
      type: object
      additionalProperties: false
      required: [path]
      properties:
        path: {type: [string, array], minItems: 1, items: {type: string}}
        format: {enum: [fasta, text, wide, long, chromhmm]}
        tokens: {enum: [words, characters, letters]}
        columns: {type: [string, array], items: {type: string}}
        missing: {type: [string, array], items: {type: string}}
        alphabet: {type: [string, array], items: {type: string}}
        separator: {type: string}
        date_order: {enum: [dmy, mdy, ymd]}
        decimal: {enum: [point, comma, ".", ","]}
        sheet: {type: [string, integer]}
        verbatim: {type: boolean}
        id: {type: string}
        time: {type: string}
        symbol: {type: string}
        weight: {type: string}
        encoding: {type: string}
        header: {type: boolean}
        fold_case: {type: boolean}
        states: {type: integer, minimum: 1, maximum: 256}
        max_states: {type: integer, minimum: 1, maximum: 256}
        effort: {type: integer, minimum: 0, maximum: 1000}
        transition_prior: {$ref: "#/$defs/prior_or_auto"}
        emission_prior: {$ref: "#/$defs/prior_or_auto"}
        start_prior: {$ref: "#/$defs/prior_or_auto"}
        priors: {$ref: "#/$defs/prior_or_auto"}
        start: {enum: [learn, first]}
        topology: {enum: [full, left-to-right, forward]}
        seed: {type: integer, minimum: 0}
        channels:
          type: [string, array, object]
          items: {type: string}
          additionalProperties: {enum: [categorical, poisson, negative-binomial, gaussian, student, gamma, von-mises, null]}
        emission_covariates: {$ref: "#/$defs/covariates"}
        transition_covariates: {$ref: "#/$defs/covariates"}
        covariance: {enum: [auto, full, low-rank, diagonal, tied]}
        exposure: {type: string}
        structure: {type: [string, array, object]}
        lags: {type: integer, minimum: 0, maximum: 50}
        group: {type: [string, array], items: {type: string}}
        group_file: {type: string}
        known: {type: string}
        known_file: {type: string}
        clusters: {anyOf: [{type: integer, minimum: 1, maximum: 32}, {const: auto}]}
        init: {type: string}
        update: {type: boolean}
        method: {enum: [viterbi, posterior]}
        checks: {type: boolean}
        state_names: {type: [string, array], items: {type: string}}
        symbol_names: {type: [string, object], additionalProperties: {type: string}}
        bin_size: {type: integer, minimum: 1, maximum: 1000000000}
        fixed: {type: [string, array], items: {enum: [start, transition, emission]}}

$defs:
  covariates:
    type: [string, array, object]
    items: {type: string}
    additionalProperties: {enum: [categorical, gaussian, null]}
  name: {type: string, pattern: "^[A-Za-z0-9][A-Za-z0-9_-]{0,59}$"}
  list: {type: array, minItems: 1, uniqueItems: true}
  positive: {type: number, exclusiveMinimum: 0}
  n: {type: integer, minimum: 1, maximum: 1000000000000}
  ladder: {$ref: "#/$defs/list", maxItems: 40, items: {$ref: "#/$defs/n"}}
  replicates: {type: integer, minimum: 2, maximum: 100}
  spare: {$ref: "#/$defs/list", items: {type: integer, minimum: 0, maximum: 4}}
  prior: {type: number, minimum: 0.0001, maximum: 1000}
  prior_or_auto: {if: {type: string}, then: {const: auto}, else: {$ref: "#/$defs/prior"}}
  priors: {$ref: "#/$defs/list", items: {$ref: "#/$defs/prior"}}
  mean: {type: number, minimum: -1000000, maximum: 1000000}
  sd: {type: number, minimum: 0.001, maximum: 1000000}
  channel_priors:
    type: object
    additionalProperties: false
    properties:
      poisson:
        type: object
        additionalProperties: false
        required: [mean]
        properties: {mean: {$ref: "#/$defs/prior"}}
      gaussian:
        type: object
        additionalProperties: false
        required: [mean, sd, weight]
        properties:
          mean: {$ref: "#/$defs/mean"}
          sd: {$ref: "#/$defs/sd"}
          weight: {$ref: "#/$defs/prior"}
  matrix:
    type: array
    minItems: 1
    maxItems: 12
    items: {type: array, minItems: 1, maxItems: 20, items: {type: number, minimum: 0, maximum: 1}}
