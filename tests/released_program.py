"""A program written against the manual of the first release: its library and its command.

`stored/answers-0.1.json` is what that release printed for it: `python released_program.py`.
Add no call here. A later release gets a program of its own.
"""

import contextlib
import gzip
import io
import json
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

import vbhmm
from vbhmm import HMM, VBHMM, BoltzmannChain, Sequences, plots, theory
from vbhmm.cli import main

STORED = Path(__file__).parent / "stored"
RUNS = ["aaaaaaabbbbbbb", "bbbbbaaaaaaaab", "aaaabbbbbbaaaa", "bbbbbbbbbaaaab"]
FILES = {
    "a.fa": ">p\nACGN\nTT\n>q\nga\n",
    "a.txt": "The cat, the hat\nA cat\n",
    "wide.csv": "who,w,t1,t2,t3\np,2,A,-,B\nq,1,b,,\n",
    "long.tsv": "who\twhen\twhat\np\t2\tB\np\t1\tA\nq\t1\tB\n",
    "bare.csv": "A,B\nB,B\n",
    "runs.txt": "\n".join(RUNS * 3).upper(),
}


def plain(value):
    if isinstance(value, Sequences):
        return plain([list(value), value.alphabet, value.counts, value.names])
    if isinstance(value, pd.DataFrame):
        table = value.reset_index().astype(object)
        return {str(name): plain(list(table[name].where(table[name].notna()))) for name in table}
    if isinstance(value, dict):
        return {str(key): plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple | np.ndarray):
        return [plain(item) for item in value]
    return value.item() if isinstance(value, np.generic) else value


def sequences():
    yield "labels", Sequences([["a", None, "b"], ["b"]], [3, 1], "abc", names=["p", "q"])
    yield "words", Sequences(["to", "be", "to"])
    yield "string", Sequences("aba")
    yield "series", Sequences(pd.Series([2, pd.NA, 1], dtype="Int64"))
    yield "frame", Sequences(pd.DataFrame([["a", "b"], ["b", np.nan]]))
    yield "column", Sequences(np.array([[0], [1], [1]]), lengths=[1, 2])


def reading():
    Path("a.txt.gz").write_bytes(gzip.compress("é e\n".encode("cp1252")))
    yield "fasta", vbhmm.read("a.fa")
    yield "fasta with N", vbhmm.read("a.fa", format="fasta", missing="")
    yield "words", vbhmm.read("a.txt")
    yield "letters", vbhmm.read("a.txt", tokens="letters", fold_case=True)
    yield "characters", vbhmm.read("a.txt", format="text", tokens="characters")
    yield "gzip", vbhmm.read("a.txt.gz", encoding="cp1252")
    yield "wide", vbhmm.read("wide.csv", columns="t1:t3", id="who", weight="w", missing="-")
    yield "long", vbhmm.read("long.tsv", format="long", id="who", time="when", symbol="what")
    yield "no header", vbhmm.read("bare.csv", header=False, columns="1:2")


def known_models():
    hmm = HMM(start=[1, 0], transition=[[0.7, 0.3], [0, 1]], emission=[[0.9, 0.1], [0.2, 0.8]])
    chain = BoltzmannChain([0, 1], [[0, 2], [1, -1]], [[0, 1.5], [2, 0]], alphabet=[0, 1])
    data = [[0, 1, 1], [1, None, 0, 0]]
    for name, model in (("hmm", hmm), ("chain", chain)):
        for end in (None, 1):
            for method in ("log_prob", "decode", "marginals"):
                yield f"{name}.{method} {end}", getattr(model, method)(data, end_state=end)
        drawn, states = model.sample_paths(3, 4, random_state=0, end_state=1)
        yield f"{name}.sample", [len(model.sample(2, 5, 0)), drawn.lengths, states[:, -1]]
    yield "forecast", hmm.forecast(data, horizon=2)
    yield "expected_counts", hmm.expected_counts(n=100, length=2)
    yield "sample_counts", hmm.sample_counts(n=10**10, length=5, random_state=0).counts.sum()
    yield "log_partition", [chain.log_partition(5), chain.log_partition(length=5, end_state=0)]
    yield "log_end_factor", chain.log_end_factor()
    for name, same in (("free", chain.to_hmm()), ("stop", BoltzmannChain.from_hmm(hmm).to_hmm(1))):
        yield f"to_hmm {name}", [same.start, same.transition, same.emission]


def answers_of(model, data):
    names = "start_posterior transition_posterior emission_posterior alphabet n_states"
    names += " n_active_states free_energy converged hit_max_states"
    return {name: getattr(model, f"{name}_") for name in names.split()} | {
        "params": model.get_params(),
        "sizes": model.free_energy_by_size_[model.n_states_],
        "hmm": model.hmm_.transition,
        "log_prob": model.log_prob(data),
        "score": model.score(data),
        "decode": model.decode(data),
        "state_probabilities": model.state_probabilities(data),
        "forecast": model.forecast(data, horizon=2),
        "sample": model.sample(n_sequences=2, length=3, random_state=0).lengths,
        "tables": [model.transition_table(), model.emission_table()],
        "intervals": model.credible_intervals(level=0.9),
    }


def stored_models():
    data = [["a", None, "b"], ["b"]]
    yield "of the command", answers_of(vbhmm.load(STORED / "fitted-0.1"), data)
    data = [[("x", 1), 2.5, True], ["é"]]
    yield "of the library", answers_of(vbhmm.load(STORED / "model-0.1.json"), data)


def fits():
    """Each of these has one optimum, which any search must find."""
    data, seen = Sequences([list(run) for run in RUNS], counts=[9, 7, 5, 3]), []
    arguments = {
        "defaults": {},
        "priors": {"transition_prior": 0.5, "emission_prior": 2, "start_prior": 3, "max_states": 4},
        "first": {"n_states": 2, "start": "first", "max_iter": 400, "random_state": 5, "n_jobs": 1},
        "left-to-right": {"n_states": 2, "topology": "left-to-right"},
        "array": {"n_states": 2, "emission_prior": [[1, 0], [0.5, 2]]},
    }
    for name, given in arguments.items():
        model = VBHMM(**given).set_params(tol=1e-9)
        model.fit(data, progress=lambda size, free_energy: seen.append(size))
        yield name, [model.free_energy_, model.hmm_.transition, model.hmm_.emission, min(seen)]
    model.save("saved.json")
    yield "saved", vbhmm.load("saved.json").free_energy_
    yield "hmmlearn's way", VBHMM(1).fit([[0], [1], [1]], lengths=[1, 2]).free_energy_
    figures = [plots.transition_graph(model), plots.emission_heatmap(model)]
    figures += [plots.decoded_paths(model, data), plots.free_energy_by_size(model)]
    yield "plots", [type(figure).__name__ for figure in figures]
    exact = vbhmm.log_evidence([0, 0, 1], n_states=1, n_particles=64, n_runs=8, random_state=0)
    is_right = abs(exact.value - np.log(1 / 12)) < 4 * exact.standard_error
    yield "log_evidence", [is_right, exact.reliable, exact.doubts]


def formulas():
    yield "bounds", [theory.equation_2(2, 4, 3), theory.equation_3(2, 3)]
    yield "theorems", [theory.equation_8(2, 4, 3, 0.1), theory.equation_14(2, 4, 3)]
    yield "corrected", theory.corrected_left_to_right(2, 4, 3, 0.1, 5)
    yield "others", [theory.threshold(2, 4, 3), theory.bic(4, 3), theory.bic(4, 3, "left-to-right")]


def commands():
    def run(line, *more):
        with contextlib.redirect_stdout(io.StringIO()) as output:
            status = main([*line.split(), *map(str, more)])
        return status, io.StringIO(output.getvalue())

    line = "fit runs.txt --out fit --quiet --format text --tokens characters --fold-case --states 2"
    line += " --max-states 3 --transition-prior 1 --emission-prior 1 --start-prior 1 --start learn"
    yield "fit", run(f"{line} --topology full --seed 1 --jobs 1 --encoding utf-8 --missing x")[0]
    yield "files", [Path("fit", name).is_file() for name in ("model.json", "summary.html")]
    yield "tables", [pd.read_csv(f"fit/{name}.csv").head(16) for name in ("paths", "segments")]
    model = STORED / "fitted-0.1"
    table = "wide.csv --columns t1:t3 --id who --weight w"
    yield "decode", pd.read_csv(run("decode", model, *table.split())[1])
    yield "score", pd.read_csv(run("score", model, *table.split())[1])
    table = "long.tsv --id who --time when --symbol what --horizon 2"
    yield "forecast", pd.read_csv(run("forecast", model / "model.json", *table.split())[1])
    yield "bare", pd.read_csv(run("score --no-header --columns 1:2", model, "bare.csv")[1])
    run("sample --sequences 2 --length 3 --seed 1 --out drawn.csv", model)
    drawn = pd.read_csv("drawn.csv")
    yield "sample", [list(drawn)[:4], drawn[["sequence", "position"]]]
    yield "bad input", [run("fit nowhere.txt --out none")[0], run("verify fit")[0]]


PARTS = (sequences, reading, known_models, stored_models, fits, formulas, commands)


def answers(part):
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        for name, text in FILES.items():
            Path(name).write_text(text, encoding="utf-8")
        return plain(dict(part()))


if __name__ == "__main__":
    print(json.dumps({part.__name__: answers(part) for part in PARTS}))
