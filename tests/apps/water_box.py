"""OpenMM: a few steps of a PME water box on the OpenCL platform."""
import openmm
from openmm import app, unit

field = app.ForceField("tip3p.xml")
model = app.Modeller(app.Topology(), [])
model.addSolvent(field, boxSize=openmm.Vec3(2, 2, 2) * unit.nanometer)
system = field.createSystem(model.topology, nonbondedMethod=app.PME, nonbondedCutoff=0.9)
context = openmm.Context(
    system, openmm.VerletIntegrator(0.001), openmm.Platform.getPlatformByName("OpenCL")
)
context.setPositions(model.positions)
context.getIntegrator().step(2)
energy = context.getState(getEnergy=True).getPotentialEnergy()
# Sums over threads come in any order, so the last digits differ from run to run.
print(system.getNumParticles(), "atoms,", f"{energy / unit.kilojoule_per_mole:.0f} kJ/mol")
