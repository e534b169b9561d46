"""Results and their writers."""
