"""Alignments for the tests, and NumPy's view of what tdf-msa makes of them."""

import sys

import numpy as np
from safetensors import safe_open

LETTERS = "ARNDCQEGHILKMFPSTWYV-"
COUPLED = [(2, 13), (5, 17)]


def family(query, depth, seed):
    """Random relatives of the query, in which the COUPLED columns change together."""
    random = np.random.default_rng(int(seed))
    rows = np.tile([LETTERS.index(letter) for letter in query], (int(depth), 1))
    changed = random.random(rows[1:].shape) < 0.5
    rows[1:][changed] = random.integers(len(LETTERS), size=changed.sum())
    for i, j in COUPLED:
        rows[1:, i] = random.integers(4, size=len(rows) - 1)
        rows[1:, j] = rows[1:, i] + 7
    rows[-3:] = rows[1]
    for number, row in enumerate(rows):
        print(f">{f'row{number}' if number else 'query'}\n" + "".join(LETTERS[k] for k in row))


def check(alignment, path):
    """The record against the plain definition: weights, frequencies and the whole inverse covariance."""
    rows = np.array([[LETTERS.index(c) for c in line.strip()] for line in open(alignment) if line[0] != ">"])
    length = rows.shape[1]
    covered, same = (rows < 20).sum(1), ((rows == rows[0]) & (rows < 20)).sum(1)
    rows = rows[(covered >= length // 2) & (same >= 0.15 * covered - 1e-6)]
    x = np.eye(21)[rows].reshape(len(rows), -1)
    weights = 1 / (x @ x.T >= 0.8 * length - 1e-6).sum(1)
    covariance = np.cov(x.T, aweights=weights, bias=True)
    inverse = np.linalg.inv(covariance + 4.5 / np.sqrt(weights.sum()) * np.eye(len(covariance)))
    norms = np.sqrt((inverse.reshape(length, 21, length, 21)[:, :20, :, :20] ** 2).sum((1, 3)))
    np.fill_diagonal(norms, 0)
    scores = norms - np.outer(norms.sum(0), norms.sum(0)) / norms.sum()
    np.fill_diagonal(scores, 0)
    scores /= np.sqrt((scores[np.triu_indices(length, 3)] ** 2).mean())
    with safe_open(path, "np") as record:
        assert int(record.metadata()["msa_rows"]) == len(rows)
        assert abs(float(record.metadata()["msa_effective"]) - weights.sum()) < 0.06
        np.testing.assert_allclose(record.get_tensor("couplings"), scores, atol=5e-3)
        profile = np.average(x, 0, weights).reshape(length, 21)[:, :20]
        np.testing.assert_allclose(record.get_tensor("profile"), profile, atol=1e-5)
        chosen, contacts = record.get_tensor("rows"), np.triu(record.get_tensor("contacts"), 1)
    assert (chosen[0] == rows[0]).all() and len(np.unique(chosen, axis=0)) == len(chosen) > 1
    assert all((rows == row).all(1).any() for row in chosen)
    assert sorted(zip(*np.nonzero(contacts > 0.5), strict=True)) == COUPLED


def mean(pooled, *singles):
    """The MSA embedding is the mean of its rows' readings."""
    for name in "esm_hidden", "esm_maps":
        values = [safe_open(path, "np").get_tensor(name) for path in (pooled, *singles)]
        assert not np.allclose(values[1], values[2], atol=1e-3)
        np.testing.assert_allclose(values[0], np.mean(values[1:], 0), atol=1e-4)


if __name__ == "__main__":
    {"family": family, "check": check, "mean": mean}[sys.argv[1]](*sys.argv[2:])
