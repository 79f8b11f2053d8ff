"""Self-contained HTML pages, from the templates that extend `templates/base.html`."""

from typing import Any


def render_page(template: str, title: str, subtitle: str, **values: Any) -> str:
    """Every value is escaped, so users' text stays text."""
    from jinja2 import Environment, PackageLoader, StrictUndefined

    pages = Environment(
        loader=PackageLoader("punnet.platform.views"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    return pages.get_template(template).render(title=title, subtitle=subtitle, **values)
