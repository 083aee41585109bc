"""The study of priors, with a panel for each group of truths."""

from matplotlib.figure import Figure

from vbhmm.display.style import GREY, panels, series_styles, shared_legend
from vbhmm.study.estimates.prior_summary import DEFAULT_PHI0, averaged, paired, scored
from vbhmm.study.plan.verdicts import ONE_PARAMETER
from vbhmm.study.stored.tables import Run


def selection(run: Run) -> Figure:
    return _share_found(run, "vb_chosen")


def counting(run: Run) -> Figure:
    return _share_found(run, "vb")


def _share_found(run: Run, method: str) -> Figure:
    groups = list(scored(run).groupby("group"))
    figure, axes = panels(len(groups), width=3.1, height=2.4)
    for each, (group, rows) in zip(axes, groups, strict=True):
        own, bic = rows[rows.method == method], rows[rows.method == "ml_bic"]
        priors = averaged(own, own.found, "phi0", "n").groupby("phi0")
        for place, ((phi0, points), style) in enumerate(zip(priors, series_styles(), strict=False)):
            beside = points.n * 1.06 ** (place - len(priors) / 2)
            label = f"φ₀ = {phi0:g}"
            each.errorbar(
                beside,
                points["mean"],
                points["sem"],
                ms=3,
                lw=0.9,
                elinewidth=0.5,
                label=label,
                **style,
            )
        points = averaged(bic, bic.found, "n")
        each.plot(points.n, points["mean"], "x--", ms=4, lw=1, color="black", label="BIC")
        each.set(title=group, xscale="log", xlabel="sequences, n", ylim=(-0.05, 1.05))
        each.set_ylabel("share that gives K₀")
    return shared_legend(figure)


def error(run: Run) -> Figure:
    table = scored(run)
    base = min(table.phi0.dropna(), key=lambda phi0: abs(phi0 - DEFAULT_PHI0))
    groups = list(table.groupby("group"))
    figure, axes = panels(len(groups), width=3.1, height=2.4)
    for each, (group, rows) in zip(axes, groups, strict=True):
        default = rows[(rows.method == "vb_chosen") & (rows.phi0 == base)]
        sizes = {"vb_chosen": "size chosen", "vb": "largest size"}
        for (method, label), style in zip(sizes.items(), series_styles(), strict=False):
            pairs = paired(rows[rows.method == method], default)
            points = averaged(pairs, pairs.loss - pairs.loss_other, "phi0")
            each.errorbar(
                points.phi0, points["mean"], points["sem"], ms=3.5, lw=1, label=label, **style
            )
        each.axhspan(-ONE_PARAMETER, ONE_PARAMETER, color="0.92", lw=0)
        each.axhline(0, color=GREY, lw=0.8)
        each.set(title=group, xscale="log", xlabel="transition prior φ₀")
        each.set_ylabel(f"n · KL over φ₀ = {base:g}")
        each.set_xticks(points.phi0, [f"{phi0:g}" for phi0 in points.phi0])
        each.minorticks_off()
    return shared_legend(figure)
