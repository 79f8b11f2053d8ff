"""Self-contained HTML pages, from the templates that extend `templates/base.html`."""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from jinja2 import Environment

_PACKAGE = "punnet.platform.views"


def templates_of(package: str) -> "Environment":
    """Those in the package's `templates`, and the ones here.

    Every value is escaped, so users' text stays text.
    """
    from jinja2 import ChoiceLoader, Environment, PackageLoader, StrictUndefined

    return Environment(
        loader=ChoiceLoader([PackageLoader(package), PackageLoader(_PACKAGE)]),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )


def render_page(template: str, title: str, subtitle: str, **values: Any) -> str:
    page = templates_of(_PACKAGE).get_template(template)
    return page.render(title=title, subtitle=subtitle, **values)
