"""Times the tools, as whole processes, beside the warm PyTorch reference, on the same threads in one run."""

import argparse
import os
import shlex
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import torch

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("shared", type=Path, help="the folder with reference/ and weights/")
parser.add_argument("language", type=Path, help="the folder of facebook/esm2_t33_650M_UR50D")
parser.add_argument("lengths", type=int, nargs="+")
parser.add_argument("--device", default="cpu")
parser.add_argument("--threads", type=int, default=len(os.sched_getaffinity(0)))
parser.add_argument("--repeats", type=int, default=3)
arguments = parser.parse_args()

sys.dont_write_bytecode = True
sys.path.insert(0, str(arguments.shared / "reference"))
import language  # noqa: E402
import predict  # noqa: E402

torch.set_num_threads(arguments.threads)
networks = predict.load(arguments.shared / "weights", "esm2-650m").to(arguments.device)
esm = language.ESM(arguments.language, arguments.device)
esm.tensors = {name: tensor.float() for name, tensor in esm.tensors.items()}


def best(work, repeats):
    times = []
    for _ in range(repeats + 1):
        began = time.perf_counter()
        work()
        times.append(time.perf_counter() - began)
    return min(times[1:])


def reference(sequence):
    with torch.inference_mode(), torch.device(arguments.device):
        predict.predict(networks, esm, sequence).ca.cpu()


def shell(command):
    subprocess.run(["bash", "-o", "pipefail", "-c", command], check=True, stdout=subprocess.DEVNULL)


def measure(length, file):
    text = subprocess.check_output([Path(__file__).with_name("chains"), str(length)], text=True)
    Path(file).write_text(text)
    options, path = f"--device {arguments.device} --threads {arguments.threads}", shlex.quote(file)
    rest = " | ".join(f"tdf-{stage} {options}" for stage in ("diffuse", "decode", "scl", "fold"))
    commands = [
        f"tdf-predict {options} {path}",
        f"tdf-encode {options} {path} | {rest}",
        f"tdf-predict {options} --precision f32 {path}",
    ]
    theirs = best(lambda: reference(text.split()[1]), arguments.repeats)
    ours = [best(lambda command=command: shell(command), arguments.repeats) for command in commands]
    print(
        length,
        *(f"{seconds:.3f}" for seconds in (theirs, *ours)),
        f"{theirs / ours[0]:.1f}",
        sep="\t",
        flush=True,
    )


print("length", "reference s", "tdf-predict s", "pipe s", "f32 s", "times faster", sep="\t")
with tempfile.NamedTemporaryFile(suffix=".fa") as scratch:
    for length in arguments.lengths:
        measure(length, scratch.name)
