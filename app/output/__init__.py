"""Results, pictures, videos and exports, as files."""
