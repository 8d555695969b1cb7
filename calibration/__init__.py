"""Corrections that turn a radar's raw echoes into ideal ones."""
