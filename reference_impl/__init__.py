"""What a correct scheduler does."""

__all__: list[str] = []
