"""What happens in a tick: the player's body, hands and inventory, dropped items and fluids."""
