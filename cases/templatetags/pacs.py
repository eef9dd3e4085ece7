from django import template

from cases.pacs.server import is_offered

register = template.Library()
register.filter("has_pacs", is_offered)
