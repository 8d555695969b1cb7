"""One package a device: its codec, its driver and its emulator."""
