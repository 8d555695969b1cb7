"""From devices to a session."""
