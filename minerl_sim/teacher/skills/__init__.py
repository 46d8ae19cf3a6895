"""What the teacher's scripts are made of: seeing, remembering, aiming, walking and digging."""
