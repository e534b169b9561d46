"""Steps, their file format, and the strategies that generate them."""
