"""Masks for IP addresses."""

from functools import cache, partial
from ipaddress import IPv4Network

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from catalog_pipeline.masks import arrays
from catalog_pipeline.masks.arrays import Numbers, join
from catalog_pipeline.masks.cipher import Cipher
from catalog_pipeline.masks.context import Context
from catalog_pipeline.masks.permutation import permute, permute_rows, walk
from catalog_pipeline.model.buffers import Flags, lengths_of, to_flags

_OCTET = r"25[0-5]|2[0-4]\d|[01]?\d?\d"
_V4 = (
    rf"(?i)^(?P<head>\s*(?:::ffff:)?)(?P<a>{_OCTET})\.(?P<b>{_OCTET})\.(?P<c>{_OCTET})\.(?P<d>{_OCTET})"
    r"(?P<tail>(?:[:/]\d{1,5})?\s*)$"
)
_GROUPS = r"[0-9a-f]{1,4}(?::[0-9a-f]{1,4}){0,7}"
_V6 = (
    rf"(?i)^(?P<head>\s*\[?)(?P<left>{_GROUPS})?(?:(?P<gap>::)(?P<right>{_GROUPS})?)?"
    r"(?P<tail>(?:/\d{1,3}|\](?::\d{1,5})?)?\s*)$"
)
# An address in one of these stays in it, and no other enters.
_RESERVED = (
    *("0.0.0.0/8", "10.0.0.0/8", "100.64.0.0/10", "127.0.0.0/8"),
    *("169.254.0.0/16", "172.16.0.0/12", "192.168.0.0/16", "224.0.0.0/3"),
)
_GROUP_RADICES = np.array([1] + [1 << 16] * 7, np.uint32)
_CUTS = [cut for block in map(IPv4Network, _RESERVED) for cut in (int(block[0]), int(block[-1]) + 1)]


def mask_ip(values: pa.Array, context: Context) -> pa.Array:
    cipher = context.cipher("ip")
    results = arrays.by_pattern(values, _V4, partial(_version_4, cipher))
    if not results.null_count:
        return results
    return pc.coalesce(results, arrays.by_pattern(values, _V6, partial(_version_6, cipher)))


def generalise_ip(values: pa.Array, context: Context) -> pa.Array:
    """Keep the first 16 bits of an IPv4 address, or 32 of an IPv6 address, and zero the rest."""

    def network_4(parts: pa.Array) -> pa.Array:
        return join(parts.field("head"), parts.field("a"), ".", parts.field("b"), ".0.0")

    def network_6(parts: pa.Array) -> pa.Array:
        groups, valid = _groups(parts)
        return arrays.null_unless(valid, join(_hexadecimal(groups[:, :2]), "::"))

    return pc.coalesce(arrays.by_pattern(values, _V4, network_4), arrays.by_pattern(values, _V6, network_6))


def _version_4(cipher: Cipher, parts: pa.Array) -> pa.Array:
    head, *octets, tail = parts.flatten()
    old = np.zeros(len(parts), np.uint64)
    for octet in octets:
        old = old << 8 | arrays.to_numbers(octet, "uint64")
    new = np.empty_like(old)
    for block, rows in arrays.groups(_block(old)):
        if block:
            new[rows] = permute(cipher, old[rows], _CUTS[block - 1], _CUTS[block])
        else:
            new[rows] = walk(
                old[rows], lambda some: permute(cipher, some, 0, 2**32), lambda to, _: _block(to) == 0
            )
    octets = [arrays.to_digits(new >> shift & 0xFF) for shift in (24, 16, 8, 0)]
    return join(head, pc.binary_join_element_wise(*octets, "."), tail)


def _block(addresses: Numbers) -> Numbers:
    """Return the index in `_CUTS` of the end of each address's reserved block, or 0 if it is public."""
    place = np.searchsorted(np.array(_CUTS, np.uint64), addresses, side="right")
    return np.asarray(place * (place % 2))


def _version_6(cipher: Cipher, parts: pa.Array) -> pa.Array:
    """Permute IPv6 addresses, but for the first group, which says what kind of address each is."""
    groups, valid = _groups(parts)
    new = permute_rows(cipher, groups * (np.arange(8) > 0), np.tile(_GROUP_RADICES, (len(parts), 1)))
    new[:, 0] = groups[:, 0]
    return arrays.null_unless(valid, join(parts.field("head"), _hexadecimal(new), parts.field("tail")))


def _groups(parts: pa.Array) -> tuple[Numbers, Flags]:
    """Return the eight numbers of each IPv6 address, and whether it has a valid count of them."""
    groups, given = np.zeros((len(parts), 8), np.uint32), np.zeros(len(parts), np.int64)
    for side in ("left", "right"):
        lists = pc.split_pattern(parts.field(side), ":")
        texts, owners, offsets = (
            lists.flatten(),
            lists.value_parent_indices().to_numpy(),
            lists.offsets.to_numpy(),
        )
        places = np.arange(len(texts)) - (offsets[owners] if side == "left" else offsets[owners + 1])
        groups[owners, places] |= arrays.to_numbers(join("0x", pc.ascii_lpad(texts, 1, "0")), "uint32")
        given += np.diff(offsets) * (lengths_of(parts.field(side)) > 0)
    return groups, np.where(to_flags(pc.equal(parts.field("gap"), "::")), given < 8, given == 8)


def _hexadecimal(groups: Numbers) -> pa.Array:
    return pc.binary_join_element_wise(*(_group_texts().take(column) for column in groups.T), ":")


@cache
def _group_texts() -> pa.Array:
    return pa.array([f"{number:x}" for number in range(1 << 16)])
