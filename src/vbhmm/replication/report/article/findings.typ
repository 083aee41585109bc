#import "parts.typ": *

= Terms and method

A true HMM with K₀ states and M symbols gives n sequences of length T, each from its first
state. A learner with K states, a Dirichlet(φ₀) prior on transitions and a Dirichlet(ξ₀) prior
on emissions minimises the free energy F̄, which is the negative of the evidence lower bound. It
sees only the data and its priors. The truth has d₀ free parameters and the learner d, for which
BIC charges (d/2) log n.

A _cell_ is one truth and one learner over a ladder of n. Its _slope_ is the coefficient of log
n in F̄ + log p₀, where p₀ is the data's true probability. The data are either _sampled_, or are
the _expected counts_ n·p₀ of every pattern, which have no noise. We call a state _active_ if it
holds more than N#super[¼] of all N visits, and otherwise _empty_. That rule is ours, and no
slope depends on it. Errors are standard errors. The cells of one truth are not independent, so
we count both.

A cell is _in scope_ if the theorems should apply to it: K ≥ K₀, ξ₀ ≥ ½, the sequences are long
enough to use every transition, no true probability is zero, and the truth is _separated_. That
is, n times the least eigenvalue of its Fisher information is at least 100, so the data fix each
parameter to about ±0.1. We chose these conditions after early trials. The config alone decides
whether a cell meets them. A slope _agrees_ only if it is within #facts.allowance of its
prediction, and precise enough to tell that from one parameter more or less, which is ½.
#link(<claims>)[Appendix A] has the rule, and the cases that do not agree.

#if facts.large_runs != () [
  Each claim has one verdict, from one run. The run #raw(facts.name) decides the claims of the two
  papers. The extensions come from the committed tables of larger runs, whose seed we had not used
  before we fixed their predictions. This run fitted a seeded sample of their cells again, and
  would have failed if those had not reproduced.

  #numbers(
    ("run", "command", "seed", "fits", "values made again", "that reproduce"),
    facts.large_runs.map(run => (run.name, command(run.name), ..run.numbers)),
  )
]

#first-figure("main")

#if facts.tests_papers [= The two papers]

#finding(
  [Theorem 1: a spare state is emptied or used, whichever costs less],
  claims: (
    "theorem1.pruned", "theorem1.active", "theorem1.noiseless", "theorem1.threshold",
    "theorem1.at_threshold", "control.bic",
  ),
  figures: ("full", "drift"),
  derived: ("row",),
)[
  A parameter that the data pin down adds ½ to the slope. A transition into an empty state has to
  be learned to be zero, and adds φ₀. So the learner either closes the K₀(K − K₀) ways into its
  spare states, for a slope of d₀/2 + K₀(K − K₀)φ₀, or uses them all and pays d/2, as BIC does.
  The two are equal at a threshold of φ₀.
  #if facts.true_size > 0 [
    Of the sampled cells, #facts.true_size #if facts.true_size == 1 [has] else [have] K = K₀,
    where only the regular slope is tested.
  ]

  Active spare states also fit sampling noise, and more of it as n grows. That gain is bounded,
  but it is still growing at n = 10¹⁰, so it lowers the measured slope. We predict this _drift_
  from the truth and the priors, by simulations that see none of the run's data, and take it out
  before we judge a slope.
]

#finding(
  [Theorem 1 needs more than it assumes],
  claims: facts.limits,
  figures: ("limits",),
  derived: ("row", "limits"),
)[
  The proof supposes that a state in use emits every symbol and moves to every other such state.
  The paper's assumptions do not force this. With a small emission prior, very short sequences or
  a special truth, the learner can leave some of those entries unused and pay less than the
  theorem says. For each case we construct the cheaper fit, and compare blind fits with both
  values.
]

#finding(
  [Theorem 2, for left-to-right models, and its correction],
  claims: (
    "theorem2.printed", "theorem2.printed_at_half", "theorem2.corrected", "theorem2.true_size",
  ),
  figures: ("left-to-right",),
  derived: ("row", "theorem2"),
)[
  Here a state can only stay or move to the next. The paper says that spare states add ½ to the
  slope, whatever the prior. But to leave them empty, the last true state must learn that its exit
  is never taken, and that costs φ₀, not ½. The learner can also walk through the exit into copies
  of that state, at M/2 each. The corrected slope takes the cheaper of the two.
]

#finding(
  [The figures and the steps of the proof],
  claims: (
    "theorem1.figure2", "proof.crossing_sets", "proof.rank_at_crossing", "bayes.log_log",
    "proof.descent", "proof.first_term", "proof.too_few_states",
  ),
  figures: ("slope_by_K", "crossing"),
)[
  The paper's Fig. 2 sketches the slope against K for a small prior, and we measure it. Its Fig. 1
  shows why such a model is singular: the parameters that give the truth form two crossing sets.
  We compute that model exactly. The proof splits F̄ into a term for the data, which should stay
  bounded, and the price of the parameters.
]

#finding(
  [The Discussion],
  claims: (
    "discussion.emptied", "discussion.flat", "discussion.bic", "discussion.minimum",
    "discussion.alphabet", "discussion.equation2", "discussion.equation3",
  ),
  figures: ("selection",),
)[
  The paper draws three lessons. With a small φ₀ the free energy grows slowly with K, whatever the
  number of symbols. With a large φ₀ it has a clear minimum at the true size. And at φ₀ = 1 its
  two formulas equal the known upper bounds for exact Bayes, which are its eqs. 2 and 3.
]

#finding(
  [A Boltzmann chain is an HMM],
  claims: (
    "mackay.equivalence", "mackay.infinite_energies", "mackay.not_every_chain",
    "control.no_end_state",
  ),
  figures: ("equivalence",),
  derived: ("mackay",),
)[
  A Boltzmann chain gives a path an energy, with no need for rows that sum to one. MacKay [2]
  shows that once the length and the end state are fixed, an HMM gives the same distribution. We
  convert random chains and compare the two by listing every path. His proof needs finite
  energies, so we extend it to chains with forbidden moves. Chains with loops, which he mentions,
  are out of scope.
]

#finding(
  [Does the equivalence give a better way to fit?],
  claims: (
    "mackay.same_optimum", "mackay.fewer_passes", "mackay.energies_help",
    "control.free_end_optimum",
  ),
  figures: ("chain_fits",),
  derived: ("chain_fit",),
)[
  MacKay closes with the hope that the equivalence will bring new methods of optimisation.
  Energies need no constraint, so we maximise the likelihood in them by L-BFGS. Baum-Welch fits
  the equivalent HMM from the same starts. L-BFGS can also fit that HMM in its log-odds, which
  tells the gain of the optimiser from that of the energies. The data are 1,000 sequences of
  length 4 from small random chains whose states each favour their own symbol. We chose such
  chains after a trial, in which others had many local optima. Baum-Welch gets 2,000 passes. Where
  that is too few, L-BFGS finishes its descent and the 2,000 are counted, so its passes are a
  lower bound.
]
