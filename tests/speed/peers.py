"""Times one peer, loaded and warm. It prints the peer, its form, the length and the seconds.

With --in-turn, a whole tdf-predict follows each of its runs, and the last column is that one's seconds."""

import argparse
import os
import subprocess
import sys
import time
from pathlib import Path

import torch

ENOUGH_SECONDS, MOST_RUNS = 10, 12  # a run is repeated until either is reached, and the fastest counts
SHORTEST, COMPILED_FOR = 8, 150  # the length of the run that warms a peer; the compiler tunes for it
SETTLING_SECONDS = 0.05  # for PyTorch's threads to stop spinning
GROWTH = 2.3  # the power of the length by which the next run's time is guessed


def reference(arguments, dtype):
    """The default pipeline, unrelaxed. At bf16 the weights of the products are rounded once, beforehand."""
    sys.dont_write_bytecode = True
    sys.path.insert(0, str(arguments.shared / "reference"))
    import folder
    import generator
    import language
    import predict

    networks = predict.load(arguments.shared / "weights", "esm2-650m").to(arguments.device)
    esm = language.ESM(arguments.language, arguments.device)
    for name, tensor in esm.tensors.items():
        esm.tensors[name] = tensor.to(dtype if "layer." in name and tensor.dim() == 2 else torch.float32)
    for module in networks.modules():
        if isinstance(module, torch.nn.Linear | torch.nn.Conv2d):
            module.to(dtype=dtype, memory_format=torch.channels_last)
    folder.realize = torch.autocast(arguments.device, enabled=False)(folder.realize)  # it diverges in bf16
    if "compiled" in arguments.form:  # part by part, and once for all lengths
        torch._dynamo.config.recompile_limit = 64
        for module in networks.modules():
            if isinstance(module, generator.Block | generator.Decoder | folder.HybridBlock | language.Adapter):
                module.compile(dynamic=True)
        esm.read = torch.compile(esm.read, dynamic=True)

    def run(sequence):
        with torch.autocast(arguments.device, torch.bfloat16, enabled=dtype == torch.bfloat16):
            return predict.predict(networks, esm, sequence).ca

    return run


def randomise(model, device):
    """Gives a model that was built without memory its weights. Drawing billions of them would take minutes."""
    pool = 0.02 * torch.randn(max(p.numel() for p in model.parameters()), device=device)
    for module in model.modules():
        for name, old in list(module.named_parameters(recurse=False)):
            values = pool[: old.numel()].view(old.shape).to(old.dtype, copy=True)
            is_scale = name == "weight" and old.dim() == 1
            setattr(module, name, torch.nn.Parameter(values + 1 if is_scale else values, requires_grad=False))
    return model.to(device).eval()


def esmfold(arguments, dtype):
    """ESM-2 3B and four passes of the 48 blocks. At bf16 all is rounded but the structure module."""
    from accelerate import init_empty_weights
    from transformers import EsmConfig, EsmForProteinFolding
    from transformers.models.esm.configuration_esm import get_default_vocab_list

    config = EsmConfig(
        **{"hidden_size": 2560, "num_hidden_layers": 36, "num_attention_heads": 40, "intermediate_size": 10240},
        **{"vocab_size": 33, "pad_token_id": 1, "mask_token_id": 32, "vocab_list": get_default_vocab_list()},
        position_embedding_type="rotary",
        token_dropout=True,
        is_folding_model=True,
        esmfold_config={"fp16_esm": False},
    )
    with init_empty_weights(include_buffers=False):
        model = EsmForProteinFolding(config)
    model.esm.to(dtype)
    blocks = model.trunk.blocks.to(dtype)
    blocks[0].register_forward_pre_hook(lambda _, inputs: tuple(x.to(dtype) for x in inputs))
    blocks[-1].register_forward_hook(lambda _, __, outputs: tuple(x.float() for x in outputs))
    model = randomise(model, arguments.device)
    return lambda sequence: model.infer(sequence).positions


def esm2(arguments, dtype):
    """ESM-2 650M in transformers, with the attention maps that the adapter needs."""
    from transformers import EsmModel

    model = EsmModel.from_pretrained(arguments.language, add_pooling_layer=False, attn_implementation="eager")
    model = model.to(arguments.device, dtype).eval()

    def run(sequence):
        tokens = torch.tensor([["^_$?LAGVSERTIDPKQNFYMHWCX".index(letter) for letter in f"^{sequence}$"]])
        return model(tokens, output_attentions=True).last_hidden_state

    return run


def chain(length):
    return subprocess.check_output([Path(__file__).with_name("chains"), str(length)], text=True).split()[1]


def ours(sequence):
    time.sleep(SETTLING_SECONDS)
    began = time.perf_counter()
    command = ["tdf-predict", "--quiet", "--device", arguments.device]
    subprocess.run(command, input=sequence, text=True, stdout=subprocess.DEVNULL, check=True)
    return time.perf_counter() - began


def fastest(run, sequence):
    """The peer's least seconds, and ours."""
    times, our_times = [], []
    while sum(times) < ENOUGH_SECONDS and len(times) < MOST_RUNS:
        began = time.perf_counter()
        result = run(sequence).cpu()
        times.append(time.perf_counter() - began)
        assert result.isfinite().all()
        if arguments.in_turn:
            our_times.append(ours(sequence))
    return [min(each) for each in (times, our_times) if each]


PEERS = {"reference": reference, "esmfold": esmfold, "esm2": esm2}

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("peer", choices=PEERS)
parser.add_argument("form", choices=["f32", "bf16", "f32-compiled", "bf16-compiled"])
parser.add_argument("lengths", type=int, nargs="+")
parser.add_argument("--shared", type=Path, help="the folder with reference/ and weights/")
parser.add_argument("--language", type=Path, help="the folder of facebook/esm2_t33_650M_UR50D")
parser.add_argument("--device", default="cpu")
parser.add_argument("--in-turn", action="store_true", help="so that both meet the same state of the machine")
parser.add_argument("--limit", type=float, default=180, help="skip a length that would take more seconds")
arguments = parser.parse_args()

torch.set_num_threads(len(os.sched_getaffinity(0)))
torch.set_float32_matmul_precision("highest" if arguments.device == "cpu" else "high")
peer = PEERS[arguments.peer](arguments, torch.bfloat16 if "bf16" in arguments.form else torch.float32)
with torch.inference_mode(), torch.device(arguments.device):
    peer(chain(COMPILED_FOR if "compiled" in arguments.form else SHORTEST))
    seconds, last = 0, 1
    for length in arguments.lengths:
        if seconds * (length / last) ** GROWTH > arguments.limit:
            break
        figures = fastest(peer, chain(length))
        seconds, last = figures[0], length
        print(arguments.peer, arguments.form, length, *(f"{x:.4f}" for x in figures), sep="\t", flush=True)
