"""What each command does. The parser imports only the one that is asked for."""
