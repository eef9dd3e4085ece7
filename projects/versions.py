"""The one way in which a write says what its author saw, so that it never replaces unseen work.

Whatever shows something that can be changed also gives out its version, and the write brings that back.
The write then compares it inside ``writing``, where nothing else can change. A page whose typing can be
merged with newer work carries a sealed copy of what it showed, as the base for that merge.
"""

from collections.abc import Mapping
from typing import Any

from django import forms
from django.core import signing

from scoring.digests import digest
from scoring.errors import InputError
from scoring.merging import Path, merge


class StaleError(InputError):
    """Nothing was stored, since there is newer work. A page keeps what was typed, and the API answers 409."""


def version_of(*facts: object) -> str:
    """For a thing without a number of its own. The facts are JSON values."""
    return digest(*facts)


def require_seen(seen: object, current: object, message: str) -> None:
    """``seen`` is None only from a program that read nothing first. A page always says what it showed."""
    if seen is not None and str(seen) != str(current):
        raise StaleError(message)


def seal(shown: object, *, of: str) -> str:
    """``of`` names the thing, so that the copy of one cannot stand in for another."""
    return signing.dumps(shown, salt=of, compress=True)


def unseal(sealed: str, *, of: str) -> Any:
    try:
        return signing.loads(sealed, salt=of)
    except signing.BadSignature:
        raise StaleError("The page is out of date. Copy what you typed, and reload it.") from None


class MergingForm(forms.Form):
    """It carries a sealed copy of what it showed, so that saving it keeps what has been saved since."""

    seen = forms.CharField(widget=forms.HiddenInput, required=False)

    def __init__(
        self, data: Mapping[str, Any] | None = None, *, shown: Mapping[str, Any] | None = None
    ) -> None:
        shown = shown or {}
        super().__init__(data, initial={**shown, "seen": seal(shown, of=type(self).__name__)})

    def clean(self) -> None:
        self.cleaned_data.pop("seen", None)

    def typed(self) -> dict[str, Any]:
        """The settings as JSON values, under their fields' names."""
        return self.cleaned_data

    def merged_with(self, current: Mapping[str, Any]) -> dict[str, Any] | None:
        """Call this inside ``writing``. None if both changed one thing, which the form then shows."""
        try:
            base = unseal(self.data.get("seen", ""), of=type(self).__name__)
        except StaleError:
            base = {}
        merged, clashing = dict(current), []
        for name, mine in self.typed().items():
            if name not in base:
                clashing += [name] * (mine != current[name])
                continue
            sides = ({name: each} for each in (base[name], mine, current[name]))
            value, clashes = merge(*sides, is_prose=self._is_prose)
            merged |= value
            longest = getattr(self.fields[name], "max_length", None)
            clashing += [name] * bool(clashes or (longest and len(merged[name] or "") > longest))
        if not clashing:
            return merged
        self.add_error(None, "Nothing was saved, since there is newer work. See below, and then save again.")
        for name in clashing:
            now = self._in_words(name, current[name])
            self.add_error(name, f"This has meanwhile become: {now}. Saving again puts yours in its place.")
        # Those values have now been shown.
        base |= {name: current[name] for name in clashing}
        self.data = self.data.copy()  # type: ignore[attr-defined]
        self.data["seen"] = seal(base, of=type(self).__name__)
        return None

    def _is_prose(self, path: Path) -> bool:
        return isinstance(self.fields[str(path[0])].widget, forms.Textarea)

    def _in_words(self, name: str, value: Any) -> str:
        if isinstance(value, bool):
            return "ticked" if value else "not ticked"
        titles = dict(getattr(self.fields[name], "choices", ()))
        values = value if isinstance(value, list) else ["" if value is None else value]
        words = ", ".join(str(titles.get(each, each)) for each in values)
        return f"“{words}”" if words else "empty"
