"""Stable Diffusion's training, against diffusers, transformers and peft.

usage: stable_training make FOLDER           saves a tiny model that can learn, and a CLIP in FOLDER/clip
       stable_training losses FOLDER DUMP    holds a batch's loss and gradients to theirs
       stable_training load FOLDER           loads the five LoRAs, and checks that each one acts
"""

import json
import sys
from pathlib import Path

import stable_model
import torch
import torch.nn.functional as F
from diffusers import AutoencoderKL, DDPMScheduler, UNet2DConditionModel
from safetensors import safe_open
from transformers import CLIPConfig, CLIPModel, CLIPTextModel

SIDE, WIDTH = 32, 32


def make(folder):
    torch.manual_seed(0)
    sizes = {
        "hidden_size": WIDTH,
        "intermediate_size": 2 * WIDTH,
        "num_hidden_layers": 1,
        "num_attention_heads": 2,
    }
    config = CLIPConfig(
        text_config=sizes, vision_config=sizes | {"image_size": 16, "patch_size": 4}, projection_dim=24
    )
    CLIPModel(config).save_pretrained(folder / "clip")
    CLIPTextModel(config.text_config).save_pretrained(folder / "text_encoder")
    UNet2DConditionModel(
        in_channels=8,
        out_channels=8,
        block_out_channels=(32, 64, 64),
        layers_per_block=1,
        attention_head_dim=2,
        cross_attention_dim=WIDTH,
        down_block_types=("DownBlock2D", "CrossAttnDownBlock2D", "DownBlock2D"),
        up_block_types=("UpBlock2D", "CrossAttnUpBlock2D", "UpBlock2D"),
        norm_num_groups=4,
    ).save_pretrained(folder / "unet")
    AutoencoderKL(
        block_out_channels=(16, 32),
        latent_channels=8,
        norm_num_groups=2,
        scaling_factor=1.0,
        down_block_types=("DownEncoderBlock2D",) * 2,
        up_block_types=("UpDecoderBlock2D",) * 2,
    ).save_pretrained(folder / "vae")
    DDPMScheduler(
        beta_schedule="scaled_linear", prediction_type="v_prediction", clip_sample=False
    ).save_pretrained(folder / "scheduler")
    (folder / "tdfold.json").write_text(json.dumps({"image_size": SIDE, "bins": "paper", "steps": 20}))


@torch.no_grad()
def load(folder):
    """A LoRA under names that the libraries do not know would load, and change nothing."""
    prompt = stable_model.prompt(folder, "MKVLA")
    assert not torch.allclose(prompt, stable_model.prompt(folder, "MKVLA", lora=False), atol=1e-5)
    pipe = stable_model.pipeline(folder, variant=None)
    latent, outputs = torch.ones(2, pipe.unet.config.in_channels, 8, 8), []
    for name in stable_model.MAPS:
        pipe.set_adapters([name])
        outputs.append(pipe.unet(latent, 500, prompt).sample)
    pipe.disable_lora()
    outputs.append(pipe.unet(latent, 500, prompt).sample)
    assert all(not torch.equal(a, b) for n, a in enumerate(outputs) for b in outputs[:n])


def contrast_loss(folder, ours, sequences, text):
    clip = CLIPModel.from_pretrained(folder / "clip")
    mean, deviation = torch.tensor([[0.48145466, 0.4578275, 0.40821073], [0.26862954, 0.26130258, 0.27577711]])
    pictures = torch.stack([ours[f"{n}.pictures"][int(ours[f"{n}.draws"][0])] for n in range(len(sequences))])
    images = clip.visual_projection(
        clip.vision_model((((pictures + 1) / 2 - mean) / deviation).permute(0, 3, 1, 2)).pooler_output
    )
    ends = [
        stable_model.encode(text, sequence)[1, len(sequence.replace("X", "")) + 1] for sequence in sequences
    ]
    logits = (
        clip.logit_scale.exp() * F.normalize(clip.text_projection(torch.stack(ends))) @ F.normalize(images).T
    )
    own = torch.arange(len(sequences))
    return (F.cross_entropy(logits, own) + F.cross_entropy(logits.T, own)) / 2


def noise_loss(folder, ours, sequences, text, unet):
    """Of the distance map alone."""
    vae, total = AutoencoderKL.from_pretrained(folder / "vae"), 0
    scheduler = DDPMScheduler.from_pretrained(folder / "scheduler")
    for n, sequence in enumerate(sequences):
        _, timestep, empty = ours[f"{n}.draws"].long()
        clean = (
            vae.encode(ours[f"{n}.pictures"][:1].permute(0, 3, 1, 2)).latent_dist.mean
            * vae.config.scaling_factor
        )
        noise = ours[f"{n}.noise"].view(4, *clean.shape[2:], -1)[:1].permute(0, 3, 1, 2)
        prompt = stable_model.encode(text, "" if empty else sequence)[1:]
        predicted = unet(scheduler.add_noise(clean, noise, timestep), timestep, prompt).sample
        total += F.mse_loss(predicted, scheduler.get_velocity(clean, noise, timestep)) / len(sequences)
    return total


def losses(folder, dump):
    with safe_open(dump, "pt") as file:
        about, ours = file.metadata(), {key: file.get_tensor(key) for key in file.keys()}  # noqa: SIM118
    sequences, text = about["sequences"].split(), stable_model.text_encoder(folder)
    if "contrast" in about:
        network, owner, loss = text, "", contrast_loss(folder, ours, sequences, text)
        assert abs(float(about["contrast"]) / loss.item() - 1) < 1e-4
    else:
        network, owner = UNet2DConditionModel.from_pretrained(folder / "unet"), "dist/"
        loss = noise_loss(folder, ours, sequences, text, network)
    loss.backward()
    weights = {name.removeprefix("text_model."): value for name, value in network.named_parameters()}
    ups = [key for key in ours if key.startswith(f"gradient/{owner}") and key.endswith("lora_B.weight")]
    assert len(ups) >= 4
    for key in ups:  # the weight is its base plus B A
        stem = key.removeprefix(f"gradient/{owner}").removesuffix("lora_B.weight")
        expected = weights[f"{stem}weight"].grad @ ours[f"before/{owner}{stem}lora_A.weight"].T
        error = float((ours[key] - expected).norm() / expected.norm())
        print(f"{stem}\t{error:.1e}")
        assert error < 1e-3


if __name__ == "__main__":
    {"make": make, "load": load, "losses": losses}[sys.argv[1]](*map(Path, sys.argv[2:]))
