"""Near-field imaging of planes and volumes from an area aperture."""
