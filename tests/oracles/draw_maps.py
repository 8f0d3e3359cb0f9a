"""Draws geometry records as a painter would, with Pillow, and writes latent records that hold the noisy images.

usage: draw_maps authors|paper NOISE RECORD... > STREAM    NOISE is the deviation in grey levels.
"""

import sys

import numpy as np
from PIL import Image
from safetensors import safe_open
from safetensors.numpy import load_file, save

bins, noise, *records = sys.argv[1:]
SIDE, FAR = 256, 36

for index, path in enumerate(records):
    planes = {name: plane.astype(int) for name, plane in load_file(path).items()}
    if bins == "authors":
        far = planes["dist"] >= FAR - 1
        planes["dist"] = np.where(far, FAR, planes["dist"] + 1)
        planes["phi"] = np.where(far, FAR // 2, planes["phi"])
        for name in ("omega", "theta"):
            planes[name] = np.where(far, FAR, (planes[name] + FAR // 2) % FAR)
    grey = [planes[name] * (14 if name == "phi" else 7) for name in ("dist", "omega", "theta", "phi")]
    drawn = np.stack(
        [Image.fromarray(g.astype(np.uint8)).convert("RGB").resize((SIDE, SIDE), Image.NEAREST) for g in grey]
    )
    images = (drawn + np.random.default_rng(index).normal(0, float(noise), drawn.shape)) / 127.5 - 1
    about = safe_open(path, "np").metadata()
    about = {"kind": "latent", "id": about["id"], "sequence": about["sequence"]}
    sys.stdout.buffer.write(save({"images": images.astype(np.float32)}, about))
