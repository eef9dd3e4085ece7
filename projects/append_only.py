"""Records that are never changed. A correction is a new record that supersedes the old."""

from typing import Any, ClassVar, NoReturn, Self, TypeVar

from django.db import models

M = TypeVar("M", bound=models.Model)
# What a purge leaves in place of an identifier.
REMOVED = "[removed]"


class AppendOnlyError(RuntimeError):
    def __init__(self, model: type[models.Model]) -> None:
        super().__init__(f"{model.__name__} records are never changed or deleted. Add a new one.")


class AppendOnlyQuerySet(models.QuerySet[M]):
    def update(self, **kwargs: Any) -> NoReturn:
        raise AppendOnlyError(self.model)

    def delete(self) -> NoReturn:
        raise AppendOnlyError(self.model)

    def discard_staged(self) -> None:
        """Remove what an import staged and never published, and so nobody has seen."""
        super().delete()


def overwrite_for_purge(model: type[models.Model], pk: object, **values: Any) -> None:
    """The one exception to the rule, which only the audited purge of an identifier may use."""
    models.QuerySet(model).filter(pk=pk).update(**values)


class AppendOnly(models.Model):
    created_at = models.DateTimeField(auto_now_add=True)

    objects: ClassVar[models.Manager[Self]] = AppendOnlyQuerySet.as_manager()

    class Meta:
        abstract = True

    def save(self, *args: Any, **kwargs: Any) -> None:
        if not self._state.adding:
            raise AppendOnlyError(type(self))
        kwargs["force_insert"] = True
        super().save(*args, **kwargs)

    def delete(self, *args: Any, **kwargs: Any) -> NoReturn:
        raise AppendOnlyError(type(self))
