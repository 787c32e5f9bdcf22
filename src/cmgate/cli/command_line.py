"""The words of a command line, read without Typer: it may be one that Typer refuses."""

from collections.abc import Container, Sequence


def flagged(arguments: Sequence[str], takes_value: Container[str]) -> list[tuple[str, str]]:
    """Each value with its flag, and each other word with an empty flag."""
    pairs: list[tuple[str, str]] = []
    words = iter(arguments)
    for word in words:
        name, equals, value = word.partition("=")
        if word == "--":
            pairs += [("", rest) for rest in words]
        elif equals and name.startswith("--"):
            pairs.append((name, value))
        elif word in takes_value:
            pairs.append((word, next(words, "")))
        else:
            pairs.append(("", word))
    return pairs
