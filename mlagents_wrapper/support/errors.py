"""Errors that a user can mend. The command line shows their message and no traceback."""

import difflib
from collections.abc import Iterable


class UserError(ValueError):
    """Bad input. The message names the cause and, where there is one, the fix."""


class StreamError(UserError):
    """One recording cannot be read. The others may still be good."""


def nearest(word: str, choices: Iterable[str]) -> str:
    """The choice that a mistyped word most resembles."""

    def likeness(choice: str) -> float:
        return difflib.SequenceMatcher(None, word.lower(), choice.lower()).ratio()

    return max(choices, key=likeness)
