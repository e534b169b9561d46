"""What a correct scheduler does."""
