"""The RealSense T265 tracking camera."""
