from django import template

from projects.models import Member
from projects.namesakes import namesake_pairs, people_in

register = template.Library()


@register.inclusion_tag("projects/_namesakes.html")
def namesake_warnings(me: Member) -> dict[str, object]:
    """Only a lead can act on them."""
    pairs = namesake_pairs(me.project, people_in(me.project)) if me.leads else []
    return {"project": me.project, "pairs": pairs}
