#!/usr/bin/env python3
"""usage: contacts.py ALIGNMENT...

How precise and how well calibrated tdf-msa's contacts are. Each ID.a3m has its structure beside it, as ID.pdb,
numbered as the query. tdf-msa must be on the PATH."""

import subprocess
import sys
from pathlib import Path

import numpy as np
from safetensors.numpy import load

NEAREST, LONG_RANGE, CONTACT = 6, 12, 8


def distances(pdb, length):
    """Between CB atoms, or CA for glycine."""
    places = np.full((length, 3), np.nan)
    for line in open(pdb):
        if line.startswith("ATOM") and line[12:16].strip() in ("CA", "CB") and 0 < int(line[22:26]) <= length:
            places[int(line[22:26]) - 1] = [float(line[k : k + 8]) for k in (30, 38, 46)]
    return np.linalg.norm(places[:, None] - places, axis=-1)


def precision(scores, apart):
    """Of the L best long-range pairs."""
    pairs = np.triu(np.isfinite(apart), LONG_RANGE)
    return (apart[pairs][np.argsort(-scores[pairs])[: len(apart)]] < CONTACT).mean()


def main():
    precisions, tables = [], []
    for path in map(Path, sys.argv[1:]):
        record = load(subprocess.check_output(["tdf-msa", "--quiet", "--keep-couplings", path]))
        if "contacts" in record:
            apart = distances(path.with_suffix(".pdb"), len(record["profile"]))
            precisions.append([precision(record[name], apart) for name in ("couplings", "contacts")])
            tables.append(
                np.stack([record["contacts"], apart < CONTACT], -1)[np.triu(np.isfinite(apart), NEAREST)]
            )
    couplings, contacts = np.mean(precisions, 0)
    print(f"# {len(tables)} alignments: precision of couplings {couplings:.3f}, of contacts {contacts:.3f}")
    print("predicted\tobserved\tpairs")
    table = np.concatenate(tables)
    bins = np.digitize(table[:, 0], [0.03, 0.1, 0.3, 0.5, 0.7, 0.9])
    for part in (table[bins == k] for k in np.unique(bins)):
        print(f"{part[:, 0].mean():.3f}\t{part[:, 1].mean():.3f}\t{len(part)}")


if __name__ == "__main__":
    main()
