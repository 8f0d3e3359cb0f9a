"""Writes the figures of tests/speed/measure into a page, between <!-- speed: NAME --> and <!-- end -->.

usage: tables FOLDER PAGE    A table is left alone if the folder lacks a part that it needs.
"""

import re
import sys
from pathlib import Path

folder, page = map(Path, sys.argv[1:])
STAGES = ("encode", "diffuse", "decode", "scl", "fold")
LANGUAGE_GIGABYTES = 0.65  # ESM-2 650M as bytes, which a chain reads once


def rows(part):
    return [line.split("\t") for line in (folder / f"{part}.tsv").read_text().splitlines()]


def figure(value):
    """Three significant digits; a dash for what was not timed."""
    return "-" if value is None else f"{value:,.0f}" if value >= 999.5 else f"{value:#.3g}".rstrip(".")


def times(theirs, ours):
    return "-" if theirs is None else f"{theirs / ours:.1f}×"


def peer(part):
    """For each form, the seconds at each length."""
    forms = {}
    for _, form, length, seconds, *_ in rows(part):
        forms.setdefault(form, {})[int(length)] = float(seconds)
    return forms


def fastest(forms, length):
    return min((seconds[length] for seconds in forms.values() if length in seconds), default=None)


def stage_figures(part="stages"):
    """For each length and stage: seconds, GOP on bytes, other GOP, and the megabytes planned."""
    lengths = {}
    for length, stage, milliseconds, *rest in rows(part):
        lengths.setdefault(int(length), {})[stage] = (float(milliseconds) / 1000, *map(float, rest))
    return lengths


def closest_turns(length):
    """The reference's seconds and ours, from the turns with the form that came closest to us."""
    turns = [tuple(map(float, row[3:])) for row in rows("reference") if row[2] == length]
    return min(turns, key=lambda pair: pair[0] / pair[1], default=None)


def whole():
    esmfold = peer("esmfold")
    yield "Residues", "`tdf-predict`, s", "Peak GB", "Reference, s", "Speed-up", "ESMFold, s", "Speed-up"
    for length, seconds, kilobytes in rows("whole"):
        reference, ours = closest_turns(length) or (None, float(seconds))
        peers = reference, fastest(esmfold, int(length))
        cells = [cell for theirs in peers for cell in (figure(theirs), times(theirs, ours))]
        yield f"{int(length):,}", figure(ours), f"{int(kilobytes) * 1024e-9:.2f}", *cells


def peers():
    ours = stage_figures()
    yield "Warm, s", *(f"{length:,}" for length in ours)
    yield "Our five stages, unrelaxed", *(figure(sum(x[0] for x in one.values())) for one in ours.values())
    if folder.name == "cuda":
        fused = stage_figures("fused")
        yield "The same with `TDFOLD_GPU=fused`", *(figure(sum(x[0] for x in fused[n].values())) for n in ours)
    for form, seconds in peer("reference").items():
        yield f"Reference, {form.replace('-', ', ')}", *(figure(seconds.get(length)) for length in ours)
    yield "Our `encode`: ESM-2, adapter, encoder", *(figure(one["encode"][0]) for one in ours.values())
    for form, seconds in peer("esm2").items():
        yield f"ESM-2 in `transformers`, {form}", *(figure(seconds.get(length)) for length in ours)


def leads():
    """For a GPU, where a whole process is mostly the driver's start."""
    reference, esmfold, cold = peer("reference"), peer("esmfold"), {int(r[0]): r[1] for r in rows("whole")}
    yield (
        "Residues",
        "Cold start to model, s",
        "Warm stages, s",
        "Reference, s",
        "Speed-up",
        "ESMFold, s",
        "Speed-up",
    )
    for length, figures in stage_figures().items():
        ours, peers = (
            sum(x[0] for x in figures.values()),
            [fastest(forms, length) for forms in (reference, esmfold)],
        )
        cells = [cell for theirs in peers for cell in (figure(theirs), times(theirs, ours))]
        yield f"{length:,}", figure(float(cold[length])), figure(ours), *cells


def peak():
    yield "f32, GOP/s", "16-bit integers, GOP/s", "Bytes, GOP/s", "Reading memory, GB/s"
    yield [f"{int(value):,}" for _, value in rows("peak")]


def stages():
    peaks = {name: float(value) for name, value in rows("peak")} if folder.name == "cpu" else None
    yield "Residues", *STAGES, "Tensors, MB"
    for length, figures in stage_figures().items():
        cells = []
        for stage, (seconds, on_bytes, others, _) in figures.items():
            cells.append(figure(1000 * seconds))
            if peaks:
                reading = LANGUAGE_GIGABYTES / peaks["memory"] if stage == "encode" else 0
                least = max(on_bytes / peaks["bytes"] + others / peaks["shorts"], reading)
                cells[-1] += f" ({least / seconds:.0%})"
        yield f"{length:,}", *cells, f"{figures['fold'][3]:,.0f}"


def starts():
    figures = [(f"`{tool}`", f"{1000 * float(seconds):.0f}") for tool, seconds, _ in rows("starts")]
    across = 3
    yield ("Tool", "ms") * across
    for first in range(0, len(figures), across):
        yield [cell for pair in figures[first : first + across] for cell in pair]


def tools():
    commands = {}
    for command, length, seconds, _ in rows("tools"):
        commands.setdefault(command, {})[int(length)] = figure(1000 * float(seconds))
    yield "Command", *(f"{length:,} residues, ms" for length in next(iter(commands.values())))
    yield from ((f"`{command}`", *cells.values()) for command, cells in commands.items())


def libraries():
    yield "Layer", "Ours, mixed", "Ours, f32", "oneDNN int8", "oneDNN bf16", "oneDNN f32", "OpenBLAS f32"
    yield from ((name, *(f"{int(cell):,}" for cell in cells)) for name, *cells in rows("libraries"))


def stable():
    yield "One guided step of the four maps", "Time"
    yield from rows("stable")


def batch():
    yield "Measure", "Figure"
    yield from rows("batch")


TABLES = {
    table.__name__: table
    for table in (whole, leads, peers, peak, stages, starts, tools, libraries, stable, batch)
}


def rewritten(match):
    try:
        head, *body = TABLES[match[1]]()
    except FileNotFoundError as missing:
        print(f"The table '{match[1]}' stays as it was: there is no {missing.filename}.", file=sys.stderr)
        return match[0]
    lines = [f"| {' | '.join(head)} |", "|---" * len(head) + "|", *(f"| {' | '.join(row)} |" for row in body)]
    print(*lines, "", sep="\n")
    return "\n".join([f"<!-- speed: {match[1]} -->", *lines, "<!-- end -->"])


page.write_text(re.sub(r"<!-- speed: (\w+) -->.*?<!-- end -->", rewritten, page.read_text(), flags=re.S))
