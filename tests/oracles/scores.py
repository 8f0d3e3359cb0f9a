"""tdf-score against TMscore and Biotite's lDDT, or with --structure against TMalign.

usage: scores.py [--structure] MODELS NATIVES
The folders hold ID.pdb, numbered alike. It prints the largest difference in each score.
"""

import csv
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
from biotite.structure import filter_amino_acids, lddt
from biotite.structure.io.pdb import PDBFile


def output(*command):
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout


def number(pattern, text):
    return float(re.search(pattern, text)[1])


def heavy_atoms(path):
    atoms = PDBFile.read(path).get_structure(model=1)
    return atoms[filter_amino_acids(atoms) & ~np.isin(atoms.element, ["H", "D"]) & (atoms.atom_name != "OXT")]


def by_sequence(model_path, native_path):
    text = output("TMscore", model_path, native_path)
    model, native = heavy_atoms(model_path), heavy_atoms(native_path)
    native = native[np.isin(native.res_id, native.res_id[native.atom_name == "CA"])]
    places = dict(zip(zip(model.res_id, model.atom_name, strict=True), model.coord, strict=True))
    moved = np.array(
        [places.get(key, [np.nan] * 3) for key in zip(native.res_id, native.atom_name, strict=True)]
    )
    ca = native.atom_name == "CA"
    return {
        "tm": number(r"TM-score += *([\d.]+)", text),
        "gdt_ts": number(r"GDT-TS-score= *([\d.]+)", text),
        "rmsd": number(r"RMSD of +the common residues= *([\d.]+)", text),
        "lddt": lddt(native[ca], moved[ca]),
        "lddt_all": lddt(native, moved),
    }


def by_structure(model_path, native_path):
    return {"tm": number(r"TM-score= *([\d.]+).*Chain_2", output("TMalign", model_path, native_path))}


structure = sys.argv[1] == "--structure"
models, natives = map(Path, sys.argv[-2:])
table = output("tdf-score", "--align", "structure" if structure else "sequence", models, natives)
differences = {}
for row in csv.DictReader(table.splitlines(), delimiter="\t"):
    peer = (by_structure if structure else by_sequence)(
        models / f"{row['id']}.pdb", natives / f"{row['id']}.pdb"
    )
    for key, value in peer.items():
        differences.setdefault(key, {})[row["id"]] = float(row[key]) - value
assert len(differences["tm"]) == len(list(models.glob("*.pdb")))
for key, by_id in differences.items():
    values, worst = np.array(list(by_id.values())), max(by_id, key=lambda name: abs(by_id[name]))
    print(f"{key}: mean {values.mean():+.4f}, from {values.min():+.4f} to {values.max():+.4f} ({worst})")
for key, by_id in differences.items():  # two searches for an alignment need not end at the same one
    values = np.array(list(by_id.values()))
    assert (
        values.mean() > -0.005 if structure else np.abs(values).max() <= (0.05 if key == "rmsd" else 0.005)
    ), key
