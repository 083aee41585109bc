// What the sections share: verdicts, figures and findings.
#import "style.typ": *

#let tested = facts.tested
#let failed = facts.problems != ()
#let outcome = if failed [failed] else [passed]

#let command(run) = raw("vbhmm replicate --config " + run)

// The tables and the manual write a power as n^(1/2) or N^¼.
#let with-powers(words) = {
  show regex("[nN]\\^(\\([^()]+\\)|[¼β])"): it => {
    let (base, power) = it.text.split("^")
    base + super(typographic: false, size: 0.75em, power.trim(regex("[()]")))
  }
  words
}

#let is-control(id) = id.starts-with("control.")

#let verdict(found, id: "") = if is-control(id) and found == "differs" {
  badge("rejected", "rejected")
} else if is-control(id) and found == "agrees" {
  badge("differs", "not rejected")
} else { badge(found, found) }

// The dagger of a claim that was shaped after a look at data.
#let mark(claim) = if claim.mark != "" [~#claim.mark]

#let captioned(shown) = figure(
  picture(shown.name, shown.inches, shown.title),
  caption: [
    #strong[Figure #context counter(figure.where(kind: image)).display(). #shown.title.]
    #with-powers(shown.caption) \
    #small[
      Run #raw(shown.run):
      #for (table, rule) in shown.tables [#raw(table + ".csv") from rule #raw(rule)\; ]
      rule `figures` draws #raw(shown.name + ".png").
    ]
  ],
)

// Each figure is shown once: for the first topic that asks for it, or else in the appendix.
#let gallery = state("gallery", (left: facts.pictures, taken: none))

#let first-figure(topic) = {
  gallery.update(((left, ..)) => {
    let taken = left.find(each => topic in each.topics)
    (left: left.filter(each => each != taken), taken: taken)
  })
  context if gallery.get().taken != none { captioned(gallery.get().taken) }
}

#let other-figures = context gallery.get().left.map(captioned).join()

// The appendix has the derivations that some finding points to.
#let wanted = state("derivations", ())

// The prose says what is claimed and why. Only the rows under it say what was found. A run that
// tests none of the claims leaves the finding out.
#let finding(title, prose, claims: (), figures: (), derived: ()) = {
  let shown = claims.filter(id => id in tested).map(id => tested.at(id))
  if shown == () { return }
  let run = shown.first().run
  let links = derived.map(key => link(label("derived-" + key), facts.derivations.at(key).title))

  heading(level: 2, title)
  prose
  parbreak()
  wanted.update(before => before + derived)
  quiet(lead: true)[
    From the run #raw(run)#if run in facts.shipped [, which #command(run) makes again].
    #if links != () [Derivation: #links.join[ and ], in Appendix B.]
  ]
  tabular("results", (1fr, 68pt), (), shown.map(claim => (
    {
      let lead = if is-control(claim.id) [Control, false on purpose: ]
      link(label(claim.id), lead + with-powers(claim.claim)) + mark(claim) + linebreak()
      small(with-powers(claim.measured + if claim.tolerance != "" { " (" + claim.tolerance + ")" }))
    },
    verdict(claim.verdict, id: claim.id),
  )))
  figures.map(first-figure).join()
}
