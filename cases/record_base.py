"""What every stored record has in common: it is frozen, and refuses fields that it does not know."""

from typing import Any

from pydantic import BaseModel, ConfigDict, Field

# A record as JSON.
Document = dict[str, Any]


class Record(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", validate_by_name=True, serialize_by_alias=True)

    @classmethod
    def field_names(cls) -> dict[str, str]:
        """The name of each field in code, by its key in JSON."""
        return {field.serialization_alias or name: name for name, field in cls.model_fields.items()}

    @classmethod
    def accepts(cls, key: str) -> bool:
        return key in cls.field_names()


def stored_as(key: str) -> Any:
    """Annotates a field that has another key in JSON."""
    return Field(validation_alias=key, serialization_alias=key)
