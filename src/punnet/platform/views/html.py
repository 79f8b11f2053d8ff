"""Self-contained HTML pages, from the templates that extend `templates/base.html`."""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from jinja2 import Environment


def templates_of(package: str) -> "Environment":
    """Those in the package's `templates`. Every value is escaped, so users' text stays text."""
    from jinja2 import Environment, PackageLoader, StrictUndefined

    return Environment(
        loader=PackageLoader(package),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )


def render_page(template: str, title: str, subtitle: str, **values: Any) -> str:
    page = templates_of("punnet.platform.views").get_template(template)
    return page.render(title=title, subtitle=subtitle, **values)
