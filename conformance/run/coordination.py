"""What the lanes of one run on one machine tell each other, through files in a shared folder."""

from contextlib import suppress
from hashlib import sha256
from pathlib import Path

from conformance.errors import HarnessError


class Coordination:
    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def stop(self) -> None:
        """Let no lane search on. One that is reducing a finding finishes that."""
        with suppress(HarnessError):
            self._create(self._folder / "stopped")

    @property
    def stopped(self) -> bool:
        return (self._folder / "stopped").exists()

    def claim(self, *key: str) -> bool:
        """Take on the confirmation of a cause; False if a lane already has."""
        return self._create(self._file(key))

    def claimed(self, *key: str) -> bool:
        return self._file(key).exists()

    def disclaim(self, *key: str) -> None:
        self._file(key).unlink(missing_ok=True)

    def _file(self, key: tuple[str, ...]) -> Path:
        return self._folder / f"claim-{sha256(repr(key).encode()).hexdigest()[:24]}"

    def _create(self, file: Path) -> bool:
        try:
            file.touch(exist_ok=False)
        except FileExistsError:
            return False
        except OSError as error:
            raise HarnessError(f"cannot write to {self._folder}: {error.strerror}") from error
        return True
