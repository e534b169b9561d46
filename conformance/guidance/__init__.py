"""What a search learns as it goes, and how that steers it."""
