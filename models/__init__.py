"""Scans, the simulator, and the imagers that turn a scan into a picture."""
