#import "parts.typ": *

#if facts.tests_extensions [= Beyond the papers]

#finding(
  [Truths that nobody picked],
  claims: (
    "random.slopes", "random.dense", "random.resolved", "random.finite_one", "random.finite_two",
    "random.finite_three", "random.finite_four", "random.finite_active", "random.drift",
  ),
  figures: ("finite_slopes",),
  derived: ("prediction",),
)[
  The theorems speak of every truth, so we draw #facts.drawn at random, each row from a
  Dirichlet, and discard none. A concentration of 1 gives dense truths, and a smaller one sparse
  truths. Some have states so alike that no n here separates them, and are out of scope. Others
  are in scope, yet have a _rare entry_: a probability that is within three standard errors of
  zero at the smallest n in the slope. To the learner it may as well be zero, which the theorems
  exclude.

  The theorems are limits, and such a truth has not reached its limit. So we also predict the free
  energy at each n of a cell's ladder, as the next section describes, and take the slope of that.
  This needs no split by rare entries. Truths with one state agree most easily, so the table gives
  each K₀ apart. Its last two columns count the cells in scope that agree.

  #numbers(
    ("spare states", "K₀", "truths", "cells", "with the limiting slope", "with the slope at their n"),
    facts.shares,
  )
]

#finding(
  [The free energy itself],
  claims: (
    "prediction.pruned", "prediction.resolved", "prediction.active", "prediction.blends",
    "prediction.sampled", "prediction.sampled_resolved",
  ),
  figures: ("decay",),
  derived: ("prediction",),
)[
  A slope says nothing about the constant beside it, which decides matters at any real n. We
  predict F̄ + log p₀ from the truth and the priors alone. Each Dirichlet row has a price at the
  truth's expected counts, as in the Cheeseman-Stutz approximation. Empty states give a little
  back, through the few visits that they keep however large n is.

  Active spare states can be twins of true ones, or blends of them. For these we have no closed
  form: we minimise the price plus n times the divergence from the truth, numerically. That sum is
  the limit of VB's own objective for large n. So agreement here shows that the price is right and
  that the blind search finds the minimum, and is a weaker test than a formula would be.
]

#finding(
  [When pruning sets in],
  claims: ("prediction.n_star", "prediction.visits"),
  figures: ("phases",),
  derived: ("prediction",),
)[
  Below the threshold, Theorem 1 empties the spare states only in the limit. An emptied state
  keeps a number of visits that does not grow with n, but does grow without bound as φ₀ nears the
  threshold. We predict n\*, the number of sequences from which no spare state is active. It is
  nearly always the n at which those visits fall below N#super[¼], so it mostly tests our own rule
  for an active state. The second claim tests the visits themselves, and needs no such rule.
]

#finding(
  [A matrix of priors],
  claims: ("matrix.emptied", "matrix.sticky", "matrix.finite", "control.mean_prior"),
  figures: ("matrix_priors",),
  derived: ("row", "matrix"),
)[
  In practice the prior often differs between transitions, as a sticky prior does, which favours
  staying. Only the transitions from kept states into empty ones cost their prior. The learner can
  choose which states to keep, and so takes the cheapest set. Unlike a single φ₀, a matrix can
  make it empty one spare state and use another.
]

#finding(
  [A learned start],
  claims: ("settings.learned_start",),
  figures: ("learned start",),
  derived: ("row", "settings"),
)[
  The papers start every sequence in the first state, but most users learn where sequences start.
  That is one more Dirichlet row. Under a uniform prior it charges more for an empty state than
  for an active one, which lowers the threshold.
]

#finding(
  [A transition that never happens],
  claims: ("settings.zero_transition", "settings.zero_with_spares", "control.zero_costs_prior"),
  figures: ("zero transition",),
  derived: ("row", "settings"),
)[
  The paper assumes that no true probability is zero. If one is, between two active states, the
  learner need not close it fully: the data cannot tell √n uses of it from none. For φ₀ above ½
  that is the cheaper way. With active spare states our formula is only an upper bound: it takes
  them for twins that repeat the zero, and a larger model may be able to give the truth without
  one.
]

#finding(
  [One long sequence],
  claims: ("settings.long_sequence", "settings.long_active", "settings.long_first_term"),
  figures: ("long_sequence",),
  derived: ("settings",),
)[
  With a single sequence of length T, every row in use gets counts in proportion to T, so the same
  slope should hold in log T. One sequence cannot average its noise away, so we measure F̄ against
  the fitted model's own log-probability, which shares that noise.

  Above the threshold the proof may fail, as it takes the likelihood ratio to be bounded. With too
  many states and one long sequence, the largest such ratio is unbounded [3]. So we measure what
  the spare states gain over a fit of the true size. These lengths can rule out a gain in
  proportion to log T, but not a slower one such as log log T.
]

#finding(
  [Several symbols a step],
  claims: ("channels.categorical", "control.joined_channels"),
  figures: ("channels",),
  derived: ("row", "channels"),
)[
  The proof uses the M symbols only to count a state's emission parameters. With several channels
  that are independent given the state, a state has P of those: one less than the symbols of each
  channel, summed. So Theorem 1 should hold with P in place of M − 1, and not with a symbol for
  each combination of values.
]

#finding(
  [Counts],
  claims: ("channels.poisson",),
  figures: ("counts",),
  derived: ("row", "channels"),
)[
  A state that emits Poisson counts has one parameter, its rate, though it can emit any whole
  number. A rate that the data pin down adds ½ to the slope, and that of an empty state adds
  nothing. So the slope should be that of two symbols.
]

#finding(
  [How far is VB from exact Bayes?],
  claims: (
    "bayes.derived", "bayes.tight_bound", "bayes.twin_bound", "bayes.one_state_twins",
    "bayes.conjecture", "bayes.equation2_attained", "bayes.gap_grows",
  ),
  derived: ("bayes",),
)[
  The exact free energy F grows like λ log n too, and λ is called the learning coefficient. The
  paper compares VB with Yamazaki and Watanabe's upper bound on λ, its eq. 2. We estimate F by
  sequential Monte Carlo. VB must hold a transition into an empty state below 1/n. The exact
  posterior only needs it below 1/√n, which costs half as much. It can also let twin states differ
  by n#super[−¼], at a cost that does not depend on the prior.

  #if facts.coefficients != () [
    The table gives λ at uniform priors, for one truth of each size. Its errors are the sampler's
    alone. Where two ways to give the truth tie, a term in log log n lowers the estimate by about
    0.06. An asterisk marks a cell in which the sampler's diagnostics raised a doubt.

    #numbers(
      ("K₀", "K", "M", "T", "λ, measured", "λ, derived", "VB's λ̄", "d/2"),
      facts.coefficients,
    )
  ]
]

#finding(
  [The trade-off in φ₀],
  claims: (
    "generalisation.emptied", "generalisation.active", "generalisation.selects",
    "generalisation.bayes", "generalisation.vb_predicts_better", "priors.pruning_is_free_early",
    "priors.small_predicts",
  ),
  figures: ("prior_error",),
  derived: ("generalisation",),
)[
  The paper suggests that a small φ₀ predicts well and a large one chooses the size well, and
  leaves the trade-off open. The generalisation error G is the KL divergence from the truth to a
  learner's predictions, and we compute it exactly. A regular model of the true size has n·G →
  d₀/2. So should VB once its spare states are empty, for every φ₀ below the threshold. Exact
  Bayes pays its λ, which is more. If that holds, and the lowest F̄ finds the true size for every
  φ₀, then there is no trade-off in the limit.

  #if facts.errors != () [
    The table gives n·G − d₀/2 for a learner with spare states, at the largest n of each method. The
    numbers of truths in scope are in brackets.

    #numbers(facts.errors.first(), facts.errors.slice(1))
  ]
]

= Later work

Gassiat and Rousseau [3] study the exact posterior of an HMM with too many states, and give
conditions on the prior under which the number of states can be estimated. Van Havre, Rousseau,
White and Mengersen [4] construct priors under which that posterior empties the extra states.
Both concern exact Bayes, where [1] concerns its variational approximation. Lau and others [5]
estimate a local learning coefficient of neural networks by sampling. Our estimates of λ are
global ones, for models small enough to allow that.

#if not on-paper [
  #let listed(lead, links) = if links != () [#lead: #links.join[ · ].]
  #listed(
    [Notebooks on this run],
    facts.notebooks.pairs().map(((name, title)) => link("notebooks/" + name + ".html", title)),
  )
  #listed([Data sets], facts.datasets.map(name => link("datasets/" + name + "/summary.html", name)))
]
