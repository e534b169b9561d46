"""Steps, their file format, and the strategies that generate them."""

__all__: list[str] = []
