#import "parts.typ": *
#import "markdown.typ": markdown

#let cases-against(id) = {
  let causes = facts.against.at(id)
  let count = causes.map(((_, cases)) => cases.len()).sum()
  let described(case) = case.case + ": " + case.measured
  if on-paper {
    for (cause, cases) in causes {
      let lead = if cases.len() == 1 [1 case:] else [#cases.len() cases, such as]
      par(small[#lead #described(cases.first()). _Cause:_ #with-powers(cause).])
    }
  }
  let most = 40
  folded(
    if count == 1 [1 case does not agree] else [#count cases do not agree],
    open: count <= 6,
    for (cause, cases) in causes {
      par({
        for case in cases.slice(0, calc.min(most, cases.len())) [
          #described(case) #verdict(case.verdict, id: id) \
        ]
        if cases.len() > most [… and #(cases.len() - most) more in `exceptions.csv` \ ]
        [_Cause:_ #with-powers(cause).]
      })
    },
  )
}

#let claim-rows(id) = {
  let claim = tested.at(id)
  let cells = (
    [#with-powers(claim.claim)#mark(claim) \ #small[#id · #claim.source]#anchor(id)],
    [#with-powers(claim.expected) \ #small(with-powers(claim.tolerance))],
    [#with-powers(claim.measured) \ #small[#claim.evidence, run #claim.run]],
  )
  let found = verdict(claim.verdict, id: id)
  if id not in facts.against { return (..cells, found) }
  (
    ..cells.map(table.cell.with(stroke: (bottom: none))),
    table.cell(rowspan: 2, found), // which keeps the cases on the page of their claim
    table.cell(colspan: 3, inset: (left: 14pt, top: 1pt), cases-against(id)),
  )
}

#let cell-table(cells) = tabular(
  "cells",
  (auto,) * 12 + (1fr,),
  "truth K₀ K M T φ₀ ξ₀ counts slope printed corrected active cause".split(),
  cells.map(cell => (
    ..cell.setting,
    cell.slope.join(linebreak()),
    ..cell.expected.map(each => if each != none {
      each.first() + if cell.in_scope { linebreak() + verdict(each.last()) }
    }),
    cell.active,
    if not cell.in_scope [Out of scope: ] + with-powers(cell.cause),
  )),
  size: 7pt,
)

= Appendix A. Every claim <claims>

#numbers(
  ([Claims about], ..facts.verdicts.map(verdict)),
  for group in facts.groups.filter(group => group.id != "control") {
    let tally = facts.verdicts.map(found => group.claims.filter(id => tested.at(id).verdict == found))
    (link(label(group.id), group.title), ..tally.map(ids => if ids == () [·] else [#ids.len()]))
  } + (),
)

#quiet[
  #facts.rule A claim about a share of cells agrees if it reaches that share with enough cells to
  allow an exception, and differs if it falls short by more than as many standard errors. Equation
  numbers are those of [1]. The marks † and ‡ are as on the first page. A control is false on
  purpose. Its verdict in `claims.csv` should be “differs”, which is shown here as “rejected”.
  #if on-paper [For each cause we give one case, and `exceptions.csv` has them all.]
  #if facts.untested > 0 [
    This run has no data on #facts.untested further claims, which `claims.csv` lists.
  ]
]

#for group in facts.groups [
  #heading(level: 2, group.title) #label(group.id)
  #tabular(
    "claims",
    (36%, 21%, 1fr, 66pt),
    ("Claim", "Expected", "Measured", "Verdict"),
    group.claims.map(claim-rows),
    size: 8.5pt,
  )
]

= Appendix B. Derivations

#context for (key, derivation) in facts.derivations {
  if key in wanted.get() [
    #heading(level: 2, derivation.title) #label("derived-" + key)
    #markdown(derivation.tokens, derivation.formulas)
  ]
}

= Appendix C. Further figures <figures>

#quiet(lead: true)[Every figure is also in `figures/`, as PNG and PDF.]

#other-figures

= Appendix D. How this run was made <provenance>

#let (check, made) = facts
#let compared(status) = check.cells.at(status, default: 0)

#notice(failed: failed)[
  *The artifact check #outcome.* It hashed #check.files files and recomputed #check.rows table rows.
  #if check.shared_fits == "0" [
    The committed reference has other data sets, so no fit is compared with it.
  ] else [
    Of #facts.cells.len() cells, #compared("matches") match the committed reference and
    #compared("departs") depart from it#if compared("not compared") > 0 [\; it has other data, or
      none, for the remaining #compared("not compared")].
    Of the #check.shared_fits fits that both runs have, #check.fits.same end within
    #check.same_optimum nats of each other.
  ]
  #if check.elsewhere != () {
    folded(
      [
        #check.elsewhere.len() ended in another optimum: #check.fits.lower lower than the
        reference, #check.fits.higher higher
      ],
      numbers(("cell", "n", "replicate", [F̄ minus the reference's, nats]), check.elsewhere),
    )
  }
]

#tabular("made", (auto, 1fr), (), (
  ([*Commit*], made.commit),
  ([*Versions*], [#for (name, number) in made.versions [#name #number, ] on #made.platform]),
  (
    [*Seeds*],
    [
      Each draw has its own stream, from the SHA-256 hash of the seed #made.seed and of what the
      draw is for.
      #if made.search_seed != none [The searches have the seed #made.search_seed in its place.]
    ],
  ),
  (
    [*Run time*],
    [#made.seconds s inside jobs, start-up and this check aside: #made.jobs.join(", ").],
  ),
))

#folded([The config, with defaults filled in], raw(block: true, made.config))

#if facts.cells != () [
  #let (all, excepted) = (facts.cells.len(), facts.cells.filter(cell => cell.cause != ""))

  = Appendix E. Hand-made cells <cells>

  #if excepted != () [
    #excepted.len() of #all cells are out of the theorems' scope, and so get no verdict here, or do
    not agree with the corrected prediction.

    #cell-table(excepted)
  ]

  #if on-paper [All #all cells are in `slopes.csv`.]
  #folded([All #all cells], cell-table(facts.cells))
]
