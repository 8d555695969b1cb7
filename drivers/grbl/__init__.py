"""A linear rail under a GRBL 1.1 controller."""
