import pytest

from conformance.durations import parse_duration


@pytest.mark.parametrize(
    ("text", "seconds"),
    [("90s", 90), ("10m", 600), ("1h30m", 5400), ("250ms", 0.25), ("1.5", 1.5), (" 1H 30M ", 5400)],
)
def test_durations_as_people_write_them(text, seconds):
    assert parse_duration(text) == seconds


@pytest.mark.parametrize(
    "text", ["", "soon", "-5s", "1h30", "nan", "1e3", "1,5s", "9" * 400, "100001h"]
)
def test_anything_else_is_refused_with_examples(text):
    with pytest.raises(ValueError, match="like 90s, 10m, 1h30m"):
        parse_duration(text)
