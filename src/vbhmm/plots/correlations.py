"""How the Gaussian channels go together in each state."""

import numpy as np
from matplotlib.figure import Figure

from vbhmm.display.style import literal_theme, panels
from vbhmm.estimator import Model, posterior_of
from vbhmm.plots import legends
from vbhmm.plots.legends import StateNames

_MOST_STATES, _MOST_LABELS = 12, 10


@literal_theme()
def correlations(model: Model, *, state_names: StateNames = None) -> Figure:
    """The correlations of the Gaussian channels, with a panel for each of up to twelve states.

    Parameters
    ----------
    model : VBHMM or Posterior
        A fitted model with Gaussian channels.
    state_names : list, optional
        For the first so many states.

    Returns
    -------
    matplotlib.figure.Figure

    Examples
    --------
    >>> import numpy as np
    >>> from vbhmm import VBHMM, plots
    >>> x = np.random.default_rng(0).multivariate_normal([0, 0], [[1, 0.8], [0.8, 1]], 500)
    >>> plots.correlations(VBHMM(1).fit(x)).savefig("figure.pdf")
    """
    table, names = (
        (model := posterior_of(model)).correlation_table(),
        legends.of_states(model, state_names),
    )
    size = table.shape[1]
    ticks = np.arange(0, size, -(-size // _MOST_LABELS))
    labels = [legends.label(table.columns[each]) for each in ticks]
    figure, row = panels(min(model.n_states, _MOST_STATES), 3.1, 2.9)
    for axes, matrix, name in zip(
        row, table.to_numpy().reshape(-1, size, size), names, strict=False
    ):
        image = axes.imshow(matrix, cmap="RdBu_r", vmin=-1, vmax=1, interpolation="nearest")
        axes.set_xticks(ticks, labels, rotation=90, size="x-small")
        axes.set_yticks(ticks, labels, size="x-small")
        axes.set_title(f"state {name}")
    figure.colorbar(image, ax=row, label="correlation", shrink=0.7)
    return figure
