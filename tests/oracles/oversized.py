"""Writes small archives and images whose headers promise far more than they hold."""

import struct
import zipfile
import zlib


def archive(name, shape, header_length=None):
    header = repr({"descr": "<f8", "fortran_order": False, "shape": shape}).encode()
    with zipfile.ZipFile(f"{name}.npz", "w") as file:
        file.writestr("dist.npy", b"\x93NUMPY\2\0" + struct.pack("<I", header_length or len(header)) + header)


def chunk(kind, data):
    return struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))


def image(name, side, texts=b""):
    with open(f"{name}.dist.png", "wb") as file:
        file.write(
            b"\x89PNG\r\n\x1a\n" + chunk(b"IHDR", struct.pack(">II5B", side, side, 8, 0, 0, 0, 0)) + texts
        )
        file.write(chunk(b"IDAT", zlib.compress(bytes(4 * 5))) + chunk(b"IEND", b""))


archive("wide", (10**6, 10**6, 37))
archive("deep", (4, 4, 2**40))
archive("hollow", (4096, 4096, 37))
archive("header", (4, 4, 37), 2**32 - 1)
image("wide", 10**6)
image("hollow", 4096)
image("claim", 4, struct.pack(">I", 400 << 20) + b"tEXt")
image("texts", 4, chunk(b"zTXt", b"Comment\0\0" + zlib.compress(b"a" * 7_000_000)) * 900)
