#!/usr/bin/env python3
"""Fits models/contacts.safetensors on contact_examples.py's examples, without those of part b.

usage: PYTHONPATH=REFERENCE fit_contacts.py WORK BASE_WEIGHTS OUTPUT

REFERENCE is the folder of the PyTorch reference. The network learns contacts from the long chains. The hints
are then fitted through base on the short ones, so they learn how far to trust a network that has not seen the
chain. tdf-inspect must be on the PATH.
"""

import subprocess
import sys
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

import generator  # type: ignore[import-not-found]
import geometry  # type: ignore[import-not-found]
import losses  # type: ignore[import-not-found]
import numpy as np
import torch
import torch.nn.functional as F
from contact_network import THRESHOLDS, Contacts, Hints, Window, changes
from safetensors import safe_open
from safetensors.torch import save
from torch import Tensor, nn

HELD_OUT = "b"
SHORT, CROP = 130, 96  # columns: the most of a short chain, and of what is shown of a long one
DEEP_WEIGHT, SPLIT_SHARE = 3, 0.3
TRUST, UNTRUSTED = 0.5, 5  # the share of the log odds that ESM-2 does not know already; offsets with no share
THRESHOLD_WEIGHTS = torch.tensor([1, 0.4, 0.4, 0.4, 0.3, 0.2])


class Crop(NamedTuple):
    covariation: Tensor
    profile: Tensor
    places: Tensor
    query: Tensor
    bins: Tensor
    known: Tensor


def choose_places(length: int, width: int, split: bool, random: np.random.Generator) -> Tensor:
    """One stretch, or two: pairs far apart in a long chain must be seen as well."""
    starts = sorted(random.integers(length - width + 1, size=2 if split else 1).tolist())
    return torch.arange(width) + torch.where(torch.arange(width) < width // 2, starts[0], starts[-1])


def labels(backbone: Tensor) -> tuple[Tensor, Tensor]:
    """The pairs' bins, and which residues are known."""
    return geometry.to_bins(backbone.nan_to_num()[None])[0], backbone.isfinite().flatten(1).all(1)


def fitted_chains(work: Path, short: bool) -> dict[str, str]:
    """The short chains or the long ones that have examples and are not held out, each with its part."""
    parts = dict(line.split() for line in (work / "parts.tsv").read_text().splitlines())
    firsts = {name: min(work.glob(f"examples/{name}.*.npz"), default=None) for name in parts}
    return {
        name: parts[name]
        for name, first in firsts.items()
        if parts[name] != HELD_OUT and first and (len(np.load(first)["query"]) <= SHORT) == short
    }


def crops(work: Path, short: bool) -> Iterator[Crop]:
    """Deep alignments are few, so they are drawn more often, and so are each chain's deeper examples."""
    parts = fitted_chains(work, short)
    files = {name: sorted(work.glob(f"examples/{name}.*.npz")) for name in parts}
    chance = np.array([1 if part == "rest" else DEEP_WEIGHT for part in parts.values()])
    random = np.random.default_rng(0)
    while True:
        own = files[random.choice(list(parts), p=chance / chance.sum())]
        example = {
            key: torch.from_numpy(array)
            for key, array in np.load(own[int(len(own) * random.random() ** 1.7)]).items()
        }
        length = len(example["query"])
        places = choose_places(
            length, min(length // 8 * 8, SHORT if short else CROP), random.random() < SPLIT_SHARE, random
        )
        yield Crop(
            example["covariation"][places[:, None], places].bfloat16(),
            example["profile"][places],
            places,
            example["query"][places].long(),
            *labels(example["backbone"][places]),
        )


def contact_loss(logits: Tensor, crop: Crop) -> Tensor:
    """For each residue. Bin k holds the distances from 2.5 + k / 2 Å, and the diagonal counts as far there."""
    closer = (2.5 + crop.bins[..., :1] / 2 < THRESHOLDS) | torch.eye(len(logits), dtype=torch.bool)[..., None]
    weight = (crop.known[:, None] & crop.known)[..., None] * THRESHOLD_WEIGHTS
    return F.binary_cross_entropy_with_logits(logits, closer.float(), weight, reduction="sum") / len(logits)


def descend(module: nn.Module, rate: float, steps: int, crops_a_step: int, loss: Callable[[], Tensor]) -> None:
    """Muon for the hidden matrices and Adam for the rest, at rates that rise briefly and fall to nothing."""
    layers = [layer for layer in module.modules() if isinstance(layer, nn.Linear)]
    hidden = [layer.weight for layer in layers if layer.out_features > len(THRESHOLDS)]
    others = [values for values in module.parameters() if all(values is not matrix for matrix in hidden)]
    optimisers = [
        torch.optim.Muon(hidden, rate, weight_decay=0.1, adjust_lr_fn="match_rms_adamw"),
        torch.optim.Adam(others, 2 * rate, betas=(0.9, 0.99), fused=True),
    ]
    schedules = [
        torch.optim.lr_scheduler.LambdaLR(o, lambda k: min((k + 1) / 20, 1, (1 - k / steps) / 0.7))
        for o in optimisers
    ]
    total = 0.0
    for step in range(1, steps + 1):
        for _ in range(crops_a_step):
            value = loss()
            value.backward()  # type: ignore[no-untyped-call]
            total += value.item() / crops_a_step
        nn.utils.clip_grad_norm_(module.parameters(), 1)
        for optimiser, schedule in zip(optimisers, schedules, strict=True):
            optimiser.step()
            optimiser.zero_grad()
            schedule.step()
        if step % (steps // 10) == 0:
            print(f"step {step} of {steps}: loss {total / (steps // 10):.3f}", file=sys.stderr)
            total = 0


def fit_contacts(work: Path) -> Contacts:
    network, source = Contacts(), crops(work, short=False)

    def loss() -> Tensor:
        crop = next(source)
        with torch.autocast("cpu", torch.bfloat16):
            return contact_loss(network(*crop[:3])[1], crop)

    descend(network, 3e-3, 1500, 3, loss)
    return network


def first_step_loss(
    model: generator.Generator, query: Tensor, additions: tuple[Tensor, ...], bins: Tensor, known: Tensor
) -> Tensor:
    """`additions` are to the single and the pair embedding, and then the contacts."""
    length = len(query)
    mask, zeros = torch.ones(1, length, dtype=torch.bool), torch.zeros(1, length, length, 64).bfloat16()
    single, pair = model.encoder(query[None], mask, zeros[..., 0].float(), additions)
    latent = model.unet(zeros[..., :16], torch.tensor([generator.MIN_SIGNAL]), single, pair, zeros, mask)
    loss: Tensor = losses.binned(model.decoder(latent), bins[None], known[None])
    return loss


def fit_hints(work: Path, network: Contacts, base: generator.Generator) -> Hints:
    """On the loss of base's first step, with base frozen."""
    hints, source = Hints(base.encoder.residue.weight, base.encoder.contacts.weight), crops(work, short=True)

    def loss() -> Tensor:
        crop = next(source)
        with torch.autocast("cpu", torch.bfloat16):
            with torch.no_grad():
                x, logits = network.eval()(*crop[:3])
            single, pair = hints(x, logits[..., :1], crop.covariation, changes(crop.profile, crop.query))
            return first_step_loss(base, crop.query, (single, pair, torch.zeros(())), crop.bins, crop.known)

    descend(hints, 4e-3, 600, 2, loss)
    return hints


def export(network: Contacts, hints: Hints, base_digest: str, path: Path) -> None:
    tensors = {f"contacts.{key}": values for key, values in network.state_dict().items() if "." in key}
    for name, layer in network.named_modules():
        if isinstance(layer, Window):
            tensors[f"contacts.{name}.weight"] = layer.kernel()
    for key in "contacts.head.weight", "contacts.head.bias":
        tensors[key] = tensors[key][:1]
    tensors["contacts.offset.weight"] = network.offsets()
    tensors["contacts.trust.weight"] = (
        TRUST * (torch.arange(-UNTRUSTED - 1, UNTRUSTED + 2).abs() > UNTRUSTED)[:, None]
    )
    tensors |= {f"hints.{key}": values for key, values in hints.state_dict().items()}
    save_weights(tensors, {"hints_for": base_digest}, path)


def save_weights(tensors: dict[str, Tensor], metadata: dict[str, str], path: Path) -> None:
    path.write_bytes(
        save({key: values.detach().half().contiguous() for key, values in tensors.items()}, metadata)
    )
    path.write_bytes(subprocess.check_output(["tdf-inspect", "--set", "kind=weights", path]))


def load_generator(path: Path) -> generator.Generator:
    model = generator.Generator().requires_grad_(False)
    generator.Norm.forward = nn.LayerNorm.forward  # without its passes to float32 and back
    with safe_open(path, "pt") as file:
        model.load_state_dict({key: file.get_tensor(f"generator.{key}") for key in model.state_dict()})
    return model


def main() -> None:
    if len(sys.argv) != 4:
        sys.exit(__doc__)
    work, base_path, output = map(Path, sys.argv[1:])
    with safe_open(base_path, "pt") as file:
        digest = file.metadata()["digest"]
    torch.manual_seed(0)
    network = fit_contacts(work)
    export(network, fit_hints(work, network, load_generator(base_path)), digest, output)


if __name__ == "__main__":
    main()
