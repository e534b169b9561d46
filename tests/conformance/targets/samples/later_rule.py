"""The rule that format-1-later.toml names."""
