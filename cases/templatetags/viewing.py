"""What the viewer's templates ask of a unit."""

from django import template

from cases.records import Evidence, Picture, StackRef

register = template.Library()


@register.filter
def stack_for(unit: Evidence, curating: object) -> StackRef | None:
    """Only a curator sees a stack that may still show an identifier."""
    return unit.stack if curating else unit.shown_stack


@register.filter
def picture(unit: Evidence, sha256: str) -> Picture:
    """A turn keeps only hashes. The unit as the model saw it says which frame each one shows."""
    return next((each for each in unit.images if each.sha256 == sha256), Picture(name="", sha256=sha256))
