#!/usr/bin/env python3
"""Fits models/fusion.safetensors through the default model, on the chains that fitted the hints.

usage: PYTHONPATH=REFERENCE fit_fusion.py MSA_PAIRS WORK WEIGHTS OUTPUT

WORK is contact_examples.py's, and WEIGHTS the default model's file. ESM-2 knows these families well, so in half
of the examples it reads a heavily mutated sequence: an orphan, to it. The tools must be on the PATH.
"""

import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import language  # type: ignore[import-not-found]
import numpy as np
import torch
from biotite.sequence.align import SubstitutionMatrix  # type: ignore[import-untyped]
from contact_examples import FEWEST_ROWS, Letters, as_fasta, read_alignment, read_backbone, thin
from contact_network import Fusion, Opinion
from fit_contacts import (
    choose_places,
    descend,
    first_step_loss,
    fitted_chains,
    labels,
    load_generator,
    save_weights,
)
from safetensors import safe_open
from safetensors.torch import load_file
from torch import Tensor, nn

LETTERS = "ARNDCQEGHILKMFPSTWYVX"
VARIANTS, CROP = 8, 112  # examples of each chain; the most columns shown
MUTATED = 0.4, 0.9  # the share of an orphan's residues


class Example(NamedTuple):
    own: Opinion
    family: Opinion
    query: Tensor
    backbone: Tensor


def run(command: list[str], text: bytes) -> tuple[dict[str, Tensor], dict[str, str]]:
    """A tool's one record."""
    with tempfile.NamedTemporaryFile() as file:
        subprocess.run([*command, "--quiet"], input=text, stdout=file, check=True)
        with safe_open(file.name, "pt") as record:
            return {key: record.get_tensor(key).clone() for key in record.keys()}, record.metadata()  # noqa: SIM118


def mutated(rows: Letters, random: np.random.Generator) -> Letters:
    """The same substitutions in every row, drawn by BLOSUM62."""
    blosum = SubstitutionMatrix.std_protein_matrix()
    rows = rows.copy()
    for column in np.flatnonzero(random.random(rows.shape[1]) < random.uniform(*MUTATED)):
        old = LETTERS[rows[0, column]]
        chance = np.array([(new != old) * 2 ** (blosum.get_score(old, new) / 2) for new in LETTERS[:-1]])
        rows[:, column] = random.choice(len(chance), p=chance / chance.sum())
    return rows


def own_opinion(adapter: language.Adapter, readings: list[dict[str, Tensor]]) -> Opinion:
    """The adapter's, of the mean of tdf-encode's readings."""
    maps, hidden = (torch.stack([one[key] for one in readings]).mean(0) for key in ("esm_maps", "esm_hidden"))
    mask = torch.ones(1, len(hidden), dtype=torch.bool)
    odds: list[Tensor] = []  # the probabilities are too near 1 to give them back
    with adapter.contact.register_forward_hook(lambda _, __, out: odds.append(out[0, :, :, 0])):
        single, pair, contacts = (x[0] for x in adapter(maps.permute(2, 0, 1)[None], hidden[None], mask))
    return Opinion(single, pair, (odds[0] + odds[0].T) / 2, contacts)


def encode(weights: Path, sequence: str) -> tuple[dict[str, Tensor], dict[str, str]]:
    return run(["tdf-encode", "--keep-esm", "--model", str(weights)], sequence.encode())


def examples(stem: Path, adapter: language.Adapter, weights: Path) -> Iterator[tuple[Example, str]]:
    """Each with the digest of the contact network that made its hints."""
    whole, random = read_alignment(stem.with_suffix(".a3m")), np.random.default_rng(list(stem.name.encode()))
    backbone = torch.from_numpy(read_backbone(stem.with_suffix(".pdb"), whole.shape[1]))
    for variant in range(VARIANTS):
        depth = FEWEST_ROWS * (len(whole) / FEWEST_ROWS) ** (random.random() if variant // 2 % 2 else 1)
        record, about = run(["tdf-msa"], as_fasta(thin(whole, round(depth), random)))
        if "hints_from" not in about:
            continue
        rows = record["rows"].numpy()
        rows = np.where(rows == LETTERS.index("X"), rows[0], rows)
        shown = mutated(rows, random) if variant % 2 else rows
        own = own_opinion(adapter, [encode(weights, "".join(LETTERS[k] for k in row))[0] for row in shown])
        family = Opinion(*(record[key] for key in ("hint_single", "hint_pair", "odds", "contacts")))
        yield Example(own, family, record["rows"][0].long(), backbone), about["hints_from"]


def fit(made: list[Example], weights: Path) -> Fusion:
    fusion, generator, random = Fusion(), load_generator(weights), np.random.default_rng(0)

    def loss() -> Tensor:
        own, family, query, backbone = made[random.integers(len(made))]
        places = choose_places(len(query), min(len(query) // 8 * 8, CROP), False, random)
        bins, known = labels(backbone[places])
        with torch.autocast("cpu", torch.bfloat16):
            single, pair, contacts = fusion(own, family)
            square = places[:, None], places
            shown = single[places], pair[square], contacts[square]
            return first_step_loss(generator, query[places], shown, bins, known)

    descend(fusion, 3e-3, 800, 2, loss)
    return fusion


def load_adapter(weights: Path) -> language.Adapter:
    """Without its first layer, which tdf-encode has applied."""
    stored = load_file(weights)
    adapter = language.Adapter(*(stored[f"adapter.{name}.weight"].shape[1] for name in ("maps", "state")))
    adapter.load_state_dict({key: stored[f"adapter.{key}"] for key in adapter.state_dict()})
    adapter.maps = nn.Identity()
    return adapter.requires_grad_(False)


def main() -> None:
    if len(sys.argv) != 5:
        sys.exit(__doc__)
    pairs, work, weights, output = map(Path, sys.argv[1:])
    adapter = load_adapter(weights)
    made = [one for name in fitted_chains(work, short=True) for one in examples(pairs / name, adapter, weights)]
    print(f"{len(made)} examples", file=sys.stderr)
    torch.manual_seed(0)
    fusion = fit([example for example, _ in made], weights)
    digest = encode(weights, "MKWV")[1]["digest"]
    save_weights(fusion.exported(), {"fusion_for": digest, "hints_from": made[0][1]}, output)


if __name__ == "__main__":
    main()
