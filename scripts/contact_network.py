"""The networks of common/networks/contacts.c and fusion.c, in PyTorch, for the scripts that fit them."""

from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor, nn

AMINO_ACIDS, PAIR_FEATURES = 20, 16
WIDTH, LOW_WIDTH, TRIANGLES, LOW_BLOCKS = 32, 64, 16, 4
THRESHOLDS = torch.tensor([8, 5.5, 6.5, 10, 12, 15])  # Å. Only the first is exported; the others help it learn
NEAR, REACH = 24, 256  # offsets with a row of their own, and offsets that are told apart at all
SQUASH = 3.0
DISTANT = 12  # residues apart, from which a contact tells of a fold
SINGLE, PAIR = 128, 32  # the widths of base's embedding


def zeroed(inputs: int, outputs: int) -> nn.Linear:
    layer = nn.Linear(inputs, outputs)
    for values in layer.parameters():
        nn.init.zeros_(values)
    return layer


class Window(nn.Linear):
    """A convolution of [rows, columns, channels], whose weight is a matrix, as Muon needs."""

    def __init__(self, inputs: int, outputs: int, height: int, width: int) -> None:
        super().__init__(height * width * inputs, outputs)
        self.sides = height, width

    def kernel(self) -> Tensor:
        return self.weight.view(self.out_features, *self.sides, -1).permute(0, 3, 1, 2)

    def forward(self, x: Tensor) -> Tensor:
        padding = [side // 2 for side in self.sides]
        return F.conv2d(x[None].permute(0, 3, 1, 2), self.kernel(), self.bias, 1, padding).permute(0, 2, 3, 1)[
            0
        ]


class Convolution(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.norm, self.conv, self.out = nn.LayerNorm(width), Window(width, width, 3, 3), zeroed(width, width)

    def forward(self, x: Tensor) -> Tensor:
        return x.add(self.out(F.silu(self.conv(self.norm(x)))))


class Triangles(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.norm, self.edges = nn.LayerNorm(LOW_WIDTH), nn.Linear(LOW_WIDTH, 4 * TRIANGLES)
        self.sum_norm, self.out = nn.LayerNorm(TRIANGLES), zeroed(TRIANGLES, LOW_WIDTH)

    def forward(self, x: Tensor) -> Tensor:
        a, b = F.glu(self.edges(self.norm(x))).permute(2, 0, 1).contiguous().chunk(2)
        return x.add(self.out(self.sum_norm((a @ b.mT).permute(1, 2, 0).contiguous())))


def squashed(covariation: Tensor) -> Tensor:
    return 4 * SQUASH * ((covariation / SQUASH).sigmoid() - 0.5)


class Contacts(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.columns, self.ends = Window(2 * AMINO_ACIDS, WIDTH, 1, 5), Window(WIDTH, 4 * WIDTH, 1, 5)
        self.pairs = nn.Linear(PAIR_FEATURES, WIDTH)
        self.near, self.far = (
            nn.Parameter(0.1 * torch.randn(2 * NEAR + 1, WIDTH)),
            nn.Parameter(torch.zeros(WIDTH)),
        )
        self.down, self.up = Convolution(WIDTH), Convolution(WIDTH)
        self.shrink, self.grow = nn.Linear(4 * WIDTH, LOW_WIDTH), nn.Linear(LOW_WIDTH, 4 * WIDTH)
        self.triangles = nn.ModuleList(Triangles() for _ in range(LOW_BLOCKS))
        self.low = nn.ModuleList(Convolution(LOW_WIDTH) for _ in range(LOW_BLOCKS))
        self.norm, self.head = nn.LayerNorm(WIDTH), nn.Linear(WIDTH, len(THRESHOLDS))
        nn.init.constant_(self.head.bias, -3)

    def offsets(self) -> Tensor:
        """The row for each j - i from -REACH to REACH."""
        apart = torch.arange(-REACH, REACH + 1)
        return (
            self.near[apart.clamp(-NEAR, NEAR) + NEAR]
            + self.far * (apart.abs().clamp(NEAR) / NEAR).log()[:, None]
        )

    def forward(self, covariation: Tensor, profile: Tensor, places: Tensor) -> tuple[Tensor, Tensor]:
        """The last features, and the log odds of each threshold. `places` numbers the columns of a crop."""
        length, odd = len(places), len(places) % 2
        columns = F.silu(self.columns(4 * torch.cat([profile, profile.sqrt()], 1)[None]))
        a, b, c, d = self.ends(F.dropout(columns, 0.2, self.training))[0].chunk(4, 1)
        offsets = F.embedding((places - places[:, None]).clamp(-REACH, REACH) + REACH, self.offsets()).to(
            a.dtype
        )
        x = self.down(self.pairs(squashed(covariation)) + offsets + a[:, None] + b + c[:, None] * d)
        patches = F.pad(x, (0, 0, 0, odd, 0, odd)).view(-1, 2, (length + odd) // 2, 2, WIDTH)
        y = self.shrink(patches.transpose(1, 2).flatten(2))
        for triangles, convolution in zip(self.triangles, self.low, strict=True):
            y = convolution(triangles(y))
        grown = self.grow(y).unflatten(2, (2, 2, WIDTH)).transpose(1, 2).reshape(length + odd, -1, WIDTH)
        x = self.norm(self.up(x + (grown[:length, :length] if odd else grown)))
        logits = self.head(x).float()
        return x, (logits + logits.transpose(0, 1)) / 2


class Hints(nn.Module):
    """Additions to base's embedding. They start as base's own reading of a residue and of a contact map."""

    def __init__(self, residues: Tensor, contacts: Tensor) -> None:
        super().__init__()
        self.single, self.contacts = nn.Linear(AMINO_ACIDS, SINGLE, bias=False), nn.Linear(4, PAIR, bias=False)
        self.gauge = zeroed(1 + PAIR_FEATURES, 2)
        self.hidden, self.pair = nn.Linear(WIDTH + PAIR_FEATURES, LOW_WIDTH), zeroed(LOW_WIDTH, PAIR)
        with torch.no_grad():
            self.single.weight.copy_(residues[:AMINO_ACIDS].T)
            self.contacts.weight.copy_(2 * contacts.repeat_interleave(2, 1))
            self.gauge.weight[:, :2] = torch.tensor(
                [[0.6, 0.5], [0, 0.9]]
            )  # of the log odds, and of the couplings' score
            self.gauge.bias.copy_(torch.tensor([-1.8, -3.3]))

    def forward(self, x: Tensor, logit: Tensor, covariation: Tensor, changes: Tensor) -> tuple[Tensor, Tensor]:
        pairs = squashed(covariation)
        chance = self.gauge(torch.cat([logit, pairs], 2)).float().sigmoid()
        plain = self.contacts(torch.cat([chance, chance.sqrt()], 2))
        return self.single(changes), plain + self.pair(F.silu(self.hidden(torch.cat([x, pairs], 2))))


def changes(profile: Tensor, query: Tensor) -> Tensor:
    """The profile less the query, which stands in for the gaps."""
    return profile - profile.sum(1, keepdim=True) * F.one_hot(query, AMINO_ACIDS + 1)[:, :AMINO_ACIDS]


class Opinion(NamedTuple):
    """ESM-2's or an alignment's: additions to the embedding, and the contacts' log odds and probabilities."""

    single: Tensor
    pair: Tensor
    odds: Tensor
    contacts: Tensor


class Fusion(nn.Module):
    """It starts out trusting the alignment's hints only where ESM-2 is unsure."""

    def __init__(self) -> None:
        super().__init__()
        self.shares, self.single = nn.Linear(2, 3), zeroed(SINGLE, SINGLE)
        self.hidden, self.pair = nn.Linear(2 * PAIR + 4, SINGLE), zeroed(SINGLE, PAIR)
        # Fixed scales of the inputs, so that all weights learn at one rate.
        self.gains = {
            "shares": torch.tensor([7.0, 2.0]),
            "hidden": torch.tensor([1.0] * 2 * PAIR + [0.3, 2, 0.5, 2]),
        }
        with torch.no_grad():
            toward_hints = torch.tensor([1.0, 1.0, -1.0])  # the last is the share of the contacts that is kept
            self.shares.weight.copy_(toward_hints[:, None] * torch.tensor([-2.0, 0.8]))
            self.shares.bias.copy_(1.5 * toward_hints)

    def forward(self, own: Opinion, family: Opinion) -> tuple[Tensor, Tensor, Tensor]:
        squares = [2 * x.contacts.triu(DISTANT).square().sum() / len(x.contacts) for x in (own, family)]
        shares = self.shares(torch.stack(squares).sqrt() * self.gains["shares"]).float().sigmoid()
        opinions = torch.stack([own.odds, own.contacts, family.odds, family.contacts], 2)
        x = F.silu(self.hidden(torch.cat([own.pair, family.pair, opinions], 2) * self.gains["hidden"]))
        return (
            own.single + shares[0] * (family.single - own.single) + self.single(family.single),
            own.pair + shares[1] * (family.pair - own.pair) + self.pair(x),
            shares[2] * (own.odds + family.odds).sigmoid(),
        )

    def exported(self) -> dict[str, Tensor]:
        tensors = dict(self.state_dict())
        tensors |= {f"{name}.weight": tensors[f"{name}.weight"] * gain for name, gain in self.gains.items()}
        tensors["distant.weight"] = (torch.arange(-DISTANT, DISTANT + 1).abs() == DISTANT)[:, None]
        return {f"fusion.{key}": values for key, values in tensors.items()}
