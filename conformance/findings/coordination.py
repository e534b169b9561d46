"""What the lanes of one run on one machine tell each other, through files in a shared folder."""

from contextlib import suppress
from hashlib import sha256
from pathlib import Path

from conformance.errors import HarnessError


class Coordination:
    """Claims, each of which only one lane can make, and a flag that ends the search."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def stop(self) -> None:
        """Let no lane search on. One that is reducing a finding finishes that."""
        with suppress(HarnessError):
            self.claim("stopped")

    @property
    def stopped(self) -> bool:
        return self.claimed("stopped")

    def claim(self, *key: object) -> bool:
        """Make a claim; False if a lane already has."""
        try:
            self._file(key).touch(exist_ok=False)
        except FileExistsError:
            return False
        except OSError as error:
            raise HarnessError(f"cannot write to {self.folder}: {error.strerror}") from error
        return True

    def claimed(self, *key: object) -> bool:
        return self._file(key).exists()

    def _file(self, key: tuple[object, ...]) -> Path:
        return self.folder / f"claim-{sha256(repr(key).encode()).hexdigest()[:24]}"
