"""Range-azimuth imaging from a line aperture."""
