"""Chains a second in training the generator and the folder from `base`: tdf-train, and the reference's trainer.

It prints the length, the batch and the rates. The reference runs as it is, and on a CPU also in bf16;
on a GPU it is compiled, with CUDA graphs. The tools are on the PATH."""

import argparse
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import torch
from safetensors.torch import load_file

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("shared", type=Path)
parser.add_argument("chains", type=Path, help="the corpus as chain records")
parser.add_argument("lengths", type=int, nargs="+", help="multiples of 4")
parser.add_argument("--device", default="cpu")
parser.add_argument("--pixels", type=int, default=65536, help="residue pairs in a batch")
parser.add_argument("--steps", type=int, default=2, help="that are timed; an even number")
arguments = parser.parse_args()
sys.dont_write_bytecode = True
sys.path.insert(0, str(arguments.shared / "reference"))
import corpus  # noqa: E402
import folder  # noqa: E402
import generator  # noqa: E402
import train  # noqa: E402

gpu = arguments.device != "cpu"
data = corpus.Corpus(sorted((arguments.shared / "data/corpus").glob("*.xz"))[-1:])
if gpu:
    torch.cuda.set_stream(torch.cuda.Stream())
    train.compile_hot_paths()


def reference(length, count, bf16):
    """Every second step recycles, and none has templates."""
    train.mixed_precision = lambda x: torch.autocast(x.device.type, torch.bfloat16, enabled=bf16)
    nets = torch.nn.ModuleDict({"generator": generator.Generator(), "folder": folder.Folder()})
    nets.load_state_dict(
        {
            k: v
            for name in ("base", "folder")
            for k, v in load_file(arguments.shared / f"weights/{name}.safetensors").items()
        }
    )
    trainer = train.Trainer(nets, None, torch.device(arguments.device), gpu)
    chains = map(data.chain, np.flatnonzero(data.lengths >= length)[:count])
    batch = corpus.padded([{key: value[:length] for key, value in chain.items()} for chain in chains], length)
    for steps in (2 if gpu else 1, arguments.steps):
        began = time.perf_counter()
        for step in range(steps):
            trainer.step(batch, step % 2 == 1)
        trainer.totals["generator"].item()
    return count * steps / (time.perf_counter() - began)


def ours(length, count):
    steps = 3 * arguments.steps
    with tempfile.TemporaryDirectory() as work:
        options = (
            f"--model base --crop {length} --lengths {length}-9999 --batch {count} --hold-out 0 --every {steps}"
        )
        options += (
            f" --steps {2 * steps} --device {arguments.device} --threads {torch.get_num_threads()} --quiet"
        )
        subprocess.run(
            ["tdf-train", arguments.chains, *options.split(), "--log", f"{work}/log", "-o", f"{work}/out"],
            check=True,
        )
        first, second = (float(row.split()[2]) for row in Path(work, "log").read_text().splitlines()[1:])
    return count * steps / (second - first)  # a checkpoint is in it


print("length\tbatch\ttdf-train\treference" + "\treference bf16" * (not gpu))
for length in arguments.lengths:
    count = max(arguments.pixels // length**2, 2)
    rates = [
        ours(length, count),
        *(reference(length, count, bf16) for bf16 in ([True] if gpu else [False, True])),
    ]
    print(length, count, *(f"{rate:.2f}" for rate in rates), sep="\t", flush=True)
