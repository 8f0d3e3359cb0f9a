"""Judges models' chemistry: bonds and angles by Refmac's dictionary, phi and psi by MolProbity's Top8000 tables
in cctbx, and overlaps by gemmi's radii. It prints the figures, and fails if one is out of bounds.

usage: chemistry.py MODELS [NATIVES]    folders of ID.pdb; natives are numbered like the models, and give chi1
"""

import os
import sys
from collections import defaultdict
from functools import cache
from pathlib import Path

import iotbx.pdb
from mmtbx.validation.ramalyze import ramalyze

# isort: split
import gemmi  # after cctbx, which crashes if it is loaded second
import numpy as np

MONOMERS = Path(os.environ.get("CLIBD_MON", "/usr/share/refmac/monomers"))
OVERLAP, CHI_TOLERANCE = 0.4, np.radians(40)


@cache
def ideal(name):
    """The dictionary's bonds and angles between heavy atoms."""
    text = (MONOMERS / name[0].lower() / f"{name}.cif").read_text()
    block = gemmi.cif.read_string(text[text.index(f"data_comp_{name}") :])[0]  # Debian's HIS starts with junk
    bonds = block.find("_chem_comp_bond.", ["atom_id_1", "atom_id_2", "value_dist"])
    angles = block.find("_chem_comp_angle.", ["atom_id_1", "atom_id_2", "atom_id_3", "value_angle"])
    rows = [list(row) for table in (bonds, angles) for row in table]
    return [(row[:-1], float(row[-1])) for row in rows if not any(atom.startswith("H") for atom in row[:-1])]


def peptide(proline):
    """Debian's dictionary has no links, so these are Engh and Huber's. A minus is the residue before."""
    if proline:
        return [("-C N", 1.341), ("-CA -C N", 116.9), ("-O -C N", 122), ("-C N CA", 122.6), ("-C N CD", 125)]
    return [("-C N", 1.329), ("-CA -C N", 116.2), ("-O -C N", 123), ("-C N CA", 121.7)]


def covalent(chain, found):
    """Measures the bonds and angles, and gives each atom's bonded partners."""
    partners = defaultdict(set)
    for i, residue in enumerate(chain):
        atoms, terms = {atom.name: atom for atom in residue}, ideal(residue.name.replace("UNK", "GLY"))
        if i and residue.seqid.num - chain[i - 1].seqid.num == 1:
            atoms |= {"-" + atom.name: atom for atom in chain[i - 1]}
            terms = terms + [(names.split(), value) for names, value in peptide(residue.name == "PRO")]
        if "OXT" in atoms:
            terms = terms + [(["C", "OXT"], 1.249)]
        for names, value in terms:
            if not all(name in atoms for name in names):
                found["absent"].append(1)
            elif len(names) == 3:
                error = np.degrees(gemmi.calculate_angle(*(atoms[name].pos for name in names))) - value
                found["angles"].append(error)
                found["peptide angles"] += [error] * names[0].startswith("-")
            else:
                a, b = (atoms[name] for name in names)
                found["bonds"].append(a.pos.dist(b.pos) - value)
                found["peptide bonds"] += found["bonds"][-1:] * names[0].startswith("-")
                partners[a.serial].add(b.serial)
                partners[b.serial].add(a.serial)
        if all(name in atoms for name in ("N", "CA", "C", "CB")):
            n, ca, c, cb = (atoms[name].pos for name in ("N", "CA", "C", "CB"))
            found["D"].append((n - ca).cross(c - ca).dot(cb - ca) < 0)
    return partners


def overlaps(structure, partners):
    """Pairs more than three bonds apart, less those of two polar atoms, which may share a hydrogen."""
    search = gemmi.ContactSearch(2 * gemmi.Element("S").vdw_r - OVERLAP)
    search.ignore = gemmi.ContactSearch.Ignore.Nothing
    contacts = search.find_contacts(gemmi.NeighborSearch(structure[0], gemmi.UnitCell(), 4).populate())
    pairs = [(contact.partner1.atom, contact.partner2.atom, contact.dist) for contact in contacts]
    for a, b, distance in pairs:
        if a.name == b.name == "SG" and distance < 2.3:
            partners[a.serial].add(b.serial)
            partners[b.serial].add(a.serial)
    count = 0
    for a, b, distance in pairs:
        near = {a.serial}
        for _ in range(3):
            near = near.union(*(partners[atom] for atom in near)) if b.serial not in near else near
        if b.serial not in near and not {a.element.name, b.element.name} <= {"N", "O"}:
            count += a.element.vdw_r + b.element.vdw_r - distance > OVERLAP
    return count


def chi1(chain):
    angles = {}
    for residue in chain:
        atoms = {atom.name: atom.pos for atom in residue}
        path = ["N", "CA", "CB", next((name for name in ("CG", "CG1", "OG", "OG1", "SG") if name in atoms), "")]
        if all(name in atoms for name in path):
            angles[residue.seqid.num, residue.name] = gemmi.calculate_dihedral(*(atoms[name] for name in path))
    return angles


def judge(path, natives, found):
    structure = gemmi.read_structure(str(path))
    structure.remove_hydrogens()
    structure.remove_alternative_conformations()
    chain = structure[0][0]
    count, atoms = overlaps(structure, covalent(chain, found)), chain.count_atom_sites()
    found["overlaps"].append((count, atoms))
    plot = ramalyze(iotbx.pdb.input(str(path)).construct_hierarchy())
    found["favoured"].append((plot.n_favored, plot.n_total))
    found["outliers"].append((plot.n_outliers, plot.n_total))
    if natives:
        ours, theirs = chi1(chain), chi1(gemmi.read_structure(f"{natives}/{path.name}")[0][0])
        found["chi1"] += [np.cos(ours[k] - theirs[k]) > np.cos(CHI_TOLERANCE) for k in ours.keys() & theirs]


def rms(values):
    return np.sqrt(np.mean(np.square(values)))


def share(pairs):
    return np.divide(*np.sum(pairs, 0))


found = defaultdict(list)
for path in sorted(Path(sys.argv[1]).glob("*.pdb")):
    judge(path, sys.argv[2] if len(sys.argv) > 2 else None, found)
figures = {  # each with its bounds
    "models": (len(found["overlaps"]), 1, np.inf),
    "restraints on absent atoms": (len(found["absent"]), 0, 0),
    "bonds, RMS in A": (rms(found["bonds"]), 0, 0.02),
    "peptide bonds, RMS in A": (rms(found["peptide bonds"]), 0, 0.02),
    "worst bond, in A": (np.abs(found["bonds"]).max(), 0, 0.2),
    "angles, RMS in degrees": (rms(found["angles"]), 0, 3),
    "peptide angles, RMS in degrees": (rms(found["peptide angles"]), 0, 3),
    "D residues": (sum(found["D"]), 0, 0),
    "phi/psi favoured, %": (100 * share(found["favoured"]), 95, 100),
    "phi/psi outliers, %": (100 * share(found["outliers"]), 0, 1),
    "overlaps per 1,000 atoms": (1000 * share(found["overlaps"]), 0, 10),
}
if found["chi1"]:
    figures["chi1 within 40 degrees, %"] = (100 * np.mean(found["chi1"]), 0, 100)
    figures["models under 95% favoured"] = (sum(a < 0.95 * b for a, b in found["favoured"]), 0, np.inf)
    figures["models with 10 overlaps or more"] = (sum(a >= 0.01 * b for a, b in found["overlaps"]), 0, np.inf)
for name, (value, least, most) in figures.items():
    print(f"{name}\t{value:.4g}" + ("" if least <= value <= most else "\tout of bounds"))
sys.exit(not all(least <= value <= most for value, least, most in figures.values()))
