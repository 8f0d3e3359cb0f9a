"""Holds an embedding's ESM-2 outputs to transformers', and has transformers save the same weights as shards."""

import sys

import torch
from safetensors import safe_open
from safetensors.torch import load_file
from transformers import EsmModel

folder, model, record, shards = sys.argv[1:]
VOCABULARY = "^_$?LAGVSERTIDPKQNFYMHWCX"

esm = EsmModel.from_pretrained(folder, add_pooling_layer=False, attn_implementation="eager").eval()
sequence = safe_open(record, "pt").metadata()["sequence"]
tokens = torch.tensor([[VOCABULARY.index(letter) for letter in f"^{sequence}$"]])
with torch.inference_mode():
    theirs = esm(tokens, attention_mask=torch.ones_like(tokens), output_attentions=True)
adapter, ours = load_file(model), load_file(record)
roots = torch.cat(theirs.attentions, 1)[0, :, 1:-1, 1:-1].sqrt().permute(1, 2, 0)
expected = {
    "esm_hidden": theirs.last_hidden_state[0, 1:-1],
    "esm_maps": roots @ adapter["adapter.maps.weight"].float().T + adapter["adapter.maps.bias"].float(),
}
for name, value in expected.items():
    error = float((ours[name] - value).norm() / value.norm())
    print(name, error)
    assert error < 1e-4
esm.save_pretrained(shards, max_shard_size="600KB")
