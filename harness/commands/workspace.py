"""What every command that runs code starts from: an archive, and how to run its code."""

from pathlib import Path

from harness.archive.store import Archive
from harness.judging.runner import Runner


class Workspace:
    def __init__(
        self, root: Path | None, jobs: int | None, unconfined: bool, may_be_new: bool = False
    ) -> None:
        self.archive = Archive.find(root, may_be_new=may_be_new)
        self.jobs, self.unconfined = jobs, unconfined

    def runner(self, *private: Path) -> Runner:
        """Its code can read neither the archive nor the `private` paths."""
        hidden = [*self.archive.private, *private]
        return Runner(self.jobs, unconfined=self.unconfined, private=hidden)
