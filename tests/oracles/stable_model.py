"""Stable Diffusion with the paper's prompt and LoRAs, in diffusers, transformers and peft, on random weights.

usage: stable_model FOLDER tiny|full    saves such a model, with those libraries' own functions
"""

import json
import sys
from pathlib import Path

import torch
from diffusers import AutoencoderKL, PNDMScheduler, StableDiffusionPipeline, UNet2DConditionModel
from diffusers.utils import convert_state_dict_to_diffusers
from peft import LoraConfig, PeftModel, get_peft_model
from peft.utils import get_peft_model_state_dict
from transformers import CLIPTextConfig, CLIPTextModel

MAPS = ("dist", "omega", "theta", "phi")
START, END, STRETCH = 49406, 49407, 5
SIZES = {
    "tiny": {"text": (32, 2, 4), "unet": ((32, 64, 64), 1, 4), "vae": ((16, 32), 1), "groups": 8, "image": 24},
    "full": {
        "text": (768, 12, 12),
        "unet": ((320, 640, 1280, 1280), 2, 8),
        "vae": ((128, 256, 512, 512), 2),
        "groups": 32,
        "image": 256,
    },
}


@torch.no_grad()
def shaken(module):
    """Norms, biases and LoRAs start at 0 or 1, which would hide a mistake in them."""
    for name, parameter in module.named_parameters():
        if parameter.requires_grad and (parameter.dim() == 1 or "lora_B" in name):
            parameter.add_(0.1 * torch.randn_like(parameter))
    return module


def save(folder, size):
    torch.manual_seed(0)
    (width, layers, heads), (channels, depth, unet_heads), (vae_channels, vae_depth) = (
        size[k] for k in ("text", "unet", "vae")
    )
    config = CLIPTextConfig(
        hidden_size=width, intermediate_size=4 * width, num_hidden_layers=layers, num_attention_heads=heads
    )
    text = shaken(CLIPTextModel(config))
    text.save_pretrained(folder / "text_encoder")
    adapter = LoraConfig(r=4, lora_alpha=12, target_modules=["q_proj", "k_proj", "v_proj", "out_proj", "fc1"])
    shaken(get_peft_model(text, adapter)).save_pretrained(folder / "lora/text")

    plain = len(channels) - 1
    unet = UNet2DConditionModel(
        block_out_channels=channels,
        layers_per_block=depth,
        attention_head_dim=unet_heads,
        cross_attention_dim=width,
        down_block_types=("CrossAttnDownBlock2D",) * plain + ("DownBlock2D",),
        up_block_types=("UpBlock2D",) + ("CrossAttnUpBlock2D",) * plain,
        norm_num_groups=size["groups"],
    )
    shaken(unet).half().save_pretrained(folder / "unet", variant="fp16")
    for name in MAPS:  # in each of the forms that diffusers writes
        adapter = LoraConfig(
            r=8, lora_alpha=4 if name == "phi" else 8, target_modules=["to_q", "to_k", "to_v", "to_out.0"]
        )
        unet.add_adapter(adapter, name)
        layers = get_peft_model_state_dict(shaken(unet), adapter_name=name)
        StableDiffusionPipeline.save_lora_weights(
            folder / "lora" / name,
            convert_state_dict_to_diffusers(layers) if name == "dist" else layers,
            unet_lora_adapter_metadata=adapter.to_dict() if name == "phi" else None,
        )

    levels = len(vae_channels)
    vae = AutoencoderKL(
        block_out_channels=vae_channels,
        layers_per_block=vae_depth,
        norm_num_groups=size["groups"],
        down_block_types=("DownEncoderBlock2D",) * levels,
        up_block_types=("UpDecoderBlock2D",) * levels,
    )
    shaken(vae).save_pretrained(folder / "vae")
    PNDMScheduler(
        beta_schedule="scaled_linear", beta_start=0.00085, beta_end=0.012, steps_offset=1
    ).save_pretrained(folder / "scheduler")
    path = folder / "scheduler/scheduler_config.json"
    published = json.loads(path.read_text()) | {"clip_sample": False}
    del published["timestep_spacing"]  # version 1.5's file is older than this key
    path.write_text(json.dumps(published))
    (folder / "tdfold.json").write_text(json.dumps({"image_size": size["image"]}))


def text_encoder(folder):
    text = CLIPTextModel.from_pretrained(folder / "text_encoder").float()
    embeddings = next(m for m in text.modules() if hasattr(m, "position_embedding"))
    old = embeddings.position_embedding.weight
    beyond = torch.cat([old[1:], 2 * old[-1:] - old[-2:-1]])
    new = torch.stack([torch.lerp(old, beyond, j / STRETCH) for j in range(STRETCH)], 1).flatten(0, 1)
    embeddings.position_embedding, embeddings.position_ids = (
        torch.nn.Embedding.from_pretrained(new),
        torch.arange(len(new))[None],
    )
    return text


def encode(text, sequence):
    """The empty prompt's states, and the sequence's."""
    size = STRETCH * text.config.max_position_embeddings
    tokens = [START, *(320 + ord(letter) - ord("A") for letter in sequence if letter != "X"), END]
    pieces = [tokens[first : first + size] for first in range(0, len(tokens), size)]
    if len(pieces) > 1 and len(pieces[-1]) < size:
        pieces[-1].insert(0, END)
    pieces = [[START], *[[]] * (len(pieces) - 1), *pieces]
    ids = torch.tensor([piece + [END] * (size - len(piece)) for piece in pieces])
    return text(ids).last_hidden_state.reshape(2, -1, text.config.hidden_size)


@torch.inference_mode()
def prompt(folder, sequence, lora=True):
    text = text_encoder(folder)
    return encode(PeftModel.from_pretrained(text, folder / "lora/text") if lora else text, sequence)


def pipeline(folder, dtype=torch.float32, variant="fp16"):
    """With the four maps' LoRAs loaded under their names."""
    pipe = StableDiffusionPipeline(
        vae=AutoencoderKL.from_pretrained(folder / "vae"),
        unet=UNet2DConditionModel.from_pretrained(folder / "unet", variant=variant, torch_dtype=dtype),
        scheduler=PNDMScheduler.from_pretrained(folder / "scheduler"),
        text_encoder=None,
        tokenizer=None,
        safety_checker=None,
        feature_extractor=None,
        requires_safety_checker=False,
    )
    pipe.set_progress_bar_config(disable=True)
    for name in MAPS:
        pipe.load_lora_weights(
            str(folder / "lora" / name), weight_name="pytorch_lora_weights.safetensors", adapter_name=name
        )
    return pipe


if __name__ == "__main__":
    save(Path(sys.argv[1]), SIZES[sys.argv[2]])
