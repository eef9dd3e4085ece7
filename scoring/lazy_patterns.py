"""For modules with many long patterns, which every process would otherwise compile, and few would use."""

import re
from typing import Any, cast


class _LazyPattern:
    def __init__(self, pattern: str, flags: int) -> None:
        self.pattern, self._flags = pattern, flags

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        setattr(self, name, found := getattr(re.compile(self.pattern, self._flags), name))
        return found


def lazy_pattern(pattern: str, flags: int = 0) -> re.Pattern[str]:
    """Compiled at its first use. Call its methods: the functions of `re` do not take it."""
    return cast(re.Pattern[str], _LazyPattern(pattern, flags))
