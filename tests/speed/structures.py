"""Megabytes a CPU second in reading PDB and mmCIF files, by tests/programs/atoms and by gemmi's library.

usage: structures.py ATOMS_PROGRAM FILE...
"""

import os
import resource
import subprocess
import sys
import time

import gemmi

REPEATS = 20


def children_seconds():
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])


program, *paths = sys.argv[1:]
for ending in (".pdb", ".cif"):
    files = [path for path in paths if path.endswith(ending)] * REPEATS
    began = time.process_time()
    for path in files:
        gemmi.read_structure(path)
    theirs = time.process_time() - began
    began = children_seconds()
    subprocess.run([program, "--count", *files], stdout=subprocess.DEVNULL, check=True)
    ours = children_seconds() - began
    megabytes = sum(map(os.path.getsize, files)) / 1e6
    print(f"{ending}: TDFold {megabytes / ours:.0f} MB/s, gemmi {megabytes / theirs:.0f}")
