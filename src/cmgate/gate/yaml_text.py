"""Settings as YAML on one line, for people to paste into a gate."""

import io
import re
import sys
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.representer import SafeRepresenter

_WORD = re.compile(r"[A-Za-z_][\w./-]*", re.ASCII)
_WHOLE_NUMBER = re.compile(r"0|-?[1-9]\d{0,14}", re.ASCII)


class _Representer(SafeRepresenter):
    def text(self, text: str) -> Any:
        if _WHOLE_NUMBER.fullmatch(text):  # the loader reads it back as the same text
            return self.represent_int(int(text))
        # Only double quotes allow escapes, such as those that make text safe for a log.
        style = None if _WORD.fullmatch(text) else '"'
        return self.represent_scalar("tag:yaml.org,2002:str", text, style)

    def number(self, number: float) -> Any:
        whole = number.is_integer() and abs(number) < 1e15
        return self.represent_int(int(number)) if whole else self.represent_float(number)

    def ignore_aliases(self, data: object) -> bool:
        return True


_Representer.add_representer(str, _Representer.text)
_Representer.add_representer(float, _Representer.number)


def flow(value: object) -> str:
    """Quoted as YAML 1.1 needs it, so that other tools do not read `NO` as false either."""
    yaml = YAML(typ="safe", pure=True)
    yaml.Representer, yaml.version = _Representer, (1, 1)
    yaml.default_flow_style, yaml.width = True, sys.maxsize
    yaml.representer.sort_base_mapping_type_on_output = False
    text = io.StringIO()
    yaml.dump({"_": value}, text)
    return text.getvalue().partition("{_: ")[2].removesuffix("}\n")
