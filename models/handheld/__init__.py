"""Correcting a tracked sweep with what its own channels measure twice."""
