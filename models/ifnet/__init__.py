"""IFNet: finds the depth errors of a handheld sweep from its own echoes."""
