"""Settings that point somewhere else: a file of class names, and a schema in a Python module."""

import json
import os
import re
import sys
from importlib import import_module
from operator import attrgetter
from pathlib import Path

from ruamel.yaml import YAML
from ruamel.yaml.error import YAMLError

from cmgate.errors import ConfigError, quoted

_IMPORTABLE = re.compile(r"([^\W\d][\w.]*):([^\W\d][\w.]*)")


def class_names_in(file: str | os.PathLike[str]) -> object:
    """A model's config with `id2label`, a JSON or YAML map or list, or a name on each line."""
    path = Path(file).expanduser()
    try:
        text = path.read_text("utf-8-sig")
        if path.suffix.lower() not in (".json", ".yaml", ".yml"):
            return text.strip().splitlines()
        is_json = path.suffix.lower() == ".json"
        names = json.loads(text) if is_json else YAML(typ="base", pure=True).load(text)
    except (OSError, ValueError, YAMLError, RecursionError) as error:
        cause = getattr(error, "strerror", None) or str(error).partition("\n")[0]
        raise ConfigError(
            f"Cannot read the class names in {file}: {cause}. Give `class_names` a list, a map, or"
            " a file such as a model's config.json."
        ) from None
    if isinstance(names, dict):
        names = names.get("id2label", names)
    listed = names.values() if isinstance(names, dict) else names
    if not isinstance(names, dict | list) or not all(isinstance(n, str | int) for n in listed):
        raise ConfigError(
            f"{file} holds no class names. It needs `id2label`, or to be a list or a map of names."
        )
    return names


def schema_named(text: str) -> object:
    """The object that `package.module:Name` names; any other text is the path of a file.

    Only a flag or a keyword comes here: a gate file never imports code.
    """
    named = _IMPORTABLE.fullmatch(text)
    if not named or os.path.exists(text):
        return text
    sys.path.insert(0, folder := os.getcwd())  # as `python -m` has it
    try:
        return attrgetter(named[2])(import_module(named[1]))
    except Exception as error:  # the module is the user's, and may raise anything
        raise ConfigError(
            f"Cannot import the schema {quoted(text)}: {type(error).__name__}: {error}."
            " Write it as package.module:Name, from this folder or an installed package."
        ) from None
    finally:
        sys.path.remove(folder)
