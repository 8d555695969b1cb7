"""The two papers' experiments, on this project's simulator."""
