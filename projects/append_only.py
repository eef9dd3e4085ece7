"""Records that are never changed. A correction is a new record that supersedes the old."""

from collections.abc import Iterable
from typing import Any, ClassVar, NoReturn, Self, TypeVar

from django.db import models
from django.dispatch import Signal

M = TypeVar("M", bound=models.Model)
# What a purge leaves in place of an identifier.
REMOVED = "[removed]"
# As ``pre_save``, which Django does not send for rows that are made in bulk. Receivers get ``rows``.
pre_bulk_create = Signal()


class AppendOnlyError(RuntimeError):
    def __init__(self, model: type[models.Model]) -> None:
        super().__init__(f"{model.__name__} records are never changed or deleted. Add a new one.")


class AppendOnlyQuerySet(models.QuerySet[M]):
    def bulk_create(self, objs: Iterable[M], *args: Any, **kwargs: Any) -> list[M]:
        pre_bulk_create.send(self.model, rows=(rows := list(objs)))
        return super().bulk_create(rows, *args, **kwargs)

    def update(self, **kwargs: Any) -> NoReturn:
        raise AppendOnlyError(self.model)

    def delete(self) -> NoReturn:
        raise AppendOnlyError(self.model)

    def discard_staged(self) -> None:
        """Remove what an import staged and never published, and so nobody has seen."""
        super().delete()


def overwrite_for_purge(model: type[models.Model], pk: object, /, **values: Any) -> None:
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
