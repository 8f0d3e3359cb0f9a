"""Times one guided step for the four maps beside diffusers, in one run.

usage: stable FOLDER [cpu|cuda]    where FOLDER is from tests/oracles/stable_model.py

diffusers gets its best case: all eight images in one batch and no LoRAs, in single and in reduced precision.
Ours is a sixth of a warm run of six steps, reading the prompt included.
"""

import subprocess
import sys
import tempfile
import time

import torch
from diffusers import UNet2DConditionModel

folder, device = sys.argv[1], (sys.argv[2:] or ["cpu"])[0]


def ours(embedding, steps):
    """The time between two samples' records, which leaves out loading."""
    command = ["tdf-diffuse", "--device", device, "--steps", str(steps), "--samples", "2", embedding]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
        process.stdout.read(1)
        began = time.perf_counter()
        process.stdout.read(100_000)  # past the first record's 66 KB
        seconds = time.perf_counter() - began
        process.stdout.read()
    assert process.returncode == 0
    return seconds


@torch.inference_mode()
def theirs(unet, dtype):
    unet = unet.to(device, dtype, memory_format=torch.channels_last)
    latents, prompt = torch.randn(8, 4, 32, 32).to(device, dtype), torch.randn(8, 385, 768).to(device, dtype)
    times = []
    for _ in range(4):
        began = time.perf_counter()
        unet(latents, 500, prompt).sample.cpu()
        times.append(time.perf_counter() - began)
    return min(times[1:])


with tempfile.NamedTemporaryFile() as file:
    subprocess.run(["tdf-encode", "--model", folder, "-o", file.name], input=b"MKVLAAGIWDE", check=True)
    print(f"tdf-diffuse\t{ours(file.name, 6) / 6:.3f} s", flush=True)
model = UNet2DConditionModel.from_pretrained(f"{folder}/unet", variant="fp16")
for kind in (torch.float32, torch.bfloat16 if device == "cpu" else torch.float16):
    print(f"diffusers {kind}\t{theirs(model, kind):.3f} s", flush=True)
