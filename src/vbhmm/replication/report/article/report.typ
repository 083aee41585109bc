// The one source of report.pdf and report.html. facts.py computes every number and verdict in it.
#import "parts.typ": *

#let name = "vbhmm replication report: " + facts.name
#show: article.with(name)

#title[What do redundant states cost a variational hidden Markov model?]

#quiet[
  #name. Every verdict and count is computed from tables. The artifact check
  #link(<provenance>, outcome).
]

#if failed {
  notice(failed: true)[
    *The artifact check failed.* Do not rely on what follows until these are resolved:
    #list(..facts.problems.map(((artifact, problem)) => [#raw(artifact): #problem]))
  ]
}

#include "abstract.typ"
#include "findings.typ"
#include "extensions.typ"
#include "references.typ"
#include "appendices.typ"
