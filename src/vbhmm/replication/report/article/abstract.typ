#import "parts.typ": *

#let says(id, agrees: none, differs: none) = if id in tested {
  (agrees: agrees, differs: differs, inconclusive: none).at(tested.at(id).verdict)
}
#let differs(id) = id in tested and tested.at(id).verdict == "differs"

#abstract[
  *Abstract.* Hosino, Watanabe and Watanabe [1] state that the variational free energy of a hidden
  Markov model (HMM) with K states, fitted to n sequences from one with K₀ ≤ K, grows like λ̄ log n,
  where #box[*λ̄ = min(d₀/2 + K₀(K − K₀)φ₀, d/2)*]. For left-to-right models with K > K₀ they state
  #box[*λ̄ = d₀/2 + ½*]. Here d₀ and d count the parameters of the truth and of the learner, and φ₀
  is the Dirichlet prior on transitions.
  #if facts.fits != "0" [
    We test this with #facts.fits variational Bayes (VB) fits that never see the truth.
  ]
  #if "full" in facts.theorems [The first formula gives the measured rate in #facts.theorems.full.]
  #if facts.limits.any(differs) [It needs conditions that the paper does not state.]
  #says(
    "theorem2.printed",
    agrees: [The second holds as printed.],
    differs: [The second fails as printed.],
  )
  #if "left-to-right" in facts.theorems [
    With M symbols and sequences of length T, we derive
    #box[λ̄ = d₀/2 + min(φ₀, M(min(K, T) − K₀)/2)] for such models, which agrees in
    #facts.theorems.left-to-right.
  ]
  #if "random.slopes" in tested [
    On truths drawn at random, #tested.at("random.slopes").measured.split(" cells").first()
    settings show the limiting rate at the n that we
    measure#if differs("random.slopes") [, which is fewer than the 95% that we asked for].
    A prediction of the free energy at finite n gives the rate in #facts.finite.
  ]
  #says(
    "bayes.gap_grows",
    agrees: [With spare states, VB's free energy falls ever further behind that of exact Bayes.],
    differs: [VB's gap from exact Bayes does not grow in every setting.],
  )
  #says(
    "generalisation.emptied",
    agrees: [Once they are emptied, spare states cost VB nothing in prediction.],
    differs: [Emptied states still cost something in prediction.],
  )
  #says(
    "generalisation.vb_predicts_better",
    agrees: [
      Yet where it empties them, it predicts better than exact Bayes in the small models that we
      compare.
    ],
    differs: [Where it empties them, VB does not always predict better than exact Bayes.],
  )
  #let mackay = [MacKay's result [2], that a Boltzmann chain with a fixed end state is an HMM,]
  #says(
    "mackay.equivalence",
    agrees: [#mackay holds to rounding error.],
    differs: [#mackay fails in this run.],
  )
]

#if facts.headlines != () {
  tabular(
    "headlines",
    (1fr, 1fr, auto, auto),
    ("Claim", "Measured", "Run", "Verdict"),
    facts.headlines.map(row => (
      link(label(row.id), with-powers(row.title)) + mark(row),
      row.brief,
      tested.at(row.id).run,
      verdict(row.verdict),
    )),
    size: 8.5pt,
  )
  quiet[
    A cell is one truth with one learner. †~We shaped the claim on other data, and fixed it and its
    tolerance before the shipped run that tests it. ‡~We shaped it after seeing the data of that run.
  ]
}
