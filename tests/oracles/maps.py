"""Images and .npz files as other programs write and read them: Pillow, NumPy and gemmi.

usage: maps.py COMMAND ARGUMENT...
"""

import sys
from pathlib import Path

import gemmi
import numpy as np
from PIL import Image
from safetensors.numpy import load_file

MAPS = ("dist", "omega", "theta", "phi")
SAVES = {
    "rgb": lambda image: image.convert("RGB"),
    "rgba": lambda image: image.convert("RGBA"),
    "grey-alpha": lambda image: image.convert("LA"),
    "palette": lambda image: image.convert("RGB").quantize(256, Image.Quantize.MEDIANCUT),  # loses no grey
    "16-bit": lambda image: Image.fromarray(np.array(image).astype(np.uint16) * 257),
    "16-bit-unscaled": lambda image: Image.fromarray(np.array(image).astype(np.uint16)),
    "red": lambda image: Image.merge("RGB", [image, image.point(lambda v: 0), image.point(lambda v: 0)]),
    "cropped": lambda image: image.crop((0, 0, 20, 30)),
}


def resave(how, source, target):
    """Saves each image again, without its text."""
    Path(target).mkdir()
    for path in Path(source).glob("*.png"):
        SAVES[how](Image.open(path)).save(Path(target) / path.name)


def paint(path, i, j, grey):
    """A spot of 3 x 3 pixels, in one triangle only."""
    pixels, i, j = np.array(Image.open(path)), int(i) - 1, int(j) - 1
    pixels[i - 1 : i + 2, j - 1 : j + 2] = int(grey)
    Image.fromarray(pixels).save(path)


def scribble(folder, seed):
    """Random greys in a tenth of the pixels of every image."""
    rng = np.random.default_rng(int(seed))
    for path in sorted(Path(folder).glob("*.png")):
        pixels = np.array(Image.open(path))
        noise = rng.integers(0, 256, pixels.shape, np.uint8)
        Image.fromarray(np.where(rng.random(pixels.shape) < 0.1, noise, pixels)).save(path)


def agree(path):
    """The planes agree with each other."""
    p = load_file(path)
    far, no_angles = p["dist"] == 36, (p["omega"] == 36) | (p["theta"] == 36) | (p["phi"] == 18)
    assert all((p[key] == p[key].T).all() for key in ("dist", "omega", "dist_low", "dist_high"))
    assert (p["dist_low"] <= p["dist"]).all() and (p["dist"] <= p["dist_high"]).all() and far.diagonal().all()
    assert (p["omega"][far] == 36).all() and (p["theta"][far] == 36).all() and (p["phi"][far] == 18).all()
    assert not p["sharpness"][no_angles].any()


def distance(path, i, j):
    chain = gemmi.read_structure(path)[0][0]
    print(round(chain[int(i) - 1]["CA"][0].pos.dist(chain[int(j) - 1]["CA"][0].pos)))


def centres(planes):
    """Each map in Å or degrees, with ω and θ from -180."""
    angles = [(planes[key] * 10.0 + 5 + 180) % 360 - 180 for key in ("omega", "theta")]
    return dict(zip(MAPS, [2.75 + planes["dist"] / 2, *angles, planes["phi"] * 10.0 + 5], strict=True))


def edges(key, step):
    return np.arange(2, 20.1, 0.5) if key == "dist" else np.arange(0 if key == "phi" else -180, 181, step)


def foreign(layout, geometry, target):
    """A geometry as one-hot distributions in another predictor's bins."""
    values, arrays = centres(load_file(geometry)), {}
    for key, value in values.items():
        bounds = edges(key, 15 if layout == "trrosetta" else 10)
        bins = np.where(values["dist"] < 20, np.digitize(value, bounds), 0)
        arrays[key] = np.eye(len(bounds), dtype=np.float32)[bins]
        if layout == "rosettafold":
            arrays[key] = np.roll(arrays[key], -1, -1).astype(np.float16)
        if layout == "logits":
            arrays[key] = np.log(arrays[key] + 1e-3)
    np.savez(target, **arrays)


def exported(path, geometry):
    """Our .npz has trRosetta's layout, and peaks at the geometry's values."""
    arrays, values = np.load(path), centres(load_file(geometry))
    near, length = values["dist"] < 19.5, len(values["dist"])
    assert list(arrays) == list(MAPS) and near.sum() > 10 * length
    for key, bins in zip(MAPS, (37, 25, 25, 13), strict=True):
        p, bounds = arrays[key], edges(key, 15)
        assert (
            p.shape == (length, length, bins) and p.dtype == np.float32 and np.allclose(p.sum(-1), 1, atol=1e-4)
        )
        peak = (bounds[:-1] + bounds[1:])[p[..., 1:].argmax(-1)] / 2
        assert (np.abs(peak - values[key])[near] <= (0.01 if key == "dist" else 7.5)).all(), key
        assert (p[..., 0][near] < 0.1).all() and (p[..., 0][values["dist"] > 20.5] == 1).all()


def spliced(path, inner, outer, first, last, maps):
    """Those maps are the inner geometry's among those residues, and all else is the outer's."""
    result, inner, outer = map(load_file, (path, inner, outer))
    inside = np.zeros(result["dist"].shape, bool)
    inside[int(first) - 1 : int(last), int(first) - 1 : int(last)] = True
    near = (result["dist"] < 36) & (inner["dist"] < 36)
    for key in MAPS:
        expected = np.where(inside & (key in maps), inner[key], outer[key])
        assert (inner[key] != outer[key])[inside].any()
        assert (result[key] == expected)[slice(None) if key == "dist" else near].all(), key


def agreement(model, native):
    """Prints the precision of the top L/5 contacts, by distance, and the mean errors of distance and ω."""
    model, native = load_file(model), load_file(native)
    a, b = (planes["dist"].astype(int) for planes in (model, native))
    i, j = np.triu_indices(len(a), 24)
    top = np.argsort(a[i, j], kind="stable")[: len(a) // 5]
    turn = np.abs(model["omega"].astype(int) - native["omega"])[(a < 36) & (b < 36)]
    errors = np.abs(a - b)[b < 36].mean() / 2, 10 * np.minimum(turn, 36 - turn).mean()
    print(f"{(b[i, j][top] < 11).mean():.4f} {errors[0]:.3f} {errors[1]:.2f}")


def figure(path, *colours):
    """Prints a figure's size; it has plenty of each of these colours."""
    image = Image.open(path).convert("RGB")
    for colour in colours:
        assert (np.array(image) == tuple(bytes.fromhex(colour))).all(-1).sum() > 500, colour
    print(*image.size)


globals()[sys.argv[1]](*sys.argv[2:])
