"""HMMs against hmmlearn, and the CRF against python-crfsuite.

Run as `python -m benchmarks.sequences [PART ...]`, with ODDSMITH_DATA set for the CRF parts.
"""

import json
import logging
import os
import resource
import subprocess
import sys
import tempfile
import time
import warnings
from pathlib import Path

import numpy as np

import oddsmith
from benchmarks.harness import race
from oddsmith.readers.text import read_text

N_STATES, N_COLUMNS, N_SYMBOLS, N_ITERATIONS = 8, 2, 20, 5
SHAPES = {
    "long": ("1,000 x 1,000 steps", np.full(1000, 1000), 8),
    "short": ("20,000 ragged, 2 to 30 steps", np.random.default_rng(0).integers(2, 31, 20_000), 25),
    "single": ("one of 1,000,000 steps", np.array([1_000_000]), 4),
}


def hmm_pair(emission, n_steps):
    """Data, and two functions that each make a model with the same start."""
    from hmmlearn import hmm

    random = np.random.default_rng(0)
    start = np.full(N_STATES, 1 / N_STATES)
    moves = 0.7 * np.eye(N_STATES) + 0.3 * random.dirichlet(np.ones(N_STATES), N_STATES)
    if emission == "gaussian":
        means = random.normal(0, 2, (N_STATES, N_COLUMNS))
        given = {"means": means, "covariances": np.ones_like(means)}
    else:
        given = {"probabilities": random.dirichlet(np.ones(N_SYMBOLS), N_STATES)}
    X, _ = oddsmith.HMM.from_parameters(start, moves, **given).sample(n_steps)
    guess = (moves + 1 / N_STATES) / 2

    def ours():
        inits = {f"{name}_init": value for name, value in given.items()}
        options = {"emission": emission, "max_iter": N_ITERATIONS, "tol": 0}
        return oddsmith.HMM(N_STATES, start_init=start, transitions_init=guess, **inits, **options)

    def peer():
        options = {"n_iter": N_ITERATIONS, "tol": -np.inf, "implementation": "scaling"}
        if emission == "gaussian":
            model = hmm.GaussianHMM(N_STATES, covars_prior=0, init_params="", **options)
            model.means_, model.covars_ = given["means"], given["covariances"]
        else:
            model = hmm.CategoricalHMM(N_STATES, init_params="", **options)
            model.emissionprob_ = given["probabilities"]
        model.startprob_, model.transmat_ = start, guess
        return model

    return X, ours, peer


def baum_welch(shape, emission):
    name, lengths, target = SHAPES[shape]
    X, ours, peer = hmm_pair(emission, lengths.sum())
    fitted = ours().fit(X, lengths=lengths), peer().fit(X, lengths)
    np.testing.assert_allclose(fitted[0].transitions_, fitted[1].transmat_, atol=1e-8, rtol=0)
    race(
        f"Baum-Welch, {emission}, {name}",
        lambda: ours().fit(X, lengths=lengths),
        lambda: peer().fit(X, lengths),
        target,
        repeats=1,
    )


def viterbi(shape, emission):
    name, lengths, _ = SHAPES[shape]
    X, ours, peer = hmm_pair(emission, lengths.sum())
    model, other = ours().fit(X, lengths=lengths), peer()
    other.startprob_, other.transmat_ = model.start_, model.transitions_
    if emission == "gaussian":
        other.means_, other.covars_ = model.means_, model.covariances_
    else:
        other.emissionprob_ = np.transpose(list(model.probabilities_["x0"].values()))
    # Discrete symbols leave some paths exactly tied.
    assert np.mean(model.predict(X, lengths=lengths) == other.predict(X, lengths)) > 0.999
    race(
        f"Viterbi, {emission}, {name}",
        lambda: model.predict(X, lengths=lengths),
        lambda: other.predict(X, lengths),
        5,
    )


def conll(part):
    path = Path(os.environ["ODDSMITH_DATA"]) / "sequences" / f"conll2000-{part}.txt.gz"
    blocks = read_text(path).strip().split("\n\n")
    rows = [[line.split() for line in block.split("\n")] for block in blocks]
    return [[row[:2] for row in own] for own in rows], [[row[2] for row in own] for own in rows]


def feature_dicts(sentence):
    """The usual windows of words and tags."""
    words, tags = (["", "", *column, "", ""] for column in zip(*sentence, strict=True))
    runs = [("w", words, 1, 2), ("w", words, 2, 1), *(("t", tags, n, 2) for n in (1, 2, 3))]
    windows = [
        (sys.intern(f"{name}{length}[{first}]"), column, 2 + first, 2 + first + length)
        for name, column, length, reach in runs
        for first in range(-reach, reach - length + 2)
    ]
    return [
        {key: "|".join(column[at + a : at + b]) for key, column, a, b in windows}
        for at in range(len(sentence))
    ]


def train_peer(X, y):
    import pycrfsuite

    trainer = pycrfsuite.Trainer("lbfgs", {"c2": 1.0}, verbose=False)
    for tokens, labels in zip(X, y, strict=True):
        trainer.append(tokens, labels)
    with tempfile.TemporaryDirectory() as folder:
        trainer.train(f"{folder}/model")
    last = trainer.logparser.last_iteration
    return last["loss"], last["num"]


def train_ours(X, y):
    model = oddsmith.CRF(c2=1.0).fit(X, y)
    return model.loss_, model.n_iter_


def measure_crf(side):
    """In a process of its own, so that the peak of its resident memory is this side's alone."""
    train = {"ours": train_ours, "peer": train_peer}[side]
    sentences, y = conll("train")
    X = list(map(feature_dicts, sentences))
    train(X[:20], y[:20])  # loads the libraries
    before, began = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss, time.perf_counter()
    loss, n_iter = train(X, y)
    seconds, peak = time.perf_counter() - began, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    print(json.dumps([seconds, loss, n_iter, (peak - before) / 1024, peak / 1024]))


def crf():
    results = {}
    for side in ("ours", "peer"):
        job = f"from benchmarks.sequences import measure_crf; measure_crf({side!r})"
        results[side] = json.loads(subprocess.check_output([sys.executable, "-c", job]))
        print(
            "CRF, CoNLL-2000, {}: {:.1f} s, loss {:.2f} after {} iterations, "
            "{:.0f} MB for the fit, {:.0f} MB in all".format(side, *results[side]),
            flush=True,
        )
    ours, peer = results.values()
    assert ours[1] <= peer[1] * (1 + 1e-5)
    print(
        f"{peer[0] / ours[0]:.1f}x (target 2.5x), {ours[3] / peer[3]:.2f} of the memory (target 1)"
    )


def chunking():
    train, test = conll("train"), conll("test")
    model = oddsmith.CRF(templates="window").fit(*train)
    print(
        f"Chunk F1, templates='window': {100 * model.chunk_scores(*test)['f1']:.2f} (target 93.6)"
    )
    train, test = ((map(feature_dicts, X), y) for X, y in (train, test))
    model = oddsmith.CRF().fit(*train)
    print(f"Chunk F1, word and tag windows alone: {100 * model.chunk_scores(*test)['f1']:.2f}")


def each(job, shapes):
    return lambda: [job(shape, kind) for shape in shapes for kind in ("gaussian", "categorical")]


PARTS = {
    **{shape: each(baum_welch, [shape]) for shape in SHAPES},
    "viterbi": each(viterbi, SHAPES),
    "crf": crf,
    "chunking": chunking,
}

if __name__ == "__main__":
    warnings.filterwarnings("ignore", "EM stopped")
    logging.disable(logging.WARNING)
    for part in sys.argv[1:] or PARTS:
        PARTS[part]()
