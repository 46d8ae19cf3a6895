"""Makes names from users' files safe to print and store."""

_UNDECODED = range(0xDC80, 0xDD00)  # how Python keeps the bytes of a path that are not UTF-8


def printable(text: str) -> str:
    """As one line of valid Unicode with no terminal escapes. Doing it twice changes nothing."""
    return text if text.isprintable() else "".join(map(_escaped, text))


def _escaped(character: str) -> str:
    if ord(character) in _UNDECODED:
        return f"\\x{ord(character) & 0xFF:x}"
    return character if character.isprintable() else repr(character)[1:-1]
