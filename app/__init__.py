"""Sessions, capture, the live pipeline, the command line and the window."""
