"""The live pipeline: the newest image of a session that grows or replays."""
