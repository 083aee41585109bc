"""Every claim can fail. Each test edits the reference tables into a world where some are false."""

import numpy as np
import pandas as pd
import pytest
from tables import Edited

from vbhmm import theory
from vbhmm.study.claims import bayes, judged, priors
from vbhmm.study.claims.finding import FORMULAS
from vbhmm.study.estimates.channel_tables import channel_cells
from vbhmm.study.estimates.slopes import annotated
from vbhmm.study.plan.config import resolve
from vbhmm.study.plan.verdicts import Rule
from vbhmm.study.resources import REFERENCE

pytestmark = pytest.mark.slow
STUDIES = REFERENCE / "open-questions"
RULE = Rule(**resolve({}).settings["verdict"])


def sampled(truth, T, K, phi0, xi0=1.0):
    return f"{truth}_T{T}_K{K}_phi{float(phi0)}_xi{xi0}_sampled"


def expected(*cell):
    return sampled(*cell).replace("sampled", "expected")


# For each claim, a case in which `false_world` contradicts it.
ONE_PARAMETER_SHORT = {
    "theorem1.pruned": sampled("two-3", 5, 4, 0.5),
    "theorem1.active": sampled("one-3", 4, 2, 4),
    "theorem1.noiseless": expected("two-3", 5, 4, 4),
    "theorem1.figure2": sampled("three-3", 5, 5, 0.1),
    "theorem2.true_size": sampled("ltr-three-3", 5, 3, 1),
    "theorem2.printed_at_half": sampled("ltr-two-3", 5, 3, 0.5),
    "theorem2.corrected": sampled("ltr-two-3", 5, 4, 4),
    "proof.first_term": sampled("two-3", 5, 4, 0.5),
    "discussion.flat": sampled("two-5", 4, 4, 0.5),
    "discussion.alphabet": sampled("two-5", 4, 4, 0.5),
    "discussion.bic": sampled("one-3", 4, 2, 4),
    "discussion.equation2": sampled("two-3", 5, 3, 1),
    "limits.shared_symbols.attained": sampled("two-3", 5, 3, 4, 0.25),
    "limits.faint_state.attained": sampled("one-2", 4, 2, 1.5, 0.1),
    "limits.two_steps.attained": sampled("one-3", 2, 2, 4),
    "limits.three_steps.attained": sampled("two-2", 3, 6, 2),
    "limits.equal_rows.attained": sampled("equal-rows-2", 5, 2, 0.1),
    "limits.beyond_reach": sampled("ltr-two-2", 4, 5, 4),
    "settings.learned_start": sampled("two-3-start", 5, 3, 0.25),
    "settings.zero_transition": sampled("three-3-zero", 5, 3, 0.1),
}
BROKEN_CHECKS = {
    "mackay.equivalence": "check == 'end_state' and family == 'moderate'",
    "mackay.infinite_energies": "check == 'end_state' and family == 'sparse'",
    "mackay.long_sequence": "check == 'long_sequence'",
    "mackay.hmm_is_chain": "check == 'hmm_as_chain'",
    "mackay.round_trip": "check == 'round_trip'",
    "mackay.gauge": "check == 'gauge'",
    "mackay.end_factor": "check == 'end_factor'",
}
CONTRADICTED = (
    ONE_PARAMETER_SHORT
    | dict.fromkeys([*BROKEN_CHECKS, "mackay.not_every_chain"], "chain ")
    | {
        "theorem1.threshold": sampled("two-2", 4, 5, 0.5),
        "discussion.emptied": sampled("two-2", 4, 5, 0.5),
        "discussion.minimum": "one-2, T = 4, φ₀ = 4, n = 1e+10",
        "discussion.formulas": "K₀ = 9, K = 10, M = 10",
        "proof.equation11": sampled("two-4", 4, 3, 0.5),
        "proof.too_few_states": sampled("two-3", 5, 1, 0.1),
        "proof.descent": "step 100",
        "proof.crossing_sets": "b₁ = 0.3",
        "proof.rank_on_sets": "b₁ = 0.4",
        "proof.rank_at_crossing": "b₁ = 0.4, b₂ = 0.4, a₁₂ = 0",
        "limits.shared_symbols.found": sampled("two-3", 5, 3, 4, 0.1),
        "limits.faint_state.found": sampled("one-2", 4, 2, 1.5, 0.1),
        "settings.long_sequence": sampled("sticky-3", 100000, 3, 0.25),
        "channels.categorical": "two-channels_T4_K3_phi1.0",
        "channels.poisson": "counts_T4_K3_phi1.0",
        "prediction.sampled": "data sets",
        "prediction.sampled_resolved": "data sets",
        "prediction.n_star": "phase: dir1-1x3-0",
    }
    | dict.fromkeys(["random.slopes", "random.dense", "random.resolved"], "random: dir1-1x3-0")
    | dict.fromkeys(["prediction.pruned", "prediction.resolved", "prediction.active"], "random: ")
)
CONTRADICTED_IN_STUDIES = {
    "bayes.derived": expected("one-3", 4, 2, 1),
    "bayes.tight_bound": expected("one-3", 4, 2, 1),
    "bayes.printed_bounds": expected("one-3", 4, 2, 1),
    "bayes.conjecture": expected("two-3", 5, 3, 1),
    "bayes.log_log": "up to n = 1e+08",
    "bayes.equation4": sampled("one-3", 4, 2, 1),
    "bayes.gap_grows": sampled("one-3", 4, 2, 1),
    "bayes.twin_bound": expected("two-2", 5, 3, 4),
    "priors.pruning_is_free": "dense, K₀ = 1, φ₀ = 0.1",
    "priors.pruning_is_free_early": "dense, K₀ = 1, φ₀ = 0.1",
    "priors.small_predicts": "dense, K₀ = 1, φ₀ = 0.1",
    "priors.large_selects": "dense, K₀ = 1, φ₀ = 0.1",
    "priors.default_selects": "dense, K₀ = 1, φ₀ = 1",
    "priors.default_is_best": "dense, K₀ = 1, φ₀ = 0.01",
    "priors.default_is_close": "dense, K₀ = 1, φ₀ = 0.01",
    "priors.size_ignores_prior": "dense, K₀ = 1, φ₀ = 0.5",
    "priors.count_with_default": "dense, K₀ = 1, φ₀ = 8",
    "priors.bayes_predicts": "sparse, K₀ = 2, φ₀ = 1",
    "priors.sparse_prefers_half": "sparse, K₀ = 2, φ₀ = 0.5",
}
# These are false in the reference itself.
REFUTED = [
    "theorem1.at_threshold",
    "theorem2.printed",
    "discussion.equation3",
    "limits.shared_symbols.printed",
    "limits.faint_state.printed",
    "limits.two_steps.printed",
    "limits.three_steps.printed",
    "limits.equal_rows.printed",
    "bayes.equation2_attained",
    "settings.zero_with_spares",
    "control.bic",
    "control.zero_costs_prior",
    "control.joined_channels",
    "control.no_end_state",
    "control.wrong_eigenvector",
]


def by_id(claims):
    return {claim.id: claim for claim in claims}


def judged_studies(run):
    return by_id([*bayes.claims(run), *priors.claims(run)])


@pytest.fixture(scope="module")
def true_world():
    return by_id(judged(Edited())) | judged_studies(Edited(STUDIES))


@pytest.fixture(scope="module")
def false_world():
    run = Edited()
    for cell in set(ONE_PARAMETER_SHORT.values()):
        run.tilt(cell, -0.5)
    for check in BROKEN_CHECKS.values():
        run.set_first("equivalence", check, error=1e-9)
    run.set_first("equivalence", "check == 'length_dependence'", error=0.0)
    run.set_first("descent", "step == 100", excess=1e9)
    run.set_first("crossing", "b1 == 0.3", kl=0.0)
    run.set_first("crossing", "on_twins and not on_unreached", fisher_rank=3)
    run.set_first("crossing", "on_twins and on_unreached", fisher_rank=2)

    fits, terms = run["fits"], run["terms"]
    fits.loc[run.rows_of(CONTRADICTED["theorem1.threshold"])[-1], "active_states"] = 3
    fits.loc[run.rows_of(sampled("one-2", 4, 3, 4))[-1], "free_energy"] -= 1000
    underfit = run.rows_of(CONTRADICTED["proof.too_few_states"])
    fits.loc[underfit, "free_energy"] = np.sqrt(fits.n) - fits.true_log_prob
    terms.loc[run.rows_of(CONTRADICTED["proof.equation11"]), "kl_equation_11"] += np.log(terms.n)
    terms.loc[run.rows_of(CONTRADICTED["limits.shared_symbols.found"])[-1], "unused_symbols"] = 2
    terms.loc[run.rows_of(CONTRADICTED["limits.faint_state.found"]), "fewest_visits"] = terms.n
    long, drawn = run["long_fits"], run["ensemble_slopes"]
    long.loc[long.phi0 == 0.25, "free_energy"] -= 0.5 * np.log(long["T"])
    channels = run["channel_fits"]
    channels.loc[channels.phi0 == 1, "free_energy"] -= 0.5 * np.log(channels.n)
    run["ensemble_fits"]["predicted_excess"] -= 100
    drawn["verdict_predicted"], drawn["n_star"] = "differs", 10 * drawn.n_star
    with pytest.MonkeyPatch.context() as patch:
        printed = theory.equation_3
        patch.setattr(theory, "equation_3", lambda K0, M: printed(K0, M) + (K0 * M == 90))
        return by_id(judged(run.with_new_slopes())) | false_studies()


def false_studies():
    run = Edited(STUDIES)
    slopes, cell = run["exact_slopes"], "truth == 'one-3' and K == 2 and phi0 == 1"
    run.set_first("exact_slopes", f"{cell} and counts_kind == 'expected'", slope=2.5)
    run.set_first("exact_slopes", f"{cell} and counts_kind == 'sampled'", slope=slopes.vb_slope)
    run.set_first("exact_slopes", "truth == 'two-3' and K == 3 and phi0 == 1", slope=3.5)
    run.set_first("exact_slopes", "truth == 'two-2' and K == 3 and phi0 == 4", slope=3.75)
    run.set_first("evidence", f"{cell} and counts_kind == 'sampled'", log_evidence=-1e12)
    run["singular"]["exact"] = np.log(run["singular"].n) - 2 * np.log(np.log(run["singular"].n))

    rows = run["priors"]
    own, is_chosen = rows.truth.str.startswith("dir1-1x"), rows.method == "vb_chosen"
    rows.loc[own & (rows.method == "vb") & (rows.phi0 == 0.1), "error"] += 10 / rows.n
    rows.loc[own & is_chosen & rows.phi0.isin([1, 8]), "size"] = 2
    rows.loc[own & (rows.method == "vb") & (rows.phi0 == 1), "size"] = 2
    rows.loc[own & (rows.method == "vb") & (rows.phi0 == 8), "size"] = 1
    rows.loc[own & is_chosen & (rows.phi0 == 1), "error"] += 10 / rows.n
    is_sparse = rows.truth.str.startswith("dir0.3-2x")
    rows.loc[is_sparse & is_chosen & (rows.phi0 == 0.5), "error"] += 10 / rows.n
    rows.loc[is_sparse & (rows.method == "bayes"), "error"] += 10 / rows.n
    return judged_studies(run)


def test_no_claim_is_left_out(true_world):
    assert sorted([*CONTRADICTED, *CONTRADICTED_IN_STUDIES, *REFUTED]) == sorted(true_world)


@pytest.mark.parametrize(("id", "case"), (CONTRADICTED | CONTRADICTED_IN_STUDIES).items())
def test_one_counter_example_refutes_a_claim_and_is_listed(true_world, false_world, id, case):
    def against(claim):
        return [each.case for each in claim.exceptions if each.verdict == "differs"]

    assert false_world[id].verdict == "differs"
    assert any(case in each for each in set(against(false_world[id])) - {*against(true_world[id])})


@pytest.mark.parametrize("id", REFUTED)
def test_a_refuted_claim_has_a_cause_for_every_case(true_world, id):
    assert true_world[id].verdict == "differs"
    assert "unexplained" not in {each.cause for each in true_world[id].exceptions}


@pytest.mark.parametrize("column", ["printed", "bic"])
def test_a_refuted_claim_would_agree_if_it_were_true(column):
    run = Edited()
    for cell in annotated(Edited()).dropna(subset="printed").itertuples():
        claimed = getattr(cell, column)
        if cell.truth.endswith("-zero"):
            claimed = cell.predicted if cell.keeps_spares else cell.bic - 0.5 + cell.phi0
        run.tilt(cell.cell, claimed - cell.slope)
    run["fits"].loc[run.rows_of(sampled("two-3", 5, 3, 1.5)), "active_states"] = 2
    fits = run["channel_fits"]
    fits["free_energy"] = (
        fits.merge(channel_cells(run)).joined * np.log(fits.n) - fits.true_log_prob
    )
    run["equivalence"]["error"] = 0.0
    run["exact_slopes"]["slope"] = run["exact_slopes"].printed_bound.fillna(0)
    claims = by_id(judged(run.with_new_slopes()))
    ids = [id for id in REFUTED if (id == "control.bic") == (column == "bic")]
    assert {id: claims[id].verdict for id in ids} == dict.fromkeys(ids, "agrees")


def test_a_cause_is_given_only_where_the_fits_show_it(false_world):
    def cause(id):
        cases = false_world[id].exceptions
        return next(each.cause for each in cases if each.case == CONTRADICTED[id])

    assert cause("theorem1.pruned") == "unexplained"
    assert cause("theorem1.active") == "unexplained"  # low, but the gap does not close
    assert cause("theorem1.threshold").startswith("crossover: 1 of 12 fits")


def test_a_gap_that_closes_along_the_ladder_is_called_drift():
    run, cell = Edited(), ONE_PARAMETER_SHORT["theorem1.active"]
    run["fits"].loc[run.rows_of(cell), "free_energy"] += 200 * run["fits"].n ** -0.25
    row = annotated(run.with_new_slopes()).set_index("cell").loc[cell]
    assert row.verdict_predicted == "differs"
    assert row.cause.startswith("drift") and "from -0.94 at the bottom" in row.cause


def test_claims_about_studies_that_a_run_lacks_are_untested():
    run = Edited()
    for table in ("priors", "evidence", "exact_slopes"):
        run.keep(table, "K < 0")
    verdicts = {(c.measured, c.verdict) for c in judged(run) if c.evidence == "priors.csv"}
    assert verdicts == {("not tested in this run", "inconclusive")}


def test_identities_of_formulas_are_labelled(true_world):
    labelled = {id for id, claim in true_world.items() if claim.claim.startswith(FORMULAS)}
    assert labelled == {"discussion.formulas", "proof.equation11"}


def test_a_claim_about_small_priors_needs_the_largest_of_them():
    def verdict(tried):
        run = Edited(STUDIES)
        run.keep("priors", f"truth.str.startswith('dir1-1x') and phi0 in {tried}")
        return by_id(priors.claims(run))["priors.pruning_is_free"].verdict

    assert (verdict([0.01, 0.5]), verdict([0.01])) == ("agrees", "inconclusive")


@pytest.mark.parametrize(("found", "verdict"), [(1, "inconclusive"), (2, "agrees")])
def test_a_tie_is_no_gain_for_the_large_prior(found, verdict):
    run = Edited(STUDIES)
    rows = run["priors"]
    rows["size"] = rows.K0 * pd.Series(found, rows.index).where(rows.phi0 < 8, 1)
    assert by_id(priors.claims(run))["priors.large_selects"].verdict == verdict


@pytest.mark.parametrize(
    ("slope", "error", "allowance", "verdict"),
    [
        (3.09, 0.05, 0.1, "agrees"),
        (3.0, 0.06, 0.1, "inconclusive"),
        (3.15, 0.02, 0.1, "inconclusive"),
        (2.83, 0.02, 0.1, "differs"),
        (np.nan, 0.01, 0.1, "inconclusive"),
        (2.8, 0.09, 0.25, "agrees"),
        (2.8, 0.11, 0.25, "inconclusive"),  # 2.5 is within three errors
    ],
)
def test_the_verdict_rule(slope, error, allowance, verdict):
    assert RULE.judge(slope, error, 3, allowance) == verdict


def test_no_allowance_reaches_past_half_a_parameter():
    lax = Rule(**resolve({"verdict": {"tolerance": 2}}).settings["verdict"])
    assert [RULE.allowance(5, True), RULE.allowance(15, True), lax.allowance()] == [0.2, 0.25, 0.25]


@pytest.mark.parametrize(
    ("others", "verdict"),
    [
        (["inconclusive"] * 2, "agrees"),
        (["inconclusive"] * 3, "inconclusive"),
        (["differs"], "differs"),
    ],
)
def test_a_share_of_cells_may_be_in_doubt_but_none_may_differ(others, verdict):
    assert RULE.combine(["agrees"] * 20 + others) == verdict
