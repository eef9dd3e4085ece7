"""Repairing an answer whose UTF-8 was once read as Windows-1252."""

import re

# UTF-8 that was read as Windows-1252: an accented or Greek letter, or a dash or quotation mark.
_AFTER = re.escape(bytes(range(0x80, 0xC0)).decode("cp1252", errors="ignore"))
_GARBLED = re.compile(f"[ÂÃÎÏ][{_AFTER}]|â[{_AFTER}]{{2}}")


def ungarbled(text: str) -> str:
    return _GARBLED.sub(lambda found: found[0].encode("cp1252").decode(), text)
