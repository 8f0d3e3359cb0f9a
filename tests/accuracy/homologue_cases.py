"""Writes pairs of homologous chains from the training corpus, for measuring pLDDT on a homologue's geometry.

usage: homologue_cases.py SHARED OUT
OUT/fit and OUT/check, whose targets share no sequence cluster, each get sequences.fa, natives/ID.pdb and
homologues/ID.pdb.
"""

import sys
from pathlib import Path

import gemmi
import numpy as np

shared, out = map(Path, sys.argv[1:])
sys.path.insert(0, str(shared / "reference"))
from corpus import Corpus  # noqa: E402

LETTERS = "ARNDCQEGHILKMFPSTWYVX"
BANDS = (0.2, 0.3, 0.4, 0.5, 0.7, 0.95)  # of identity
PER_BAND = 32
LEAST_COVERAGE = 0.7  # shorter hits in the corpus are mostly chance


def write_backbone(path, chain):
    lines = []
    for i in np.flatnonzero(chain["known"]):
        name = gemmi.expand_one_letter(LETTERS[chain["sequence"][i]], gemmi.ResidueKind.AA)
        for atom, (x, y, z) in zip(("N", "CA", "C"), chain["backbone"][i], strict=True):
            lines.append(f"ATOM  {len(lines) + 1:5}  {atom:3} {name} A{i + 1:4}    {x:8.3f}{y:8.3f}{z:8.3f}\n")
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("".join(lines))


corpus = Corpus(sorted((shared / "data/corpus").glob("*.xz")))
rng, clusters, counts, fasta = np.random.default_rng(1), set(), [0] * (len(BANDS) - 1), {"fit": "", "check": ""}
for index in rng.permutation(len(corpus.names)):
    length, cluster, hits = corpus.lengths[index], corpus.data["cluster"][index], corpus.hits(index)
    if not hits or not 60 <= length <= 160 or cluster in clusters or corpus.data["predicted"][index]:
        continue
    other, partner = corpus.aligned(rng.choice(hits), length)
    chain, homologue = corpus.chain(index), corpus.chain(other)
    identity = (homologue["sequence"][partner] == chain["sequence"])[partner >= 0].mean()
    band = np.searchsorted(BANDS, identity) - 1
    if not 0 <= band < len(counts) or counts[band] == PER_BAND or corpus.data["predicted"][other]:
        continue
    if (partner >= 0).mean() < LEAST_COVERAGE:
        continue
    clusters.add(cluster)
    counts[band] += 1
    half, name = ("fit", "check")[counts[band] % 2], f"{100 * identity:.0f}_{index}"
    write_backbone(out / half / "natives" / f"{name}.pdb", chain)
    write_backbone(out / half / "homologues" / f"{name}.pdb", homologue)
    fasta[half] += f">{name}\n{''.join(LETTERS[k] for k in chain['sequence'])}\n"
for half, text in fasta.items():
    (out / half / "sequences.fa").write_text(text)
