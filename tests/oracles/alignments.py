"""Alignments for the tests, and NumPy's view of what tdf-msa makes of them."""

import sys
from pathlib import Path

import numpy as np
from safetensors import safe_open

ROOT = Path(__file__).parents[2]
sys.path.append(str(ROOT / "scripts"))

LETTERS = "ARNDCQEGHILKMFPSTWYV-"
COUPLED = [(2, 13), (5, 17)]
HYDROPHOBICITIES = "31 -101 -60 -77 154 -22 -64 0 13 180 170 -99 123 179 72 -4 26 225 96 122"
VOLUMES = "88 173 114 111 108 144 138 60 153 166 166 168 163 190 112 89 116 228 193 140"
CHARGES = [(letter in "KR") - (letter in "DE") for letter in LETTERS[:20]]
PROPERTIES = np.array([HYDROPHOBICITIES.split(), VOLUMES.split(), CHARGES], float)


def family(query, depth, seed):
    """Random relatives of the query, in which the COUPLED columns change together."""
    random = np.random.default_rng(int(seed))
    rows = np.tile([LETTERS.index(letter) for letter in query], (int(depth), 1))
    changed = random.random(rows[1:].shape) < 0.5
    rows[1:][changed] = random.integers(len(LETTERS), size=changed.sum())
    for i, j in COUPLED:
        rows[1:, i] = random.integers(4, size=len(rows) - 1)
        rows[1:, j] = rows[1:, i] + 7
    rows[-3:] = rows[1]
    for number, row in enumerate(rows):
        print(f">{f'row{number}' if number else 'query'}\n" + "".join(LETTERS[k] for k in row))


def strangers(query, covered):
    """Rows of another family, which share every third of the query's first `covered` residues by chance."""
    random = np.random.default_rng(0)
    centre = np.array([LETTERS.index(letter) for letter in query[: int(covered)]])
    centre = np.where(np.arange(len(centre)) % 3, random.integers(20, size=len(centre)), centre)
    for number in range(60):
        row = np.where(random.random(len(centre)) < 0.3, random.integers(20, size=len(centre)), centre)
        print(f">stranger{number}\n" + "".join(LETTERS[k] for k in row).ljust(len(query), "-"))


def corrected(scores):
    return scores - np.outer(scores.sum(0), scores.sum(0)) / scores.sum()


def describe(matrix, length):
    """The seven features of each pair's block."""
    whole = matrix.reshape(length, 21, length, 21).transpose(0, 2, 1, 3)
    apart = 1 - np.eye(length)
    blocks = whole[..., :20, :20] * apart[..., None, None]
    norms = np.linalg.norm(blocks, axis=(2, 3))
    mixes = [blocks @ values @ values for values in PROPERTIES - PROPERTIES.mean(1, keepdims=True)]
    features = np.stack(
        [corrected(norms), corrected(abs(blocks).sum((2, 3))), norms, whole[..., 20, 20], *mixes], -1
    )
    return features * apart[..., None] / np.sqrt((features[np.triu_indices(length, 3)] ** 2).mean(0))


def check(alignment, path):
    """The record against the plain definition: weights, frequencies and the whole inverse covariance."""
    rows = np.array([[LETTERS.index(c) for c in line.strip()] for line in open(alignment) if line[0] != ">"])
    length = rows.shape[1]
    covered, same = (rows < 20).sum(1), ((rows == rows[0]) & (rows < 20)).sum(1)
    rows = rows[(covered >= length // 2) & (same >= 0.15 * covered - 1e-6)]
    x = np.eye(21)[rows].reshape(len(rows), -1)
    weights = 1 / (x @ x.T >= 0.8 * length - 1e-6).sum(1)
    covariance = np.cov(x.T, aweights=weights, bias=True)
    inverse = np.linalg.inv(covariance + 4.5 / np.sqrt(weights.sum()) * np.eye(len(covariance)))
    sizes = np.broadcast_to(np.log([weights.sum(), length]), (length, length, 2))
    features = np.concatenate([describe(-inverse, length), describe(covariance, length), sizes], -1)
    with safe_open(path, "np") as record:
        assert int(record.metadata()["msa_rows"]) == len(rows)
        assert abs(float(record.metadata()["msa_effective"]) - weights.sum()) < 0.06
        np.testing.assert_allclose(record.get_tensor("couplings"), features[..., 0], atol=5e-3)
        np.testing.assert_allclose(record.get_tensor("covariation"), features, rtol=0.02, atol=0.06)
        profile = np.average(x, 0, weights).reshape(length, 21)[:, :20]
        np.testing.assert_allclose(record.get_tensor("profile"), profile, atol=1e-5)
        chosen, scores = record.get_tensor("rows"), record.get_tensor("couplings")
    assert (chosen[0] == rows[0]).all() and len(np.unique(chosen, axis=0)) == len(chosen) > 1
    assert all((rows == row).all(1).any() for row in chosen)
    assert sorted(zip(*np.nonzero(np.triu(scores) > 5), strict=True)) == COUPLED


def network(weights, path):
    """The record against the PyTorch network that the weights were fitted as."""
    import contact_network
    import torch
    from safetensors.torch import load_file

    stored, record = {key: values.float() for key, values in load_file(weights).items()}, load_file(path)
    contacts = contact_network.Contacts().eval()
    hints = contact_network.Hints(torch.zeros(20, 128), torch.zeros(32, 2))
    contacts.offsets = lambda: stored["contacts.offset.weight"]
    contacts.head = torch.nn.Linear(contact_network.WIDTH, 1)
    for prefix, module in ("contacts", contacts), ("hints", hints):
        for name, values in module.requires_grad_(False).named_parameters():
            if "." in name:
                given = stored[f"{prefix}.{name}"]
                values.copy_(given.movedim(1, -1).flatten(1) if given.dim() == 4 else given)
    pairs, profile = record["covariation"], record["profile"]
    x, logit = contacts(pairs, profile, torch.arange(len(profile)))
    single, pair = hints(x, logit, pairs, contact_network.changes(profile, record["rows"][0].long()))
    odds = (0.5 * (logit[..., 0] + 3)).triu(6)
    expected = {
        "contacts": logit[..., 0].sigmoid(),
        "odds": odds + odds.T,
        "hint_single": single,
        "hint_pair": pair,
    }
    for name, values in expected.items():
        np.testing.assert_allclose(record[name], values, atol=1e-3, err_msg=name)


def fusion(reference, family_path, embedding_path):
    """The embedding against the PyTorch networks that the fusion was fitted as, and through."""
    sys.path.append(reference)
    import torch
    from contact_network import Fusion, Opinion
    from fit_fusion import load_adapter, load_generator, own_opinion
    from safetensors.torch import load_file

    weights, net = ROOT / "models/esm2-650m.safetensors", Fusion().requires_grad_(False)
    stored, record, made = map(load_file, (ROOT / "models/fusion.safetensors", family_path, embedding_path))
    net.load_state_dict({key: stored[f"fusion.{key}"] for key in net.state_dict()})
    net.gains = dict.fromkeys(net.gains, 1)
    own = own_opinion(load_adapter(weights), [made])
    both = net(own, Opinion(*(record[key] for key in ("hint_single", "hint_pair", "odds", "contacts"))))
    query = record["rows"][:1].long()
    expected = load_generator(weights).encoder(query, query >= 0, torch.zeros(1, 1, 1), both)
    for name, values in zip(("single", "pair"), expected, strict=True):
        np.testing.assert_allclose(made[name], values[0], atol=5e-4, err_msg=name)


def mean(pooled, *singles):
    """The MSA embedding is the mean of its rows' readings."""
    for name in "esm_hidden", "esm_maps":
        values = [safe_open(path, "np").get_tensor(name) for path in (pooled, *singles)]
        assert not np.allclose(values[1], values[2], atol=1e-3)
        np.testing.assert_allclose(values[0], np.mean(values[1:], 0), atol=1e-4)


if __name__ == "__main__":
    {f.__name__: f for f in (family, strangers, check, network, fusion, mean)}[sys.argv[1]](*sys.argv[2:])
