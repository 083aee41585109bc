"""MacKay's note on Boltzmann chains."""

from collections.abc import Iterator

from vbhmm.study.claims.finding import MACKAY, Claim, always, claim, identity, named
from vbhmm.study.stored.tables import Run

_EQUAL = "equal log-probabilities"
_BROKEN_ON_PURPOSE = {
    "no_end_state": "the factor exp(α + β) of the last state is left out",
    "wrong_eigenvector": "only the right Perron vector makes the rows sum to 1",
}


def claims(run: Run) -> Iterator[Claim]:
    table = named(run["equivalence"], "chain {case} ({family}, K = {K}, length {length})")
    table["diagnosis"] = table.check.map(_BROKEN_ON_PURPOSE).fillna("")
    has_zeros = table.family.isin(["left-to-right", "sparse"])
    ended = table.check == "end_state"
    identities = {
        "mackay.equivalence": (
            "Given its length and end state, a chain is an HMM: every path and string has the same "
            "probability.",
            f"{MACKAY}, main result",
            ended & ~has_zeros,
        ),
        "mackay.infinite_energies": (
            "So is a chain with infinite energies, with one stop state added if it is reducible.",
            "docs/corrections.md",
            ended & has_zeros,
        ),
        "mackay.long_sequence": (
            "The two agree on a sequence of 10⁵ steps (gap per step).",
            f"{MACKAY}, main result",
            table.check == "long_sequence",
        ),
        "mackay.hmm_is_chain": (
            "Every HMM is a chain with energies −log probability.",
            f"{MACKAY}, after eq. 3",
            table.check == "hmm_as_chain",
        ),
        "mackay.round_trip": (
            "HMM → chain → HMM returns the same model.",
            f"{MACKAY}, proof",
            table.check == "round_trip",
        ),
        "mackay.gauge": (
            "Shifting energies by any α, β, μ and ν changes only the term for the last state.",
            f"{MACKAY}, eq. 4",
            table.check == "gauge",
        ),
        "mackay.end_factor": (
            "Without an end state, the factor exp(α + β) of the last state is the whole "
            "difference.",
            f"{MACKAY}, eq. 4",
            table.check == "end_factor",
        ),
        "control.no_end_state": (
            "The chain equals that HMM even without an end state.",
            "a control",
            table.check == "no_end_state",
        ),
        "control.wrong_eigenvector": (
            "The conversion also works with the left Perron vector in place of the right one.",
            "a control",
            table.check == "wrong_eigenvector",
        ),
    }
    for id, (text, source, chosen) in identities.items():
        yield claim(id, text, source, _EQUAL, identity(run.rule, table[chosen]), "equivalence.csv")

    lengths = table[table.check == "length_dependence"]
    shifts = lengths.error
    found = always(lengths, shifts > run.rule.exact_tolerance, "lengths", "a shift of {error:.1e}")
    yield claim(
        "mackay.not_every_chain",
        "Without an end state, some chain is matched over all lengths by no HMM, of its size or "
        "any other.",
        f"{MACKAY}, after eq. 3",
        "its first symbol depends on the length, which no HMM's does",
        found._replace(measured=f"{found.measured}; log P shifts by up to {shifts.max():.3f}"),
        "equivalence.csv",
    )
