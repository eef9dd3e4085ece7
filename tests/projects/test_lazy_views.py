from django.urls import get_resolver, resolve

from projects.lazy_views import LazyView


def test_every_route_names_a_view_that_exists():
    lazy = [each for each in get_resolver().reverse_dict if isinstance(each, LazyView)]
    assert len(lazy) > 150
    assert [each.address for each in lazy if not callable(each.view)] == []


def test_middleware_sees_what_a_view_is_exempt_from():
    def guards(path):
        view = resolve(path).func
        return getattr(view, "login_required", True), not getattr(view, "csrf_exempt", False)

    assert guards("/p/bench/team/") == (True, True)
    assert guards("/sign-in/") == (False, True)
    assert guards("/api/v1/projects/") == (False, False)
