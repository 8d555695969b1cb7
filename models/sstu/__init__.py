"""SSTU, the network that removes the ghosts of a sparse aperture."""
