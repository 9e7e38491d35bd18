"""What to know before relying on an export."""

import logging


class Notes(list[str]):
    """The sentences for `Exported.notes`. Each is also logged, which is how the command shows it."""

    def warn(self, text: str) -> None:
        """Add one about something that may spoil the use of the export."""
        self._add(logging.WARNING, text)

    def inform(self, text: str) -> None:
        """Add one about something that is to be expected."""
        self._add(logging.INFO, text)

    def _add(self, level: int, text: str) -> None:
        self.append(text)
        logging.getLogger("pixkin").log(level, "%s", text)
