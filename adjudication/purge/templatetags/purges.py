from django import template

from cases.removed_images import owed_purges
from projects.models import Member

register = template.Library()


@register.inclusion_tag("purge/_purge_owed.html")
def purge_owed(me: Member) -> dict[str, object]:
    return {"project": me.project, "purges_owed": len(owed_purges(me.project)) if me.leads else 0}
