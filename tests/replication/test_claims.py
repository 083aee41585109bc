"""Every claim can fail. Each test edits the reference tables into a world where some are false."""

from fnmatch import fnmatchcase

import numpy as np
import pytest
from tables import Edited

from vbhmm import theory
from vbhmm.replication.claims import judged, priors
from vbhmm.replication.claims.finding import FORMULAS
from vbhmm.replication.claims.shaped import _SHAPED
from vbhmm.replication.estimates.channel_tables import channel_cells
from vbhmm.replication.estimates.law_cells import law_cells
from vbhmm.replication.estimates.slopes import annotated
from vbhmm.replication.plan.config import resolve
from vbhmm.replication.plan.verdicts import Rule
from vbhmm.replication.resources import REFERENCE

STUDIES, RANDOM = REFERENCE / "open-questions", REFERENCE / "random-truths"
SIZES, LAW = REFERENCE / "sizes", REFERENCE / "law"
FAMILIES = REFERENCE / "families"
FAMILY_TRUTHS = {"categorical": "two-channels", "poisson": "counts", "gaussian": "gaussian-2"}
RULE = Rule(**resolve({}).settings["verdict"])


def sampled(truth, T, K, phi0, xi0=1.0):
    return f"{truth}_T{T}_K{K}_phi{float(phi0)}_xi{xi0}_sampled"


def expected(*cell):
    return sampled(*cell).replace("sampled", "expected")


# For each claim, a case in which `false_world` contradicts it.
ONE_PARAMETER_OVER = {
    "law.in_use": sampled("two-3", 5, 3, 4, 0.1),
    "limits.two_steps.attained": sampled("one-3", 2, 2, 4),
}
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
    "law.empty": expected("two-3", 5, 3, 0.25, 0.1),
    "law.faint": sampled("one-2", 4, 2, 1.5, 0.1),
    "limits.three_steps.attained": sampled("two-2", 3, 6, 2),
    "limits.equal_rows.attained": sampled("equal-rows-2", 5, 2, 0.1),
    "limits.beyond_reach": sampled("ltr-two-2", 4, 5, 4),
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
    | ONE_PARAMETER_OVER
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
        "law.divided": sampled("two-3", 5, 3, 4, 0.1),
        "law.faint_visits": sampled("one-2", 4, 2, 1.5, 0.1),
        "bayes.log_log": "up to n = 1e+08",
        "mackay.same_optimum": "chain ",
        "mackay.fewer_passes": " chains",
        "mackay.energies_help": " chains",
    }
)
CONTRADICTED_ON_RANDOM_TRUTHS = (
    {
        "settings.learned_start": sampled("two-3-start", 5, 3, 0.25),
        "settings.zero_transition": sampled("three-3-zero", 5, 3, 0.1),
        "settings.long_sequence": sampled("sticky-3", 100000, 3, 0.5),
        "settings.long_active": sampled("sticky-3", 100000, 3, 4),
        "settings.long_first_term": sampled("sticky-3", 100000, 3, 4),
        "prediction.sampled": "data sets",
        "prediction.sampled_resolved": "data sets",
        "prediction.n_star": "phase: ",
        "prediction.visits": "phase: ",
        "random.finite_one": "one-state: ",
        "random.finite_two": "random: dir1-2x",
        "random.finite_three": "random: dir1-3x",
        "random.finite_four": "four-states: ",
        "random.finite_active": "_phi4.0_",
        "random.drift": "sampled-active: ",
        "matrix.finite": "_by-column",
        "matrix.emptied": "_by-row",
        "matrix.sticky": "_sticky",
    }
    | dict.fromkeys(["random.slopes", "random.dense", "random.resolved"], "one-state: dir1-1x3-0")
    | {f"prediction.{id}": "random: " for id in ("pruned", "resolved", "active", "blends")}
)
CONTRADICTED_IN_STUDIES = {
    "bayes.derived": expected("one-3", 4, 2, 1),
    "bayes.tight_bound": expected("one-3", 4, 2, 1),
    "bayes.printed_bounds": expected("one-3", 4, 2, 1),
    "bayes.conjecture": expected("two-3", 5, 3, 1),
    "bayes.equation4": sampled("one-3", 4, 2, 1),
    "bayes.gap_grows": sampled("one-3", 4, 2, 1),
    "bayes.twin_bound": expected("two-2", 5, 3, 4),
    "bayes.one_state_twins": expected("one-2", 4, 3, 1),
    "generalisation.emptied": "dir1-1x3-0, φ₀ = 0.1",
    "generalisation.active": "K₀ = 1, φ₀ = 8",
    "generalisation.selects": "dir1-1x3-0, φ₀ = 0.1",
    "generalisation.bayes": "K₀ = 1, φ₀ = 1",
    "generalisation.vb_predicts_better": "K₀ = 1, φ₀ = 1",
    "priors.pruning_is_free_early": "K₀ = 1, φ₀ = 0.1",
    "priors.small_predicts": "K₀ = 1, φ₀ = 0.1",
    "sizes.small_n": "truths from the prior, too small",
    **{
        f"channels.{family}{side}": f"{truth}_T4_K3_phi{phi0}"
        for family, truth in FAMILY_TRUTHS.items()
        for side, phi0 in (
            ("", 0.5 if family == "gaussian" else 1.0),
            ("_active", 4.0),
            ("_penalty", 4.0),
        )
    },
}
CONTRADICTED_LAW = dict.fromkeys(
    [f"law.{id}" for id in ("random", "random_small", "random_early", "lower_bound", "misses")],
    "plane-one: ",
) | {"law.sampled": "sampled: "}
EVERY_CASE = (
    CONTRADICTED_LAW | CONTRADICTED | CONTRADICTED_ON_RANDOM_TRUTHS | CONTRADICTED_IN_STUDIES
)
# These are false in the reference itself.
REFUTED = [
    "theorem1.at_threshold",
    "theorem2.printed",
    "discussion.equation3",
    "limits.shared_symbols.printed",
    "limits.two_steps.printed",
    "limits.three_steps.printed",
    "limits.equal_rows.printed",
    "bayes.equation2_attained",
    "settings.zero_with_spares",
    "control.bic",
    "control.two_branches",
    "control.zero_costs_prior",
    "control.joined_channels",
    "control.poisson_variance",
    "control.gaussian_mean_only",
    "control.mean_prior",
    "control.evidence_always_best",
    "control.free_end_optimum",
    "control.no_end_state",
    "control.wrong_eigenvector",
]


def by_id(claims):
    return {claim.id: claim for claim in claims}


def judged_together(*runs):
    return by_id(claim for run in runs for claim in judged(run.with_new_slopes()))


@pytest.fixture(scope="module")
def true_world():
    return judged_together(
        Edited(), Edited(RANDOM), Edited(STUDIES), Edited(SIZES), Edited(LAW), Edited(FAMILIES)
    )


@pytest.fixture(scope="module")
def false_world():
    run = Edited()
    for cell in set(ONE_PARAMETER_SHORT.values()):
        run.tilt(cell, -0.5)
    for cell in ONE_PARAMETER_OVER.values():
        run.tilt(cell, 0.5)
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
    terms.loc[run.rows_of(CONTRADICTED["law.divided"])[-1], "unused_symbols"] = 2
    terms.loc[run.rows_of(CONTRADICTED["law.faint_visits"]), "fewest_visits"] = terms.n
    run["singular"]["exact"] = np.log(run["singular"].n) - 2 * np.log(np.log(run["singular"].n))
    chains = run["chain_fits"]
    in_energies = chains.method.str.endswith("energies")
    chains.loc[in_energies, "log_likelihood"] -= 1
    chains.loc[in_energies, "passes"] *= 1000
    with pytest.MonkeyPatch.context() as patch:
        printed = theory.equation_3
        patch.setattr(theory, "equation_3", lambda K0, M: printed(K0, M) + (K0 * M == 90))
        return judged_together(
            run,
            false_random_truths(),
            false_studies(),
            false_sizes(),
            false_law(),
            false_families(),
        )


def false_random_truths():
    run = Edited(RANDOM)
    for id in "settings.learned_start", "settings.zero_transition":
        run.tilt(CONTRADICTED_ON_RANDOM_TRUTHS[id], -0.5)
    long, drawn = run["long_fits"], run["ensemble_slopes"]
    long.loc[long.K > long.K0, "fitted_log_prob"] += np.log(long["T"])
    run["ensemble_fits"]["predicted_excess"] -= 100
    drawn["slope"] += 0.5
    drawn["verdict_predicted"] = "differs"
    drawn[["n_star", "predicted_visits"]] *= 10
    return run


def false_studies():
    run = Edited(STUDIES)
    slopes, cell = run["exact_slopes"], "truth == 'one-3' and K == 2 and phi0 == 1"
    run.set_first("exact_slopes", f"{cell} and counts_kind == 'expected'", slope=2.5)
    run.set_first("exact_slopes", f"{cell} and counts_kind == 'sampled'", slope=slopes.vb_slope)
    run.set_first("exact_slopes", "truth == 'two-3' and K == 3 and phi0 == 1", slope=3.5)
    run.set_first("exact_slopes", "truth == 'two-2' and K == 3 and phi0 == 4", slope=3.75)
    run.set_first("exact_slopes", "truth == 'one-2' and K == 3", slope=2.0)
    run.set_first("evidence", f"{cell} and counts_kind == 'sampled'", log_evidence=-1e12)

    rows = run["priors"]
    own, is_oversized = rows.K0 == 1, rows.method == "vb"
    rows.loc[own & is_oversized & (rows.phi0 <= 0.5), "error"] += 10 / rows.n
    rows.loc[own & ((is_oversized & (rows.phi0 == 8)) | (rows.method == "bayes")), "error"] -= (
        10 / rows.n
    )
    rows.loc[own & (rows.method == "vb_chosen"), "size"] = 2
    return run


def false_law():
    run = Edited(LAW)
    run["ensemble_fits"]["free_energy"] -= 0.5 * np.log(run["ensemble_fits"].n)
    run["ensemble_slopes"]["slope"] -= 0.5
    run["ensemble_slopes"]["verdict_predicted"] = "differs"
    return run


def false_families():
    run = Edited(FAMILIES)
    run["channel_fits"]["free_energy"] += 3 * np.log(run["channel_fits"].n)
    return run


def false_sizes():
    run = Edited(SIZES)
    run["sizes"]["log_evidence"] = -1.0 * run["sizes"].K
    return run


@pytest.mark.slow
def test_no_claim_is_left_out(true_world):
    assert sorted([*EVERY_CASE, *REFUTED]) == sorted(true_world)


@pytest.mark.parametrize(("id", "case"), EVERY_CASE.items())
def test_one_counter_example_refutes_a_claim_and_is_listed(true_world, false_world, id, case):
    def against(claim):
        return {
            (each.case, each.measured) for each in claim.exceptions if each.verdict == "differs"
        }

    assert false_world[id].verdict == "differs"
    assert any(case in each for each, _ in against(false_world[id]) - against(true_world[id]))


def test_every_stored_claim_has_one_verdict_from_one_run(true_world):
    tables = [
        Edited(folder)["claims"] for folder in (REFERENCE, RANDOM, STUDIES, SIZES, LAW, FAMILIES)
    ]
    assert list(tables[0].id) == list(true_world)
    for table in tables:
        for claim in table.itertuples():
            assert (claim.verdict, claim.run) == (
                true_world[claim.id].verdict,
                true_world[claim.id].run,
            )
            assert claim.verdict != "not tested"


def test_every_mark_of_shaping_names_a_claim(true_world):
    patterns = [each for ids in _SHAPED.values() for each in ids]
    assert [p for p in patterns if not any(fnmatchcase(id, p) for id in true_world)] == []


@pytest.mark.parametrize("id", REFUTED)
def test_a_refuted_claim_has_a_cause_for_every_case(true_world, id):
    assert true_world[id].verdict == "differs"
    assert "unexplained" not in {each.cause for each in true_world[id].exceptions}


@pytest.mark.slow
@pytest.mark.parametrize("column", ["printed", "bic"])
def test_a_refuted_claim_would_agree_if_it_were_true(column):
    run, beyond, studies = Edited(), Edited(RANDOM), Edited(STUDIES)
    for cell in annotated(Edited()).dropna(subset="printed").itertuples():
        run.tilt(cell.cell, getattr(cell, column) - cell.steady)
    for cell in annotated(Edited(RANDOM)).query("truth.str.endswith('zero')").itertuples():
        claimed = cell.predicted if cell.keeps_spares else cell.bic - 0.5 + cell.phi0
        beyond.tilt(cell.cell, claimed - cell.steady)
    run["fits"].loc[run.rows_of(sampled("two-3", 5, 3, 1.5)), "active_states"] = 2
    run["equivalence"]["error"] = run["chain_fits"]["log_likelihood"] = 0.0
    families, drawn = Edited(FAMILIES), beyond["ensemble_slopes"]
    fits = families["channel_fits"]
    own = fits.merge(channel_cells(families))
    wrong = {"categorical": own.n_combinations - 1, "poisson": own.P + own.n_poisson}
    P = np.select([own.family == each for each in wrong], [*wrong.values()], own.P - own.n_gaussian)
    slopes = list(map(theory.equation_8, own.K0, own.K, P + 1, own.phi0))
    fits["free_energy"] = slopes * np.log(fits.n) - fits.true_log_prob - fits.half_score
    means = {name: np.mean(each) for name, each in run.plan.settings["transition_priors"].items()}
    phi0 = drawn.phi0 * drawn.prior.map(means).fillna(1)
    drawn["slope"], drawn["slope_se"] = (
        list(map(theory.equation_8, drawn.K0, drawn.K, drawn.M, phi0)),
        0.0,
    )
    exact = studies["exact_slopes"]
    exact["slope"], exact["slope_se"] = exact.printed_bound.fillna(0), 0.0
    sizes = Edited(SIZES)
    sizes["sizes"]["log_evidence"] = 1.0 * (sizes["sizes"].K == sizes["sizes"].K0)
    two, cells = Edited(LAW), law_cells(Edited(LAW))
    two["ensemble_slopes"].loc[cells.index, "slope"] = cells[["empty", "in use"]].min(axis=1)
    two["ensemble_slopes"]["slope_se"] = 0.0
    claims = judged_together(run, beyond, studies, sizes, two, families)
    ids = [id for id in REFUTED if (id == "control.bic") == (column == "bic")]
    assert {id: claims[id].verdict for id in ids} == dict.fromkeys(ids, "agrees")


def test_a_cause_is_given_only_where_the_fits_show_it(false_world):
    def cause(id):
        cases = false_world[id].exceptions
        return next(each.cause for each in cases if each.case == CONTRADICTED[id])

    assert cause("theorem1.pruned") == "unexplained"
    assert cause("theorem1.active") == "unexplained"  # far lower than its drift
    assert cause("theorem1.threshold").startswith("crossover: 1 of 12 fits")


@pytest.mark.parametrize(
    ("tilt", "is_predicted", "verdict"),
    [
        (0, True, "agrees"),
        (-0.5, True, "differs"),
        (-0.5, False, "differs"),
        (0.7, False, "differs"),
    ],
)
def test_a_drift_is_taken_out_and_an_unknown_one_excuses_nothing(tilt, is_predicted, verdict):
    run, cell = Edited(), sampled("one-3", 4, 4, 4)
    run.tilt(cell, tilt - 0.3)
    run["drifts"]["gain"] += 0.3 * np.log(run["drifts"].n)
    run.keep("drifts", "K > 0" if is_predicted else "K < 0")
    assert annotated(run.with_new_slopes()).set_index("cell").verdict_predicted[cell] == verdict


def test_claims_about_studies_that_a_run_lacks_are_untested():
    run = Edited()
    del run.plan.settings["claims"]
    verdicts = {c.verdict for c in judged(run) if c.evidence == "priors.csv"}
    assert verdicts == {"not tested"}


def test_identities_of_formulas_are_labelled(true_world):
    labelled = {id for id, claim in true_world.items() if claim.claim.startswith(FORMULAS)}
    assert labelled == {"discussion.formulas", "proof.equation11"}


def test_a_claim_about_small_priors_needs_the_largest_of_them():
    def verdict(tried):
        run = Edited(STUDIES)
        run["priors"]["error"] = 0.0
        run.keep("priors", f"phi0 in {tried}")
        return by_id(priors.claims(run))["priors.pruning_is_free_early"].verdict

    assert (verdict([0.01, 0.5]), verdict([0.01])) == ("agrees", "inconclusive")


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
    assert (RULE.allowance, lax.allowance) == (0.1, 0.25)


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


@pytest.mark.slow
def test_a_miss_of_the_law_is_the_searchs_if_a_lower_free_energy_would_mend_it():
    def why(column):
        run = Edited(LAW)
        fits, slopes = run["ensemble_fits"], run["ensemble_slopes"]
        cell = law_cells(run).query("not is_miss and branch == 'empty'").iloc[0]
        rows = fits[(fits.ensemble == cell.ensemble) & (fits.truth == cell.truth)]
        for each in {"free_energy", *column}:
            fits.loc[rows.index, each] += 0.5 * np.log(rows.n)
        slopes.loc[cell.name, "slope"] += 0.5
        slopes.loc[cell.name, "finite_slope"] += 0.5 * ("predicted_excess" in column)
        return law_cells(run).why[cell.name].split(":")[0]

    assert (why([]), why(["predicted_excess"])) == ("the search", "finite n")
