"""Holds the tools, on a Stable Diffusion folder, to diffusers, transformers and peft.

usage: stable FOLDER STEPS [OPTION]...    It works in the current folder, and passes the options to the tools.
"""

import json
import subprocess
import sys
from pathlib import Path

import stable_model
import torch
from diffusers import DDIMScheduler, DPMSolverMultistepScheduler, UniPCMultistepScheduler
from safetensors.torch import load_file, save_file

folder, steps, options = Path(sys.argv[1]).resolve(), int(sys.argv[2]), ["--precision", "f32", *sys.argv[3:]]
SCHEDULERS = {"dpm": DPMSolverMultistepScheduler, "ddim": DDIMScheduler, "unipc": UniPCMultistepScheduler}
TOLERANCE = 1e-3


def run(tool, source, result, *more):
    subprocess.run([f"tdf-{tool}", *options, *more, source, "-o", result], check=True)
    return load_file(result)


def check(what, ours, theirs):
    assert ours.shape == theirs.shape, (what, ours.shape, theirs.shape)
    error = float((ours - theirs).norm() / theirs.norm())
    print(f"{what}\t{error:.1e}", flush=True)
    assert error < TOLERANCE


def encode(sequence, *more):
    Path("chain.fa").write_text(f">chain\n{sequence}\n")
    return run("encode", "chain.fa", "embedding.tdf", "--model", folder, *more)["prompt"]


LETTERS = "ARNDCQEGHILKMFPSTWYV" * 40
for sequence in (LETTERS[:383], LETTERS[:384], LETTERS[:500]):
    check(f"prompt of {len(sequence)}", encode(sequence), stable_model.prompt(folder, sequence))
sequence = "MKXVLAAGIWDE"
check(
    "prompt without its LoRA",
    encode(sequence, "--lora", "text=none"),
    stable_model.prompt(folder, sequence, lora=False),
)
prompt = stable_model.prompt(folder, sequence)
check("prompt", encode(sequence), prompt)

size = json.loads((folder / "tdfold.json").read_text())["image_size"]
side = size >> len(json.loads((folder / "vae/config.json").read_text())["block_out_channels"]) - 1
noise = torch.randn(1, 4, side, side, generator=torch.Generator().manual_seed(1))
save_file({"noise": noise}, "noise.safetensors")
start = ["--noise", "noise.safetensors", "--steps", str(steps)]
latents = {
    name: run("diffuse", "embedding.tdf", f"{name}.tdf", *start, "--sampler", name)["latent"]
    for name in SCHEDULERS
}
encode(sequence, "--lora", "omega=none")
ablated = run("diffuse", "embedding.tdf", "ablated.tdf", *start, "--guidance", "3")["latent"]
images = run("decode", "dpm.tdf", "geometry.tdf")["images"]

pipe = stable_model.pipeline(folder)
published = pipe.scheduler.config


def paint(sampler, lora, guidance=7.5):
    pipe.scheduler = SCHEDULERS[sampler].from_config(published)
    pipe.set_adapters(lora or "dist", 1.0 if lora else 0.0)
    return pipe(
        prompt_embeds=prompt[1:],
        negative_prompt_embeds=prompt[:1],
        latents=noise,
        height=size,
        width=size,
        num_inference_steps=steps,
        guidance_scale=guidance,
        output_type="latent",
    ).images[0]


theirs = {name: torch.stack([paint(name, lora) for lora in stable_model.MAPS]) for name in SCHEDULERS}
for name in SCHEDULERS:
    check(f"latent by {name}", latents[name], theirs[name])
check("latent without its LoRA", ablated[1], paint("dpm", None, 3))
assert (theirs["dpm"][0] - theirs["dpm"][1]).norm() > 10 * TOLERANCE * theirs["dpm"][0].norm(), (
    "the LoRAs do too little"
)
with torch.inference_mode():
    decoded = torch.cat(
        [pipe.vae.decode(one[None] / pipe.vae.config.scaling_factor).sample for one in theirs["dpm"]]
    )
check("images", images, decoded.permute(0, 2, 3, 1))
