"""What a command takes from the machine: envs, ticks, memory, disk, a display and signals."""
