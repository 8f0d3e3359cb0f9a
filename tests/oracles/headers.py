"""Holds our reading of safetensors headers to Python's json: in every style, and then with typing errors."""

import json
import random
import subprocess
from pathlib import Path

DATA = bytes(range(44))
TENSORS = {
    "plain": {"dtype": "U8", "shape": [2, 10], "data_offsets": [0, 20]},
    'caf\u00e9 "\U0001f9ec"/\\': {"dtype": "I16", "shape": [10], "data_offsets": [20, 40]},
    "scalar": {"dtype": "I32", "shape": [], "data_offsets": [40, 44]},
    "empty": {"dtype": "F32", "shape": [0, 3], "data_offsets": [44, 44]},
}
HEADER = {"__metadata__": {"id": "a\u00e9", "note": "}],"}, **TENSORS}


def inspect(text):
    header = text.encode()
    Path("header.safetensors").write_bytes(len(header).to_bytes(8, "little") + header + DATA)
    run = subprocess.run(["tdf-inspect", "--select", "header.safetensors"], capture_output=True, check=False)
    assert run.returncode in (0, 1), (text, run.stderr)
    return run.stdout if run.returncode == 0 else None


def shuffled(table, chance):
    return dict(chance.sample(list(table.items()), len(table)))


def restyled(chance):
    extra = chance.choice([{}, {"more": 1.5}, {"more": [{"a": None}, "]"]}, {"more": True}])
    header = HEADER | {name: shuffled(entry | extra, chance) for name, entry in TENSORS.items()}
    text = json.dumps(
        shuffled(header, chance),
        indent=chance.choice([None, 1, "\t", "\r"]),
        separators=chance.choice([(",", ":"), (" , ", " : ")]),
        ensure_ascii=chance.random() < 0.5,
    )
    return text.replace("dtype", chance.choice(["dtype", "\\u0064type"])) + " " * chance.randrange(3)


def mistyped(text, chance):
    at = chance.randrange(1, len(text))
    return text[:at] + chance.choice(["", *'{}[],:"\\ 0-.e\0\n']) + text[at + chance.randrange(2) :]


def parsed(text):
    try:
        return json.loads(text)
    except ValueError:
        return None


def main():
    chance = random.Random(1)
    plain = json.dumps(HEADER)
    expected = inspect(plain)
    length = int.from_bytes(expected[:8], "little")
    assert {
        name: entry["shape"] for name, entry in json.loads(expected[8 : 8 + length]).items() if "shape" in entry
    } == {name: entry["shape"] for name, entry in TENSORS.items()}
    for _ in range(40):
        text = restyled(chance)
        assert inspect(text) == expected, text
    for _ in range(300):
        text = mistyped(plain, chance)
        meaning = parsed(text)
        assert inspect(text) == (meaning and inspect(json.dumps(meaning))), text
    for repeated in ['"__metadata__": {}', '"empty": ' + json.dumps(TENSORS["empty"])]:
        assert inspect(f"{plain[:-1]}, {repeated}}}") is None, repeated
    for key, value in TENSORS["plain"].items():
        assert inspect(plain.replace('"plain": {', f'"plain": {{"{key}": {json.dumps(value)}, ')) is None, key


main()
