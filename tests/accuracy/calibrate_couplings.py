#!/usr/bin/env python3
"""usage: calibrate_couplings.py MSA_PAIRS

Fits the logistic regression of couplings_calibrate on every second alignment of up to 200 columns, in byte
order of their names, and checks tdf-msa's probabilities on the others. tdf-msa must be on the PATH."""

import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
from safetensors import safe_open

LONGEST, NEAREST, CONTACT = 200, 5, 8


def distances(pdb, length):
    """Between CB atoms, or CA for glycine. The files are numbered as their queries."""
    places = np.full((length, 3), np.nan)
    for line in open(pdb):
        if line.startswith("ATOM") and line[12:16].strip() in ("CA", "CB") and 0 < int(line[22:26]) <= length:
            places[int(line[22:26]) - 1] = [float(line[k : k + 8]) for k in (30, 38, 46)]
    return np.linalg.norm(places[:, None] - places, axis=-1)


def pairs(alignment, scratch):
    """For each pair: the regression's four features, tdf-msa's probability, and whether it is a contact."""
    subprocess.run(["tdf-msa", "--keep-couplings", alignment, "-o", scratch], check=True)
    with safe_open(scratch, "np") as record:
        if "couplings" not in record.keys():
            return np.zeros((0, 6))
        scores, contacts = record.get_tensor("couplings"), record.get_tensor("contacts")
        rows = float(record.metadata()["msa_effective"])
    length, one = len(scores), np.ones_like(scores)
    apart = distances(alignment.with_suffix(".pdb"), length)
    table = [one, one * np.log(length), scores, scores * rows / (rows + length), contacts, apart < CONTACT]
    return np.stack(table, -1)[np.triu(np.isfinite(apart), NEAREST)]


def main():
    paths = [
        p for p in sorted(Path(sys.argv[1]).glob("*.a3m")) if len(p.read_text().split("\n", 2)[1]) <= LONGEST
    ]
    with tempfile.TemporaryDirectory() as folder:
        fit, check = (np.concatenate([pairs(p, f"{folder}/a.tdf") for p in paths[k::2]]) for k in (0, 1))
    x, y, weights = fit[:, :4], fit[:, 5], np.zeros(4)
    for _ in range(10):
        p = 1 / (1 + np.exp(-x @ weights))
        weights += np.linalg.solve((x.T * (p * (1 - p))) @ x, x.T @ (y - p))
    print("constant, per log length, per score, per trusted score:", weights.round(3))
    print("predicted\tobserved\tpairs")
    bins = np.digitize(check[:, 4], [0.03, 0.1, 0.3, 0.5, 0.7, 0.9])
    for part in (check[bins == k] for k in np.unique(bins)):
        print(f"{part[:, 4].mean():.3f}\t{part[:, 5].mean():.3f}\t{len(part)}")


if __name__ == "__main__":
    main()
