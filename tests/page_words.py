import re


def at_first_sight(html):
    """The words, without what is shown on demand."""
    return " ".join(re.sub(r"<details>.*?</details>|<[^>]+>", " ", html, flags=re.DOTALL).split())
