"""Fits confidence on CAMEO's tuning third, and on nothing else.

usage: calibrate.py curve NATIVES MODELS     prints a plddt_curve, from models that were made without one
       calibrate.py ptm NATIVES SCORES...    prints confidence.c's constants, from scripts/accuracy's tables

NATIVES and MODELS are folders of ID.pdb, numbered alike; ID.rankN.pdb counts too.
"""

import csv
import sys
from pathlib import Path

import gemmi
import numpy as np
from numpy.typing import NDArray
from scipy import optimize, special  # type: ignore[import-untyped]

Floats = NDArray[np.float64]

KNOTS = np.linspace(0, 100, 11)
SMOOTHNESS = 0.1  # against a weight of 1 for all the data


def tuning_third(natives: Path) -> list[str]:
    return sorted(path.stem for path in natives.glob("*.pdb"))[::3]


def trace(path: Path) -> dict[int | None, list[float]]:
    """Each CA's x, y, z and B-factor."""
    atoms = {
        residue.seqid.num: residue.find_atom("CA", "*") for residue in gemmi.read_structure(str(path))[0][0]
    }
    return {number: [*atom.pos.tolist(), atom.b_iso] for number, atom in atoms.items() if atom}


def residue_scores(native: Path, model: Path) -> tuple[Floats, Floats]:
    """The pLDDT and the lDDT-CA of each residue that the native has."""
    true, made = trace(native), trace(model)
    a, b = (np.array([atoms[number] for number in true if number in made]) for atoms in (true, made))
    wanted, given = (np.linalg.norm(x[:, None, :3] - x[:, :3], axis=-1) for x in (a, b))
    pairs = (wanted > 0) & (wanted < 15)
    kept = np.mean([abs(wanted - given) < limit for limit in (0.5, 1, 2, 4)], 0)
    return b[:, 3], 100 * (kept * pairs).sum(1) / pairs.sum(1).clip(1)


def fit_curve(natives: Path, models: Path) -> None:
    """Least squares with each model weighed alike. The knots rise, and 100 stays 100 at most."""
    rows, truths = [], []
    for name in tuning_third(natives):
        for model in [*models.glob(f"{name}.pdb"), *models.glob(f"{name}.rank*.pdb")]:
            plddt, lddt = residue_scores(natives / f"{name}.pdb", model)
            shares = np.stack([np.interp(plddt, KNOTS, knot) for knot in np.eye(len(KNOTS))], 1)
            rows.append(shares / np.sqrt(len(plddt)))
            truths.append(lddt / np.sqrt(len(plddt)))
    bends = SMOOTHNESS * np.sqrt(len(rows)) * np.diff(np.eye(len(KNOTS)), 2, axis=0)
    rises = optimize.nnls(
        np.vstack([*rows, bends]) @ np.tri(len(KNOTS)), np.hstack([*truths, 0 * bends[:, 0]])
    )[0]
    print(" ".join(f"{knot:.0f}" for knot in np.cumsum(rises).clip(0, 100)))


def fit_ptm(natives: Path, tables: list[str]) -> None:
    third = tuning_third(natives)
    rows = [
        row for table in tables for row in csv.DictReader(open(table), delimiter="\t") if row["id"] in third
    ]
    inputs = np.array(
        [[1, special.logit(float(row["plddt"]) / 100), np.log(float(row["length"]))] for row in rows]
    )
    tm = np.array([float(row["tm"]) for row in rows])
    print(optimize.least_squares(lambda weights: special.expit(inputs @ weights) - tm, np.zeros(3)).x.round(4))


if __name__ == "__main__":
    if sys.argv[1] == "curve":
        fit_curve(Path(sys.argv[2]), Path(sys.argv[3]))
    else:
        fit_ptm(Path(sys.argv[2]), sys.argv[3:])
