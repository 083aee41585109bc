#import "parts.typ": *

= Method <method>

*Measuring a slope.* The ratio of F̄ + log p₀ to log n converges far too slowly to be read off. So we
fit a _cell_, which is one truth with one learner, at several n up to 10¹², and regress on log n.
Such n are within reach because a data set is only a count for each of the Mᵀ possible sequences.
The counts are either _sampled_, or are the _expected counts_ n·p₀, which have no noise. A sampled
cell is repeated on independent data, and its error is the standard error over these repeats.

*Blind fits.* The learner runs VB's usual iteration [3] from many starts, with edits that split,
merge and empty states. It sees the data and its priors, and neither the truth nor the prediction.
On the expected counts of random truths, each fit is also offered to the neighbouring n as one more
start. A search can miss the best optimum, which
tilts the slope up or down according to the n at which that happens.

*Drift.* On sampled data, spare states that stay in use fit some of the noise, and more of it as n
grows. That gain is bounded, but it is still growing at n = 10¹⁰, so it lowers the measured slope.
We predict this _drift_ by simulations that see none of the run's data, and take it out before we
judge a slope. We devised the correction after seeing the drift, so we give the raw counts too.

*Scope.* A cell is _in scope_ if the formula's conditions hold and the truth is _separated_: at the
smallest n of the regression, the Fisher information fixes each true parameter to about ±0.1. We
chose that rule after early trials. It uses the truth and the learner's settings, and never a fit.

*Verdicts.* One parameter adds ½ to a slope, and a test must tell its prediction from one that is a
parameter away. So each slope has an _allowance_, the gap from its prediction that we accept.
#facts.rule

Below, a count such as “9 of 10 cells” is of the cases that agree, and percentages in square brackets
are the interval of that share. The cells of one truth count as one draw in it, and an inconclusive cell widens it.
We set this rule for shares after we had seen the runs `random-truths` and `open-questions`, but
before the other large runs. A _control_ is a claim that is false on purpose, to show that the test can fail. #marks

*Runs.* Each claim is decided by one of the runs in @runs. The first takes a few minutes on two
cores, and reads the stored tables of the others. It recomputes the free energies behind most
of their slopes from the stored posteriors, and makes a seeded sample of all their values again from nothing. One value that
does not reproduce fails its check. The command `vbhmm replicate --config` with a run's name repeats all
of that run.

#floating(
  numbers(
    ("run", "seed", "VB fits for slopes", "VB fits for other questions", "values that reproduce"),
    facts.runs,
  ),
  kind: table,
  caption: [
    *The runs.* The other questions are how well a learner predicts, and which size it chooses.
  ],
) <runs>
