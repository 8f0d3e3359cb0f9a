"""Times one guided step for the four maps beside diffusers, in one run.

usage: stable FOLDER [cpu|cuda]    where FOLDER is from tests/oracles/stable_model.py

diffusers runs a batch of two for each map, as if the LoRAs were already fused, and also all eight images in one
batch, which only a model without LoRAs allows.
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
def theirs(unet, dtype, batch):
    unet = unet.to(device, dtype, memory_format=torch.channels_last)
    latents, prompt = (
        torch.randn(batch, 4, 32, 32).to(device, dtype),
        torch.randn(batch, 385, 768).to(device, dtype),
    )
    times = []
    for _ in range(3):
        began = time.perf_counter()
        for _ in range(8 // batch):
            unet(latents, 500, prompt).sample.cpu()
        times.append(time.perf_counter() - began)
    return min(times[1:])


with tempfile.NamedTemporaryFile() as file:
    subprocess.run(["tdf-encode", "--model", folder, "-o", file.name], input=b"MKVLAAGIWDE", check=True)
    print(f"tdf-diffuse\t{ours(file.name, 6) / 6:.3f} s", flush=True)
model = UNet2DConditionModel.from_pretrained(f"{folder}/unet", variant="fp16")
reduced = torch.bfloat16 if device == "cpu" else torch.float16
for kind, images in ((torch.float32, 2), (reduced, 2), (reduced, 8)):
    print(f"diffusers {kind}, batches of {images}\t{theirs(model, kind, images):.3f} s", flush=True)
