"""The options of each command. Nothing slow is imported here, so that --help is quick."""
