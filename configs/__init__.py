"""The validated description of a rig."""
