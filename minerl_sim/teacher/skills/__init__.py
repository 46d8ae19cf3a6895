"""The parts of the teacher's scripts: perception, memory, aiming, walking and digging."""
