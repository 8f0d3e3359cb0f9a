"""Has OpenMM add hydrogens to each model, as it is, and minimise it with Amber 14. Prints how far CA moved.

usage: dynamics.py MODEL...    PDB or mmCIF
"""

import sys

import numpy as np
import openmm
from openmm import app, unit

ITERATIONS, FURTHEST = 200, 1.5  # RMS, in Å

field = app.ForceField("amber14-all.xml")
platform = openmm.Platform.getPlatformByName("CPU")
platform.setPropertyDefaultValue("Threads", "1")
for path in sys.argv[1:]:
    file = (app.PDBxFile if path.endswith(".cif") else app.PDBFile)(path)
    modeller = app.Modeller(file.topology, file.positions)
    modeller.addHydrogens(field, platform=platform)
    system = field.createSystem(modeller.topology)
    context = openmm.Context(system, openmm.VerletIntegrator(0.001), platform)
    context.setPositions(modeller.positions)
    openmm.LocalEnergyMinimizer.minimize(context, maxIterations=ITERATIONS)
    state = context.getState(getPositions=True, getEnergy=True)
    moves = np.array((state.getPositions(asNumpy=True) - modeller.positions).value_in_unit(unit.angstrom))
    moved = np.sqrt(
        np.mean([moves[a.index] @ moves[a.index] for a in modeller.topology.atoms() if a.name == "CA"])
    )
    energy = state.getPotentialEnergy().value_in_unit(unit.kilojoule_per_mole)
    bridges = sum(a.name == b.name == "SG" for a, b in modeller.topology.bonds())
    print(f"{path}\t{energy:.0f} kJ/mol\t{moved:.2f} A\t{bridges} disulfides")
    assert energy < 0 and moved < FURTHEST
