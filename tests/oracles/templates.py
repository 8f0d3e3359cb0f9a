"""gemmi's and NumPy's view of chain records and of threaded templates."""

import sys

import gemmi
import numpy as np
from safetensors import safe_open


def residues_of(path):
    structure = gemmi.read_structure(path)
    structure.setup_entities()
    structure.remove_hydrogens()
    structure.remove_alternative_conformations()
    return list(structure[0][0].get_polymer())


def chain(structure, path):
    """The record has every heavy atom but OXT, where gemmi has it."""
    residues = residues_of(structure)
    with safe_open(path, "np") as record:
        grid, present = record.get_tensor("grid"), record.get_tensor("present")
        atoms = grid[:3] + grid[3] * record.get_tensor("atoms")
        assert list(record.get_tensor("number")) == [residue.seqid.num for residue in residues]
    expected = [[atom.pos.tolist() for atom in residue if atom.name != "OXT"] for residue in residues]
    assert [int(bits).bit_count() for bits in present] == [len(part) for part in expected]
    np.testing.assert_allclose(atoms, np.concatenate(expected), atol=1.5e-3)


def threaded(structure, alignment, path):
    """The record's first template is the structure, paired as the A3M says, with the features of training."""
    _, query, header, row = open(alignment).read().splitlines()[:4]
    residues = residues_of(structure)
    place, partners = int(header.split("/")[1].split("-")[0]) - 1, []
    for letter in row:
        if not letter.islower():
            partners.append(-1 if letter == "-" else place)
        if letter != "-":
            assert gemmi.find_tabulated_residue(residues[place].name).one_letter_code == letter.upper()
            place += 1
    aligned = np.array(partners) >= 0
    same = np.array([a == b for a, b in zip(query, (c for c in row if not c.islower()), strict=True)])
    nearby = np.convolve(same, np.ones(15) / 15)[7:-7]
    with safe_open(path, "np") as record:
        backbone, match = record.get_tensor("template")[0][aligned], record.get_tensor("match")[0]
    expected = np.stack([aligned, same, nearby, np.full(len(query), same.sum() / aligned.sum())], -1)
    np.testing.assert_allclose(match, expected, atol=1e-5)
    atoms = np.array([[residues[k][name][0].pos.tolist() for name in ("N", "CA", "C")] for k in partners])[
        aligned
    ]
    np.testing.assert_allclose(backbone - backbone.mean((0, 1)), atoms - atoms.mean((0, 1)), atol=0.02)


if __name__ == "__main__":
    {"chain": chain, "threaded": threaded}[sys.argv[1]](*sys.argv[2:])
