"""Speed against hmmlearn, and growth with the size of the data.

uv run python benchmarks/speed.py [--data DIR] [SECTION ...]
"""

import argparse
from pathlib import Path

import numpy as np
from common import PEER_NAMES, column, peer, print_setup, random_hmm, set_dirichlets, table, timed
from hmmlearn.hmm import CategoricalHMM
from hmmlearn.vhmm import VariationalGaussianHMM
from numpy.testing import assert_allclose

from vbhmm import HMM, VBHMM, Sequences, read
from vbhmm.emissions.emissions import Emissions
from vbhmm.emissions.gaussian import Gaussian
from vbhmm.inference.layout import Counts
from vbhmm.inference.trellis import Trellis
from vbhmm.optimize.objective import Objective

# sequences, shortest and longest length, symbols, states
WORKLOADS = {
    "2,000 sequences of 50 to 500, M=20, K=8": (2000, 50, 500, 20, 8),
    "one sequence of 10⁶, M=4, K=4": (1, 10**6, 10**6, 4, 4),
    "one sequence of 10⁵, M=27, K=32": (1, 10**5, 10**5, 27, 32),
    "712 sequences of 72, M=6, K=8": (712, 72, 72, 6, 8),
    "10⁵ sequences of 5, M=3, K=4": (10**5, 5, 5, 3, 4),
}
TWO = HMM([1, 0], [[0.7, 0.3], [0.4, 0.6]], [[0.8, 0.15, 0.05], [0.1, 0.25, 0.65]])


def workload(n_sequences, shortest, longest, n_symbols, n_states, stay=0.5):
    """Uniform symbols, which share the fewest prefixes, and the posterior of a random model."""
    rng = np.random.default_rng(0)
    lengths = rng.integers(shortest, longest + 1, n_sequences)
    data = Sequences.from_codes(
        rng.integers(n_symbols, size=lengths.sum(), dtype=np.uint8),
        lengths,
        None,
        tuple(range(n_symbols)),
    )
    hmm = random_hmm(n_states, n_symbols, rng, stay)
    counts = Counts(hmm.start, hmm.transition, hmm.emission).times(lengths.sum() / n_states)
    return data, Counts(*map(np.ones_like, counts)), counts


def our_iteration(data, prior, counts, repeats):
    setup, objective = timed(
        lambda: Objective.plain(Trellis(data), Emissions.of_symbols(data.alphabet), prior)
    )
    packed = objective.pack(counts)[None]
    objective.evaluate(packed)
    return setup, *timed(lambda: objective.evaluate(packed), repeats)


def iteration(folder=None):
    def row(name, data, prior, counts):
        setup, ours, points = our_iteration(data, prior, counts, repeats=7)
        posterior = [*map(np.add, prior, counts)]
        model, arguments = peer(*prior.emission.shape, n_iter=1, init_params=""), column(data)
        theirs, _ = timed(
            lambda: set_dirichlets(model, prior, posterior).fit(*arguments),
            1 if len(data) > 10**4 else 5,
        )
        updated = Counts(*(getattr(model, f"{name}_posterior_") for name in PEER_NAMES))
        assert_allclose(points.free_energy[0], -model.monitor_.history[-1], rtol=1e-9)
        assert_allclose(prior.flat() + points.expected[0], updated.flat(), rtol=1e-9)
        return (
            name,
            f"{theirs * 1e3:.1f}",
            f"{ours * 1e3:.2f}",
            f"{theirs / ours:,.1f}",
            f"{setup * 1e3:.0f}",
        )

    def rows():
        for name, shape in WORKLOADS.items():
            yield row(name, *workload(*shape))
        if folder:
            mvad = read(folder / "mvad.csv", columns="Jul.93:Jun.99")
            yield row(
                "mvad, real data of the shape 712 × 72", mvad, *workload(712, 72, 72, 6, 8)[1:]
            )
        yield row(
            "10⁶, M=4, K=4, states lasting 10⁴ steps", *workload(1, 10**6, 10**6, 4, 4, 0.9999)
        )
        yield row(
            "10⁵, M=27, K=32, states lasting 10⁴ steps", *workload(1, 10**5, 10**5, 27, 32, 0.9999)
        )

    table(
        "One VB iteration",
        ["workload", "hmmlearn, ms", "vbhmm, ms", "ratio", "our set-up, once a fit, ms"],
        rows(),
    )


def gaussian():
    def row(n_sequences, length, n_states, stay=0.5):
        rng = np.random.default_rng(0)
        x = rng.normal(size=(n_sequences, length))
        data = Sequences.from_channels({"x": x}, {"x": "gaussian"})
        as_they_are = Gaussian("x", centre=0, scale=1, resolution=0)  # as hmmlearn takes them
        emissions = Emissions([as_they_are])
        n, means = np.full(n_states, x.size / n_states), rng.normal(size=n_states)
        hmm = random_hmm(n_states, 1, rng, stay)
        emission = np.column_stack([n, n * means, n * (means**2 + 1)])
        counts = Counts(hmm.start * n_sequences, hmm.transition * n, emission)
        prior = Counts(np.ones(n_states), np.ones((n_states,) * 2), emissions.prior(emission))
        objective = Objective.plain(Trellis(data), emissions, prior)
        ours, points = timed(lambda: objective.evaluate(objective.pack(counts)[None]), 7)

        def their_iteration():
            model = VariationalGaussianHMM(
                n_states, "spherical", n_iter=1, init_params="", implementation="scaling"
            )
            for when, own in (("prior", counts.times(0)), ("posterior", counts)):
                weight, total, squares = (prior.emission + own.emission).T
                values = {
                    "startprob": prior.start + own.start,
                    "transmat": prior.transition + own.transition,
                    "beta": weight,
                    "means": (total / weight)[:, None],
                    "dof": 1 + own.emission[:, 0],
                    "scale": squares - total**2 / weight,
                }
                for name, value in values.items():
                    setattr(model, f"{name}_{when}_", value)
            return model.fit(x.reshape(-1, 1), data.lengths).monitor_.history[-1]

        theirs, bound = timed(their_iteration, 3)
        omitted = x.size * np.log(2 * np.pi) / 2  # by hmmlearn
        assert_allclose(points.free_energy[0], omitted - bound, rtol=1e-9)
        name = f"{n_sequences:,} of {length:,} steps, K={n_states}" + ", lasting" * (stay > 0.5)
        return name, f"{theirs * 1e3:.1f}", f"{ours * 1e3:.2f}", f"{theirs / ours:.1f}"

    shapes = (1, 10**6, 4), (1, 10**5, 16), (1000, 100, 4), (1, 1000, 2), (1, 6000, 3, 0.99)
    header = ["sequences", "hmmlearn, ms", "vbhmm, ms", "ratio"]
    table("One VB iteration on measurements", header, (row(*shape) for shape in shapes))


def long_sequence():
    def rows():
        for name in list(WORKLOADS)[1:3]:
            data, _, counts = workload(*WORKLOADS[name])
            hmm = HMM(*(part / part.sum(axis=-1, keepdims=True) for part in counts))
            model = CategoricalHMM(
                hmm.n_states, n_features=len(hmm.alphabet), implementation="scaling"
            )
            model.startprob_, model.transmat_, model.emissionprob_ = (
                hmm.start,
                hmm.transition,
                hmm.emission,
            )
            yield from compare(name, data, hmm, model)

    def compare(name, data, hmm, model):
        x = column(data)[0]
        (ours, value), (theirs, expected) = (
            timed(lambda: hmm.log_prob(data), 5),
            timed(lambda: model.score(x), 5),
        )
        assert_allclose(value, expected, rtol=1e-9)
        yield name, "likelihood", f"{theirs * 1e3:.0f}", f"{ours * 1e3:.0f}", f"{theirs / ours:.1f}"
        (ours, paths), (theirs, best) = (
            timed(lambda: hmm.decode(data), 5),
            timed(lambda: model.decode(x), 5),
        )
        path = paths[0]
        steps = (
            np.log(hmm.transition)[path[:-1], path[1:]].sum()
            + np.log(hmm.emission)[path, data.codes].sum()
        )
        assert_allclose(np.log(hmm.start[path[0]]) + steps, best[0], rtol=1e-9)
        yield name, "Viterbi", f"{theirs * 1e3:.0f}", f"{ours * 1e3:.0f}", f"{theirs / ours:.1f}"

    table("One long sequence", ["workload", "task", "hmmlearn, ms", "vbhmm, ms", "ratio"], rows())


def sampling():
    def row(n_states):
        hmm = random_hmm(n_states, 4, np.random.default_rng(0))
        long, short = (timed(lambda n=n: hmm.sample(n, 10**6 // n, 0), 7)[0] for n in (1, 10**4))
        return n_states, f"{short * 1e3:.0f}", f"{long * 1e3:.0f}", f"{short / long:.2f}"

    header = ["K", "10⁴ sequences of 100, ms", "one of 10⁶, ms", "ratio"]
    table("Sampling", header, map(row, (4, 32)))


def counted(n=10**4):
    data = TWO.sample(n, 5, random_state=0)
    ours, model = timed(
        lambda: VBHMM(4, transition_prior=0.1, emission_prior=1, start="first").fit(data), 3
    )
    prior = Counts(np.array([1, 1e-12, 1e-12, 1e-12]), np.full((4, 4), 0.1), np.ones((4, 3)))

    def run(seed):
        rng = np.random.default_rng(seed)
        posterior = prior.start, *(rng.dirichlet(np.ones(size), 4) * n for size in (4, 3))
        fitted = set_dirichlets(peer(4, 3, n_iter=500, init_params=""), prior, posterior)
        return -fitted.fit(*column(data)).monitor_.history[-1]

    theirs, reached = timed(lambda: min(map(run, range(5))))
    header = ["n", "hmmlearn, 5 starts, s", "vbhmm, s", "ratio", "hmmlearn ends higher by, nats"]
    row = (
        f"{n:,}",
        f"{theirs:.0f}",
        f"{ours:.2f}",
        f"{theirs / ours:,.0f}",
        f"{reached - model.free_energy_:.2f}",
    )
    table("Counted patterns: K₀=2, K=4, M=3, T=5, φ₀=0.1", header, [row])


def growth():
    def rows():
        for name, (n_sequences, shortest, longest, *sizes) in WORKLOADS.items():
            larger = (
                (1, 10 * shortest, 10 * longest)
                if n_sequences == 1
                else (10 * n_sequences, shortest, longest)
            )
            small, large = (
                our_iteration(*workload(*shape, *sizes), repeats=3)[1]
                for shape in ((n_sequences, shortest, longest), larger)
            )
            yield (
                f"an iteration: {name}",
                f"{small * 1e3:.2f}",
                f"{large * 1e3:.2f}",
                f"{large / small:.1f}",
            )
        for n in (10**4, 10**9):
            small, large = (
                timed(
                    lambda size=size: VBHMM(
                        4, transition_prior=0.1, emission_prior=1, start="first"
                    ).fit(TWO.sample_counts(size, 5, 0)),
                    3,
                )[0]
                for size in (n, 10 * n)
            )
            yield (
                f"a fit of counted patterns, n={n:.0e}",
                f"{small * 1e3:.0f}",
                f"{large * 1e3:.0f}",
                f"{large / small:.1f}",
            )
        alone, mixed = workload(1, 10**6, 10**6, 4, 4), workload(1, 1_100_000, 1_100_000, 4, 4)
        mixed[0].lengths, mixed[0].counts = np.array([10**6] + [20] * 5000), np.ones(5001)
        small, large = (our_iteration(*each, repeats=3)[1] for each in (alone, mixed))
        yield (
            "10⁶ alone, then with 5,000 of length 20 (1.1 times the data)",
            f"{small * 1e3:.1f}",
            f"{large * 1e3:.1f}",
            f"{large / small:.1f}",
        )

    table("Ten times the data", ["task", "ms", "ms at ten times", "ratio"], rows())


if __name__ == "__main__":
    sections = {
        each.__name__: each
        for each in (iteration, gaussian, long_sequence, sampling, growth, counted)
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sections", nargs="*", help=f"default: {' '.join(sections)}")
    parser.add_argument("--data", type=Path, help="a folder with mvad.csv")
    options = parser.parse_args()
    print_setup()
    for name in options.sections or sections:
        sections[name](*([options.data] if name == "iteration" else []))
