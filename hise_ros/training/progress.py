"""What a training has finished so far, kept on disk so that it can carry on after a break."""

from __future__ import annotations

import hashlib
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

SUFFIX = ".stage"


@dataclass(frozen=True)
class Progress:
    """`key` stands for all that a stage depends on, so work done for other inputs is never used."""

    folder: Path
    key: str = ""

    def given(self, *inputs: object) -> Progress:
        """The progress of the stages that also depend on these inputs."""
        return Progress(self.folder, hashlib.sha256(repr((self.key, inputs)).encode()).hexdigest())

    def read(self, stage: str) -> bytes | None:
        file = self._file(stage)
        return file.read_bytes() if file.exists() else None

    def write(self, stage: str, content: bytes) -> None:
        self.folder.mkdir(parents=True, exist_ok=True)
        draft = self.folder / f"{stage}-draft{SUFFIX}"
        draft.write_bytes(content)
        draft.replace(self._file(stage))

    def once(self, stage: str, make: Callable[[], bytes]) -> bytes:
        if (content := self.read(stage)) is None:
            self.write(stage, content := make())
        return content

    def _file(self, stage: str) -> Path:
        return self.folder / f"{stage}-{self.key[:16]}{SUFFIX}"
