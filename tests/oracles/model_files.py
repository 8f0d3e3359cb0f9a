"""Holds a model's mmCIF and JSON files to its PDB file, with gemmi and Biotite.

usage: model_files.py PDB MMCIF JSON TITLE
"""

import json
import sys

import gemmi
import numpy as np
from biotite.structure.io import pdbx

pdb_path, cif_path, json_path, title = sys.argv[1:]
pdb, cif = (gemmi.read_structure(path) for path in (pdb_path, cif_path))


def atoms(structure):
    return [
        (str(site), site.atom.element.name, site.atom.pos.tolist(), site.atom.b_iso)
        for site in structure[0].all()
    ]


def bridges(structure):
    return [(link.type, str(link.partner1), str(link.partner2)) for link in structure.connections]


assert atoms(pdb) == atoms(cif) and bridges(pdb) == bridges(cif)
assert cif.entities[0].full_sequence == [residue.name for residue in pdb[0][0]]

summary, block = json.load(open(json_path)), pdbx.CIFFile.read(cif_path).block
assert pdbx.get_structure(block, model=1).array_length() == len(atoms(pdb))
assert (
    block["struct"]["title"].as_item()
    == gemmi.cif.as_string(gemmi.cif.read(cif_path)[0].find_value("_struct.title"))
    == title
)

metrics = block["ma_qa_metric"]
kinds = {
    (kind, mode): key
    for key, kind, mode in zip(*(metrics[name].as_array() for name in ("id", "type", "mode")), strict=True)
}
local, factors = block["ma_qa_metric_local"], [residue[0].b_iso for residue in pdb[0][0]]
assert (local["metric_id"].as_array() == kinds["pLDDT", "local"]).all()
assert list(local["label_seq_id"].as_array(int)) == [residue.label_seq for residue in cif[0][0]]
assert np.allclose(local["metric_value"].as_array(float), factors, atol=0.011)
assert np.allclose(summary["plddt"], factors, atol=0.011)
overall = block["ma_qa_metric_global"]["metric_value"].as_array(float)
assert np.allclose(overall, [summary["mean_plddt"], summary["ptm"]], atol=0.011)
assert 0 < summary["ptm"] < 1 and summary["rank"] == 1 and isinstance(summary["energy"], float)
