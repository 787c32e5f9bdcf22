"""Fill a template, with its style sheet and script inlined, so that users' text stays text."""

from base64 import b64encode
from functools import cache
from hashlib import sha256
from importlib.resources import files

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from cmgate import __version__
from cmgate.errors import counted
from cmgate.reports import escaping, wording

_PACKAGE = "cmgate.reports.html"


def fill(template: str, **values: object) -> str:
    return _environment().get_template(template).render(values)


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=PackageLoader(_PACKAGE),
        autoescape=True,
        undefined=StrictUndefined,
        finalize=_visible,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters.update(
        counted=counted,
        errors_word=wording.errors_word,
        exact="{:,.10g}".format,
        in_full=wording.exact,
        interval=wording.interval,
        interval_words=wording.interval_words,
        checked_value=wording.checked_value,
        limit_words=wording.limit_words,
        number=wording.number,
        pasteable=escaping.pasteable,
        pasteable_yaml=escaping.pasteable_yaml,
        metric_value=wording.metric_value,
        amount=wording.amount,
        waiver_words=wording.waiver_words,
        percent=wording.percent,
        segment_words=wording.segment_words,
        short=wording.shortened,
        signed=wording.signed,
        script_hash=_script_hash,
    )
    environment.tests["web_address"] = wording.is_address
    environment.globals.update(asset=_asset, version=__version__)
    return environment


def _visible(value: object) -> object:
    """Escaping leaves control codes and marks that reorder text; this spells them out."""
    return escaping.printable(value) if type(value) is str else value


def _asset(name: str) -> Markup:
    return Markup(files(_PACKAGE).joinpath("assets", name).read_text(encoding="utf-8"))


def _script_hash(script: str) -> Markup:
    """How a content security policy names the one script that may run."""
    return Markup(f"'sha256-{b64encode(sha256(script.encode()).digest()).decode()}'")
