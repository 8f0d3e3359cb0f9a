#!/usr/bin/env python3
"""Reads a stream of geometry records with NumPy and safetensors, and lists each one's long-range contacts.

usage: tdf-predict seq.fa --until decode | read_stream.py
"""

import json
import signal
import struct
import sys
from collections.abc import Iterator
from typing import Any, BinaryIO

import numpy as np
import safetensors.numpy

FIRST_DISTANCE, DISTANCE_STEP = 2.5, 0.5  # Å: the bins of tdf(5)
CONTACT, LONG_RANGE = 8.0, 24  # Å, and residues apart


def take(stream: BinaryIO, count: int) -> bytes:
    data = stream.read(count)
    if len(data) < count:
        sys.exit("read_stream.py: the stream was cut")
    return data


def records(stream: BinaryIO) -> Iterator[tuple[dict[str, str], dict[str, Any]]]:
    """Each record's metadata and tensors. A record is a whole safetensors file, whose header tells its size."""
    last = False
    while (start := stream.read(1)) or not last:
        start += take(stream, 8 - len(start))
        text = take(stream, struct.unpack("<Q", start)[0])
        header = json.loads(text)
        metadata = header.pop("__metadata__")
        data = take(stream, max((tensor["data_offsets"][1] for tensor in header.values()), default=0))
        last = metadata.get("last") == "true"
        yield metadata, safetensors.numpy.load(start + text + data)


def main() -> None:
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)  # as a filter should, under head
    print("id\tfirst\tsecond\tdistance")
    for metadata, tensors in records(sys.stdin.buffer):
        if metadata["kind"] != "geometry":
            sys.exit(f"read_stream.py: {metadata['id']}: {metadata.get('error', 'not a geometry record')}")
        distances = FIRST_DISTANCE + DISTANCE_STEP * (tensors["dist"] + 0.5)
        for i, j in np.argwhere(np.triu(distances < CONTACT, LONG_RANGE)):
            print(metadata["id"], i + 1, j + 1, distances[i, j], sep="\t")


if __name__ == "__main__":
    main()
