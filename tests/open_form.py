"""A form on a page that stays open, and is sent as a browser would send it."""

from html.parser import HTMLParser


class _Forms(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.forms, self.open = [], None
        self.feed(html.replace("\r\n", "\n"))

    def handle_starttag(self, tag, attrs):
        attrs = dict(attrs)
        if tag == "form":
            self.forms.append({"action": attrs.get("action"), "names": set(), "values": {}})
        if not self.forms:
            return
        name, values = attrs.get("name"), self.forms[-1]["values"]
        self.forms[-1]["names"].add(name)
        if tag == "input" and name and attrs.get("type") in ("checkbox", "radio"):
            values.setdefault(name, []).extend([attrs.get("value", "on")] * ("checked" in attrs))
        elif tag == "input" and name:
            values.setdefault(name, []).append(attrs.get("value") or "")
        elif tag in ("textarea", "select"):
            self.open, values[name] = (tag, name), [""] * (tag == "textarea")
        elif tag == "option" and self.open and ("selected" in attrs or not values[self.open[1]]):
            values[self.open[1]] = [attrs["value"]]

    def handle_data(self, data):
        if self.open and self.open[0] == "textarea":
            self.forms[-1]["values"][self.open[1]] = [data.removeprefix("\n").replace("\n", "\r\n")]

    def handle_endtag(self, tag):
        if tag in ("textarea", "select"):
            self.open = None


class OpenForm:
    """The page's first form that has a field or button of this name."""

    def __init__(self, client, address, having):
        self.client, self.address, self.having = client, address, having
        self._show(client.get(address))

    def _show(self, response):
        found = [form for form in _Forms(response.text).forms if self.having in form["names"]]
        self.action, self.values = (found[0]["action"], found[0]["values"]) if found else (None, None)

    def send(self, **typed):
        """The form then holds what the page that came back does."""
        data = self.values | {name.replace("__", "-"): value for name, value in typed.items()}
        response = self.client.post(self.action or self.address, data, follow=True)
        self._show(response)
        return response
