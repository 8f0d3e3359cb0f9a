"""Counts phi and psi in the corpus, and prints common/protein/ramachandran_table.c.

usage: ramachandran.py CORPUS/*.npz.xz > common/protein/ramachandran_table.c
"""

import io
import lzma
import sys
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage  # type: ignore[import-untyped]
from scipy.spatial.transform import Rotation  # type: ignore[import-untyped]

Floats = NDArray[np.float64]
Mask = NDArray[np.bool_]

LETTERS = "ARNDCQEGHILKMFPSTWYVX"
LOCAL_N, LOCAL_C = (-0.525, 1.363, 0.0), (1.526, 0.0, 0.0)
NO_CHI = 255
BINS, FINE = 36, 5  # the table's bins, and the counting bins in each
FAVOURED = 0.95  # the share inside the wall; a model rests a little way up it
INSIDE, WALL = 0.4, 7.0  # the energy per unit of -ln p, and its rise over the first bin outside
UNIT, MOST = 0.25, 99  # as in ramachandran.c; two digits keep a row on one line


def dihedral(a: Floats, b: Floats, c: Floats, d: Floats) -> Floats:
    axis = (c - b) / (np.linalg.norm(c - b, axis=1, keepdims=True) + 1e-9)
    u, v = np.cross(axis, a - b), np.cross(axis, d - c)
    return np.asarray(np.degrees(np.arctan2((np.cross(u, v) * axis).sum(1), (u * v).sum(1))) % 360)


def count(path: Path) -> dict[str, Floats]:
    """A histogram for each class, from measured chains that came with all their atoms."""
    data = dict(np.load(io.BytesIO(lzma.decompress(path.read_bytes()))))
    chain = np.repeat(np.arange(len(data["length"])), data["length"])
    whole = (np.bincount(chain, data["chi"][0] != NO_CHI) > 0) & ~data["predicted"]
    taken = whole[chain]
    chain, known, kind = chain[taken], data["known"][taken], data["sequence"][taken]
    frames = Rotation.from_rotvec(data["turn"].T[taken] * (np.pi / 127))
    ca = np.cumsum(data["step"].T[taken] / 20, 0)
    n, c = ca + frames.apply(LOCAL_N), ca + frames.apply(LOCAL_C)
    c_before, n_after = np.roll(c, 1, 0), np.roll(n, -1, 0)
    bonded = (
        known & np.roll(known, 1) & (chain == np.roll(chain, 1)) & (np.linalg.norm(n - c_before, axis=1) < 1.5)
    )
    phi, psi = dihedral(c_before, n, ca, c), dihedral(n, ca, c, n_after)
    cis = np.cos(np.radians(dihedral(np.roll(ca, 1, 0), c_before, n, ca))) > 0

    def among(letters: str) -> Mask:
        return np.isin(kind, [LETTERS.index(letter) for letter in letters])

    classes = {
        "GLYCINE": among("G"),
        "CIS_PROLINE": among("P") & cis,
        "PROLINE": among("P"),
        "BEFORE_PROLINE": np.roll(among("P"), -1),
        "BRANCHED": among("IV"),
        "GENERAL": ~among("X"),
    }
    left, counts = bonded & np.roll(bonded, -1), {}
    for name, member in classes.items():
        chosen, left = left & member, left & ~member
        counts[name] = np.histogram2d(phi[chosen], psi[chosen], BINS * FINE, [[0, 360]] * 2)[0]
    return counts


def energies(counts: Floats) -> Floats:
    """Gentle inside the favoured regions; outside, it climbs with the distance from them."""
    density = ndimage.gaussian_filter(counts, 2.0 if counts.sum() > 1e5 else 2.5, mode="wrap")
    order = np.argsort(-density, axis=None)
    edge = density.flat[order[np.searchsorted(np.cumsum(counts.flat[order]), FAVOURED * counts.sum())]]
    side = BINS * FINE
    away = ndimage.distance_transform_edt(np.tile(density < edge, (3, 3)))[side:-side, side:-side] / FINE
    energy = INSIDE * np.log(density.max() / np.maximum(density, edge)) + WALL * np.log2(1 + away) ** 0.8
    return np.asarray(energy[FINE // 2 :: FINE, FINE // 2 :: FINE])


def main() -> None:
    shards = [count(Path(path)) for path in sys.argv[1:]]
    print("/* Written by scripts/ramachandran.py: do not edit. */")
    print('#include "protein/ramachandran.h"\n\n// clang-format off')
    print("const uint8_t RAMACHANDRAN_TABLE[RAMACHANDRAN_CLASSES][ANGLE_BINS * ANGLE_BINS] = {")
    for name in shards[0]:
        counts = np.sum([shard[name] for shard in shards], 0)
        print(f"[RAMACHANDRAN_{name}] = {{ /* from {counts.sum():,.0f} residues */")
        for row in np.minimum(np.round(energies(counts) / UNIT), MOST):
            print("    " + "".join(f"{value:2.0f}," for value in row))
        print("},")
    print("};\n// clang-format on")


if __name__ == "__main__":
    main()
