#!/usr/bin/env python3
"""Writes the packed training corpus to stdout as a stream of chain records (see tdf-chains(1)).

The corpus has each residue's frame and chi angles, so a record gets N, CA and C as atoms, and the angles as
`chi` [L, 4]: 5 degree bins from 0, and 255 for none. The metadata has `cluster` and `predicted`."""

import argparse
import io
import lzma
import sys
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from safetensors.numpy import save
from scipy.spatial.transform import Rotation  # type: ignore[import-untyped]

LETTERS = np.frombuffer(b"ARNDCQEGHILKMFPSTWYVX", np.uint8)
LOCAL_BACKBONE = np.array([[-0.525, 1.363, 0.0], [0.0, 0.0, 0.0], [1.526, 0.0, 0.0]])
N_CA_C = 0b111
STEPS_PER_ANGSTROM, TURN_STEP = 20, np.pi / 127
FINEST_UNIT, LARGEST_SHORT = 0.001, 32766

Arrays = dict[str, NDArray[Any]]


def read_corpus(paths: list[Path]) -> Arrays:
    shards = [dict(np.load(io.BytesIO(lzma.decompress(path.read_bytes())))) for path in paths]
    return {key: np.concatenate([shard[key] for shard in shards], -1) for key in shards[0]}


def chain_tensors(corpus: Arrays, residues: slice) -> Arrays:
    known = corpus["known"][residues].astype(bool)
    ca = np.cumsum(corpus["step"][:, residues].T, 0) / STEPS_PER_ANGSTROM
    frames = Rotation.from_rotvec(corpus["turn"][:, residues].T * TURN_STEP).as_matrix()
    atoms = (ca[:, None] + LOCAL_BACKBONE @ frames.transpose(0, 2, 1))[known].reshape(-1, 3)
    origin = (atoms.min(0) + atoms.max(0)) / 2
    unit = max(FINEST_UNIT, np.abs(atoms - origin).max() / LARGEST_SHORT)
    return {
        "grid": np.array([*origin, unit], np.float32),
        "present": (known * N_CA_C).astype(np.uint16),
        "number": np.arange(1, len(known) + 1, dtype=np.int32),
        "atoms": np.rint((atoms - origin) / unit).astype(np.int16),
        "chi": np.ascontiguousarray(corpus["chi"][:, residues].T, np.uint8),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("shards", nargs="+", type=Path, help="corpus-*.npz.xz")
    parser.add_argument("--measured", action="store_true", help="leave out the predicted chains")
    arguments = parser.parse_args()
    corpus = read_corpus(arguments.shards)
    starts = np.concatenate([[0], np.cumsum(corpus["length"], dtype=np.int64)])
    chains = np.flatnonzero(~(corpus["predicted"].astype(bool) & arguments.measured))
    for index, chain in enumerate(chains):
        residues = slice(starts[chain], starts[chain + 1])
        metadata = {
            "version": "1",
            "kind": "chain",
            "id": corpus["name"][chain : chain + 1].astype(str)[0],
            "sequence": LETTERS[corpus["sequence"][residues]].tobytes().decode(),
            "cluster": str(corpus["cluster"][chain]),
            "predicted": "true" if corpus["predicted"][chain] else "false",
            "index": str(index),
            "last": "true" if index + 1 == len(chains) else "false",
        }
        sys.stdout.buffer.write(save(chain_tensors(corpus, residues), metadata))


if __name__ == "__main__":
    main()
