"""What happens in a tick: movement, breaking and placing, the inventory, dropped items and fluids."""
