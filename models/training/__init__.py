"""What every network's training shares. Needs the `train` extra."""
