#!/usr/bin/env python3
"""Makes the examples that fit_contacts.py learns from, and splits the alignments by family.

usage: contact_examples.py MSA_PAIRS WORK BENCHMARK...

MSA_PAIRS has ID.a3m and ID.pdb, numbered alike, and each BENCHMARK has ID.fasta. Writes WORK/examples/ID.N.npz
and WORK/parts.tsv. The families that have a deep alignment are dealt in turn to the parts a and b; the others
are the rest. A chain that is homologous to a benchmark's target gets no examples. tdf-msa and mmseqs must be on
the PATH.
"""

import subprocess
import sys
import tempfile
from pathlib import Path

import gemmi
import numpy as np
from numpy.typing import NDArray
from safetensors.numpy import load
from scipy.sparse import csgraph  # type: ignore[import-untyped]

Letters = NDArray[np.uint8]  # [rows, columns]
Backbone = NDArray[np.float32]  # [columns, (N, CA, C), 3], NaN where it is unknown

DEEP_ROWS = 900
SEARCHED_ROWS = 20  # of each alignment, which link remote relatives
LONGEST, WINDOWS = 400, (96, 224)  # columns of a chain's first example, and of its others
THINNING, FEWEST_ROWS = 2.5, 8  # from one example to the next


def read_alignment(path: Path) -> Letters:
    rows = ["".join(entry.split("\n")[1:]) for entry in path.read_text().split("\n>")]
    return np.array([[ord(letter) for letter in row if not letter.islower()] for row in rows], np.uint8)


def read_backbone(path: Path, length: int) -> Backbone:
    backbone = np.full((length, 3, 3), np.nan, np.float32)
    for residue in gemmi.read_structure(str(path))[0][0]:
        atoms = [residue.find_atom(name, "*") for name in ("N", "CA", "C")]
        if residue.seqid.num and residue.seqid.num in range(1, length + 1):
            backbone[residue.seqid.num - 1] = [atom.pos.tolist() if atom else [np.nan] * 3 for atom in atoms]
    return backbone


def find_homologues(alignments: dict[str, Letters], targets: list[Path]) -> list[list[str]]:
    """Pairs of a chain, or a target's path, and an alignment with a row that it matches."""
    queries = [f">{name}\n{rows[0].tobytes().decode()}\n" for name, rows in alignments.items()]
    queries += [f">{path}\n{''.join(path.read_text().splitlines()[1:])}\n" for path in targets]
    searched = [
        f">{name}\n{row.tobytes().decode().replace('-', '')}\n"
        for name, rows in alignments.items()
        for row in rows[:: max(len(rows) // SEARCHED_ROWS, 1)]
    ]
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "queries.fa").write_text("".join(queries))
        Path(folder, "rows.fa").write_text("".join(searched))
        command = (
            "mmseqs easy-search queries.fa rows.fa hits tmp -s 7.5 -e 1e-3 --format-output query,target -v 0"
        )
        subprocess.run(command.split(), cwd=folder, check=True)
        return [line.split("\t") for line in Path(folder, "hits").read_text().splitlines()]


def deal(alignments: dict[str, Letters], hits: list[list[str]]) -> dict[str, str]:
    names = list(alignments)
    linked = np.zeros((len(names), len(names)))
    for query, found in hits:
        if query in alignments:
            linked[names.index(query), names.index(found)] = 1
    families = dict(zip(names, csgraph.connected_components(linked, directed=False)[1], strict=True))
    deep = dict.fromkeys(families[name] for name in names if len(alignments[name]) >= DEEP_ROWS)
    parts = {family: "ab"[k % 2] for k, family in enumerate(deep)}
    return {name: parts.get(family, "rest") for name, family in families.items()}


def thin(rows: Letters, count: int, random: np.random.Generator) -> Letters:
    """The query and `count` - 1 more rows: any, or as in a young family, those most like the query."""
    unlike = (rows[1:] != rows[0]).mean(1) if random.random() < 0.4 else random.random(len(rows) - 1)
    return rows[[0, *np.argsort(unlike, kind="stable")[: count - 1] + 1]]


def as_fasta(rows: Letters) -> bytes:
    return b"".join(b">row\n" + row.tobytes() + b"\n" for row in rows)


def write_example(path: Path, rows: Letters, backbone: Backbone) -> None:
    record = load(subprocess.check_output(["tdf-msa", "--quiet", "--keep-couplings"], input=as_fasta(rows)))
    if "covariation" in record:
        pairs = record["covariation"].clip(-1e4, 1e4).astype(np.float16)
        np.savez(path, covariation=pairs, profile=record["profile"], query=record["rows"][0], backbone=backbone)


def write_examples(stem: Path, rows: Letters, backbone: Backbone) -> None:
    """The whole alignment, and then ever fewer of its rows, on windows of its columns."""
    random, length = np.random.default_rng(list(stem.name.encode())), rows.shape[1]
    for k in range(1 + max(int(np.log(len(rows) / FEWEST_ROWS) / np.log(THINNING)), 0)):
        width = min(length, int(random.integers(*WINDOWS)) if k else LONGEST)
        first = random.integers(length - width + 1)
        window = slice(first, first + width)
        kept = thin(rows[:, window], round(len(rows) / THINNING**k), random)
        write_example(Path(f"{stem}.{k}.npz"), kept, backbone[window])


def main() -> None:
    if len(sys.argv) < 4:
        sys.exit(__doc__)
    pairs, work, *benchmarks = map(Path, sys.argv[1:])
    alignments = {path.stem: read_alignment(path) for path in sorted(pairs.glob("*.a3m"))}
    hits = find_homologues(alignments, [path for folder in benchmarks for path in folder.glob("*.fasta")])
    (work / "examples").mkdir(parents=True)
    (work / "parts.tsv").write_text(
        "".join(f"{name}\t{part}\n" for name, part in deal(alignments, hits).items())
    )
    for name in sorted(alignments.keys() - {found for query, found in hits if query not in alignments}):
        rows = alignments[name]
        write_examples(work / "examples" / name, rows, read_backbone(pairs / f"{name}.pdb", rows.shape[1]))


if __name__ == "__main__":
    main()
