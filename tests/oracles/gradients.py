"""Holds a step of tdf-train to the reference's own trainer, which is handed the same random numbers.

usage: gradients REFERENCE DUMP RATE TOLERANCE [ESM_FOLDER]    DUMP is from tests/programs/pair-gradients.c
"""

import sys
from pathlib import Path
from unittest import mock

import numpy as np
import torch
from safetensors import safe_open

sys.path.insert(0, sys.argv[1])
import folder
import generator
import geometry
import language
import residues
import train
from muon import Muon

FREQUENCIES = "encoder.layer.0.attention.self.rotary_embeddings.inv_freq"
SITE = np.dtype([("backbone", "f4", (3, 3)), ("chi", "u1", 4), ("known", "?")], align=True)

with safe_open(sys.argv[2], "pt") as file:
    about, ours = file.metadata(), {key: file.get_tensor(key) for key in file.keys()}  # noqa: SIM118
rate, tolerance, recycled = float(sys.argv[3]), float(sys.argv[4]), about["recycled"] == "1"
count, length = sum(key.endswith(".flags") for key in ours), len(ours["0.sequence"])


def stacked(name, *shape):
    return torch.stack([ours.get(f"{n}.{name}", torch.zeros(shape)).view(shape) for n in range(count)])


def kinds(name):
    return stacked(name, length).long().apply_(lambda letter: residues.ALPHABET.index(chr(letter)))


sites = np.stack([ours[f"{n}.sites"].numpy().view(SITE) for n in range(count)])
batch = {name: torch.from_numpy(sites[name].copy()) for name in SITE.names}
batch |= {
    "chi": batch["chi"].long(),
    "sequence": kinds("sequence"),
    "mask": torch.ones(count, length, dtype=bool),
}
batch["template"] = stacked("template", 3, length, 3, 3).transpose(1, 2)
batch["match"] = stacked("match", 3, length, 4).transpose(1, 2)
signal, own, native = stacked("flags", 3).T
contacts = stacked("contacts", length, length)
assert batch["match"].any(), "the batch has no template"

nets = torch.nn.ModuleDict({"generator": generator.Generator(), "folder": folder.Folder()})
esm = language.ESM(Path(sys.argv[5])) if sys.argv[5:] else None
if esm:
    size = esm.width // esm.heads
    esm.tensors.setdefault(FREQUENCIES, 10000 ** -(torch.arange(0, size, 2) / size))
    nets["adapter"] = language.Adapter(esm.layers * esm.heads, esm.width)
else:
    assert contacts.any(), "the batch has no hints"
nets.load_state_dict({key: ours[f"before/{key}"] for key in nets.state_dict()})
read = esm and (lambda sequence, mask: nets["adapter"](*esm.read(sequence, mask), mask))

part, log = max(2, count // 2), {}
reach = torch.where(own > 0, 5.0 if recycled else 2.0, 30.0)
chance = torch.stack(
    [torch.zeros(count), (1 - own) * 0.999, (signal / generator.MIN_SIGNAL).log() / reach.log()]
)
uniforms = [chance, torch.zeros(count, length), torch.ones(count, 1), (1 - native[:part]).view(-1, 1, 1, 1)]
choices = torch.zeros(part, length, length * 14)
for n in range(part):
    residue, name = ours[f"{n}.atoms"].view(-1, 2).long().T
    slot = (nets["folder"].scl.atoms.names[batch["sequence"][n, residue]] == name[:, None]).int().argmax(1)
    choices[n][:, 14 * residue + slot] = ours[f"{n}.choices"].view(-1, length).T
known = batch["known"]
bins = geometry.exact_planes(geometry.to_bins(batch["backbone"]), known[:, :, None] & known[:, None])[..., :4]
with (
    mock.patch.object(train, "contact_hints", return_value=contacts),
    mock.patch.object(torch, "rand", side_effect=uniforms),
    mock.patch.object(torch, "randn", return_value=stacked("noise", length, length, 16)),
    mock.patch.object(torch, "randint_like", return_value=kinds("mutated")),
    mock.patch.object(torch, "rand_like", return_value=choices.sigmoid()),
):
    logits = train.generator_step(nets["generator"], read, batch, bins, recycled, log)
    train.folder_step(nets["folder"], {k: v[:part] for k, v in batch.items()}, bins[:part], logits[:part], log)


def error(got, expected):
    return float((got - expected).norm() / expected.norm())


def joined(tensors):
    return torch.cat([tensor.flatten() for tensor in tensors])


worst = {f"loss {name}": abs(float(about[name]) / float(log[name]) - 1) for name in log if name != "lddt_start"}
for name, net in nets.items():
    gradients = {f"{name}.{key}": value.grad for key, value in net.named_parameters()}
    whole = joined(gradients.values())
    worst[name] = error(joined(ours[f"gradient/{key}"] for key in gradients), whole)
    # A bias before a softmax has no gradient but rounding.
    real = {key: value for key, value in gradients.items() if value.norm() > 1e-5 * whole.norm()}
    assert len(real) > 0.9 * len(gradients)
    errors = {key: error(ours[f"gradient/{key}"], value) for key, value in real.items()}
    print(f"worst tensor of the {name}\t{max(errors.values()):.1e}\t{max(errors, key=errors.get)}")
    assert max(errors.values()) < 10 * tolerance
for name, share in [] if esm else [("generator", 1), ("folder", 0.6)]:  # an adapter learns in other terms
    for key, value in nets[name].named_parameters():
        value.grad = ours[f"gradient/{name}.{key}"]
    Muon(nets[name]).step(torch.tensor(share * rate))
    keys = [f"{name}.{key}" for key, _ in nets[name].named_parameters()]
    before, after = (joined(ours[f"{when}/{key}"] for key in keys) for when in ("before", "after"))
    worst[f"step of the {name}"] = error(after - before, joined(nets[name].parameters()).detach() - before)
for name, value in worst.items():
    print(f"{name}\t{value:.1e}")
assert max(worst.values()) < tolerance
