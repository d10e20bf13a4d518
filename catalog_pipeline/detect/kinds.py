"""Finds the classifications that a person means by a phrase, such as "e-mail" or "date of birth"."""

from collections.abc import Collection

from catalog_pipeline.detect.vocabulary import known_words, split_name


def kinds_named(phrase: str, names: Collection[str]) -> set[str]:
    """Return those of `names` that the whole phrase spells, or else stands for as the name of a field."""
    if spelled := {name for name in names if _letters(phrase) in (_letters(name), _letters(name) + "s")}:
        return spelled
    term = None if any(map(str.isdigit, phrase)) else known_words().terms.get("".join(split_name(phrase)))
    # A field called `notes` may be free text, but whoever seeks notes does not mean all free text.
    claims = {name: claim for name, claim in term.claims.items() if name != "FREE_TEXT"} if term else {}
    return {name for name, claim in claims.items() if claim == max(claims.values())}


def _letters(text: str) -> str:
    return "".join(filter(str.isalnum, text.casefold()))
