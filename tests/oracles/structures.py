"""The structure reader and tdf-geom's bins against gemmi, and against the reference's geometry.py.

usage: structures.py ATOMS_PROGRAM REFERENCE_FOLDER|- FILE...
"""

import subprocess
import sys
from pathlib import Path

import gemmi
import numpy as np
from safetensors.numpy import load

BACKBONE = ("N", "CA", "C")
MAPS = ("dist", "omega", "theta", "phi")


def read(path):
    old = path.suffix == ".ent"  # its last columns hold line numbers
    structure = gemmi.read_pdb(str(path), max_line_length=72) if old else gemmi.read_structure(str(path))
    structure.setup_entities()
    structure.remove_alternative_conformations()
    structure.remove_hydrogens()
    return structure


def protein_chains(structure):
    chains = {chain.name: [r for r in chain.get_polymer() if r.find_atom("CA", "*")] for chain in structure[0]}
    return {name: residues for name, residues in chains.items() if residues}


def letter(residue):
    return gemmi.find_tabulated_residue(residue.name).one_letter_code.upper().strip() or "X"


def check_atoms(path, chains):
    text = subprocess.run([program, path], check=True, capture_output=True, text=True).stdout
    ours = {}
    for chain, number, kind, atom, *xyz in (line.split("\t") for line in text.splitlines()):
        ours.setdefault((chain, number, kind), {})[atom] = np.array(xyz, float)
    theirs = {(name, str(r.seqid), letter(r)): r for name, residues in chains.items() for r in residues}
    assert list(ours) == list(theirs), path
    for key, residue in theirs.items():
        atoms = {"SD" if a.name == "SE" else a.name: a.pos.tolist() for a in residue if a.name != "OXT"}
        whole = gemmi.find_tabulated_residue(residue.name).is_standard() or residue.name == "MSE"
        assert set(atoms if whole else BACKBONE) <= set(ours[key]), (path, key)
        assert all(np.allclose(at, atoms[name], atol=6e-4) for name, at in ours[key].items()), (path, key)
    return text


def measured(backbone):
    """The four maps in bins, not yet rounded down, by gemmi's trigonometry."""
    n, ca, c = backbone.transpose(1, 0, 2)
    u, v = ca - n, c - ca
    cb = ca - 0.58273431 * np.cross(u, v) + 0.56802827 * u - 0.54067466 * v
    maps = np.full((len(n), len(n), 4), np.nan)
    maps[..., 0] = (np.linalg.norm(cb[:, None] - cb, axis=-1) - 2.5) * 2
    n, ca, cb = ([gemmi.Position(*p) for p in points] for points in (n, ca, cb))
    for i, j in np.argwhere((maps[..., 0] < 36.01) & ~np.eye(len(n), dtype=bool)):
        omega = gemmi.calculate_dihedral(ca[i], cb[i], cb[j], ca[j])
        theta = gemmi.calculate_dihedral(n[i], ca[i], cb[i], cb[j])
        maps[i, j, 1:] = np.degrees([omega, theta, gemmi.calculate_angle(ca[i], cb[i], cb[j])]) % 360 / 10
    return maps


def expected_bins(backbone, maps):
    if reference != "-":
        return geometry.to_bins(torch.tensor(backbone, dtype=torch.float32)[None])[0].numpy()
    near = (maps[..., 0] < 36) & ~np.eye(len(maps), dtype=bool)
    return np.where(near[..., None], np.floor(maps).clip(0), [36, 36, 36, 18])


def check_bins(path, name, residues):
    """Gives how many bins were compared, and how many differ at an edge."""
    run = subprocess.run(["tdf-geom", "-q", path, *(["--chain", name] if name else [])], capture_output=True)
    whole = np.array([all(r.find_atom(atom, "*") for atom in BACKBONE) for r in residues])
    if whole.sum() < 4:
        assert run.returncode == 1 and b"no usable backbone" in run.stderr, path
        return 0, 0
    planes = load(run.stdout)
    assert f'"{"".join(map(letter, residues))}"'.encode() in run.stdout, path
    assert (planes["dist_low"][~whole] == 0).all() and (planes["dist"][~whole] == 36).all(), path
    kept = [r for r, has in zip(residues, whole, strict=True) if has]
    backbone = np.array([[r.find_atom(atom, "*").pos.tolist() for atom in BACKBONE] for r in kept])
    maps = measured(backbone)
    differs = np.stack([planes[key][whole][:, whole] for key in MAPS], -1) != expected_bins(backbone, maps)
    tie = np.abs(maps - np.round(maps)) < 0.005
    assert (~differs | tie | tie[..., :1]).all(), path
    return differs.size, differs.sum()


program, reference, *paths = sys.argv[1:]
if reference != "-":
    sys.path.insert(0, reference)
    import geometry
    import torch
seen, counts = {}, np.zeros(2, int)
for path in map(Path, paths):
    structure = read(path)
    chains = protein_chains(structure)
    text = check_atoms(path, chains)
    assert seen.setdefault(path.stem, text) == text, f"{path} differs from the same entry in the other format"
    counts += check_bins(path, *next(iter(chains.items())))
print(f"{len(paths)} files of {len(seen)} entries; {counts[1]} of {counts[0]} bins differ, all at an edge")
