"""Email addresses within a domain, at a reserved host where it has one, and one-to-one in practice."""

from functools import lru_cache
from typing import NamedTuple

import pyarrow as pa

from catalog_pipeline.masks.context import Context
from catalog_pipeline.masks.domains.domain import Domain
from catalog_pipeline.masks.domains.formats import FORMATS
from catalog_pipeline.masks.domains.language import Language
from catalog_pipeline.masks.domains.rolls import NO_SEED, seeds_of

_RESERVED = (r"(?i)@example\.(?:com|net|org)$", r"(?i)\.test$")
_UNRESERVED = (r"(?i)@example\.", "")
_LENGTH = 36
_ENOUGH_BITS = 50
_FEWEST_BITS = 28  # for the sake of a reserved host
_BITS_PER_CHARACTER = 5.2


class _Layout(NamedTuple):
    bits: float
    language: Language
    length: int


def addresses(domain: Domain, masks: pa.Array, context: Context) -> pa.Array:
    """Return an address for each masked one, with as much of its name as leaves room for a code.

    All are null if the domain has too few for a code to keep them apart.
    """
    if not (layout := _best_layout(domain)):
        return pa.nulls(len(masks), pa.string())
    room = max(int((layout.bits - _ENOUGH_BITS) / _BITS_PER_CHARACTER), 0)

    def write(mask: str, seed: bytes) -> str:
        # Whole words, or else an initial.
        name = mask.partition("@")[0][:room].rpartition(".")[0] or mask[: int(room > 1)]
        return layout.language.write(name and f"{name}.", layout.length, seed)

    seeds = seeds_of(context.cipher("constraints/email"), masks)
    return pa.array(map(write, masks.to_pylist(), seeds), pa.string())


@lru_cache(maxsize=256)
def _best_layout(domain: Domain) -> _Layout | None:
    if domain.constraints.enum is not None:
        return None
    reserved, others = (
        [*filter(None, (_layout(domain, host) for host in hosts))] for hosts in (_RESERVED, _UNRESERVED)
    )
    best = max(reserved, key=lambda layout: layout.bits, default=None)
    # Where the pattern itself names a reserved host, a permutation does better than a short code.
    is_worth_it = best and best.bits >= _FEWEST_BITS and any(other.bits > best.bits + 3 for other in others)
    choices = (*reserved, *([] if is_worth_it else others))
    return next((each for each in choices if each.bits >= _ENOUGH_BITS), best if is_worth_it else None)


def _layout(domain: Domain, host: str) -> _Layout | None:
    language = domain.language_with(FORMATS["email"].pattern, host)
    lengths = language.lengths_near(max(_LENGTH, domain.constraints.min_bytes or 0))
    return _Layout(language.bits(lengths[0], NO_SEED), language, lengths[0]) if lengths else None
