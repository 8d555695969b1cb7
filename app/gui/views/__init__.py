"""The plots and tables."""
