"""Reads a geometry record, its images and its model with safetensors, Pillow and gemmi."""

import sys

import gemmi
import numpy as np
from PIL import Image
from safetensors import safe_open
from safetensors.numpy import load_file

record, stem, model, frames = sys.argv[1:]
sequence = safe_open(record, "np").metadata()["sequence"]
planes = load_file(record)
assert len(planes) == 7
for name, bins in planes.items():
    image = Image.open(f"{stem}.{name}.png")
    assert image.mode == "L" and image.text["Sequence"] == sequence
    assert (np.array(image) == bins * {"phi": 14, "sharpness": 1}.get(name, 7)).all()

assert {len(line) for line in open(model)} == {81}
structure = gemmi.read_structure(model)
(chain,) = structure[0]
assert gemmi.one_letter_code([residue.name for residue in chain]) == sequence
assert [residue.seqid.num for residue in chain] == list(range(1, len(sequence) + 1))
assert structure.entities[0].full_sequence == [residue.name for residue in chain]
confidence = np.array([residue["CA"][0].b_iso for residue in chain])
assert np.corrcoef(confidence, load_file(frames)["plddt"])[0, 1] > 0.98 and 30 < confidence.mean() < 100
for residue in chain:
    names = ["N", "CA", "C", "O", "CB"][: 4 if residue.name in ("GLY", "UNK") else 5]
    assert [atom.name for atom in residue][: len(names)] == names
    assert all(atom.element.name == atom.name[0] and atom.b_iso == residue[0].b_iso for atom in residue)
    n, ca, c, o, *side = (residue[name][0].pos for name in names)
    assert abs(n.dist(ca) - 1.46) < 0.06 and abs(ca.dist(c) - 1.525) < 0.06 and abs(c.dist(o) - 1.23) < 0.06
    assert not side or (n - ca).cross(c - ca).dot(side[0] - ca) > 1.5, "not an L amino acid"
