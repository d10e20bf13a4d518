"""Masks phone numbers from the right, so that a number agrees with and without its country code."""

from functools import cache, partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from catalog_pipeline.masks import arrays
from catalog_pipeline.masks.arrays import POWERS, Numbers, digit_count, remainder
from catalog_pipeline.masks.cipher import below
from catalog_pipeline.masks.context import Context
from catalog_pipeline.masks.identifiers import mask_identifier
from catalog_pipeline.masks.layout import Layout
from catalog_pipeline.masks.numbers import MAX_DIGITS, permute_between
from catalog_pipeline.model.buffers import Flags, lengths_of, to_flags

_LOCAL = 10**7
# A local number's first digit stays 0, 1 or another, as North American exchanges begin with 2 to 9.
_LOCAL_CUTS = (0, 10**6, 2 * 10**6, _LOCAL)
_WITH_EXTENSION = r"(?i)^(?P<number>[^a-z]*\d)(?P<label>[ ,;]*(?:x|ext\.?|extension)[ :=]*)(?P<digits>\d+)$"
_TWO_DIGIT_COUNTRIES = (
    *(20, 27, 30, 31, 32, 33, 34, 36, 39, 40, 41, *range(43, 50), *range(51, 59), *range(60, 67)),
    *(81, 82, 84, 86, *range(90, 96), 98),
)
# Of the United States and Canada. Changing the list changes masks, so it does not follow new assignments.
_AREA_CODES = """
    201 202 203 204 205 206 207 208 209 210 212 213 214 215 216 217 218 219 220 223 224 225 226 227 228 229
    231 234 235 236 239 240 248 249 250 251 252 253 254 256 257 260 262 263 267 269 270 272 273 274 276 279
    281 283 289 301 302 303 304 305 306 307 308 309 310 312 313 314 315 316 317 318 319 320 321 323 324 325
    326 327 329 330 331 332 334 336 337 339 341 343 346 347 350 351 352 353 354 360 361 363 364 365 367 368
    369 380 382 385 386 401 402 403 404 405 406 407 408 409 410 412 413 414 415 416 417 418 419 423 424 425
    428 430 431 432 434 435 437 438 440 442 443 445 447 448 450 458 463 464 468 469 470 472 474 475 478 479
    480 484 501 502 503 504 505 506 507 508 509 510 512 513 514 515 516 517 518 519 520 530 531 534 539 540
    541 548 551 557 559 561 562 563 564 567 570 571 572 573 574 575 579 580 581 582 584 585 586 587 601 602
    603 604 605 606 607 608 609 610 612 613 614 615 616 617 618 619 620 623 626 628 629 630 631 636 639 640
    641 645 646 647 650 651 656 657 659 660 661 662 667 669 672 678 680 681 682 683 686 689 701 702 703 704
    705 706 707 708 709 712 713 714 715 716 717 718 719 720 724 725 726 727 728 730 731 732 734 737 738 740
    742 743 747 748 753 754 757 760 762 763 765 769 770 771 772 773 774 775 778 779 780 781 782 785 786 801
    802 803 804 805 806 807 808 810 812 813 814 815 816 817 818 819 820 821 825 826 828 830 831 832 835 838
    839 840 843 845 847 848 850 854 856 857 858 859 860 862 863 864 865 867 870 872 873 878 879 901 902 903
    904 905 906 907 908 909 910 912 913 914 915 916 917 918 919 920 925 928 929 930 931 934 936 937 938 940
    941 942 943 945 947 948 949 951 952 954 956 959 970 971 972 973 975 978 979 980 983 984 985 986 989
"""


def mask_phone(values: pa.Array, context: Context) -> pa.Array:
    def with_extension(parts: pa.Array) -> pa.Array:
        number, label, digits = parts.flatten()
        return arrays.join(_plain(number, context), label, mask_identifier(digits, context))

    results = _plain(values, context)
    if not results.null_count:
        return results
    extended = partial(arrays.by_pattern, pattern=_WITH_EXTENSION, then=with_extension)
    return pc.coalesce(results, arrays.only(to_flags(results.is_null()), values, extended))


def _plain(values: pa.Array, context: Context) -> pa.Array:
    layout = Layout(values)
    widths = lengths_of(layout.symbols)
    fits = arrays.are_digits(layout.symbols) & (widths <= MAX_DIGITS)
    if fits.all():
        numbers = arrays.to_numbers(layout.symbols, "uint64")
        fits = numbers >= _LOCAL // 10
    if not fits.all():
        return arrays.only(fits, values, partial(_plain, context=context))
    data, offsets = arrays.buffers(values)
    has_plus = (data.take(offsets[:-1]) == ord("+")) | (data.take(offsets[:-1] + 1) == ord("+"))
    zeros = widths - digit_count(numbers)
    national = _national_digits(numbers, has_plus | (zeros == 2) | ((zeros == 0) & (widths > 10)))
    return layout.fill(arrays.to_digits(_permute(numbers, national, context), widths))


def _national_digits(numbers: Numbers, has_country: Flags) -> Numbers:
    """Count the digits that follow the country code and the trunk zero."""
    counts = digit_count(numbers)
    if not has_country.any():
        return counts
    start = numbers // POWERS[counts - 2]
    country = np.select([np.isin(start // 10, (1, 7)), np.isin(start, _TWO_DIGIT_COUNTRIES)], [1, 2], 3)
    return digit_count(numbers % POWERS[counts - country * has_country])


def _permute(numbers: Numbers, national: Numbers, context: Context) -> Numbers:
    """Permute the last seven digits, and shift up to two more by them. The first national digit stays."""
    prefix = numbers // _LOCAL
    local = numbers - prefix * _LOCAL
    turn = context.cipher("phone prefix").of_numbers(local)[:, 0]
    area = remainder(prefix, 1000).astype(np.int64)
    members, start, place, size = _area_rings()
    new_area = members.take(start.take(area) + below(turn // 2 + place.take(area), size.take(area)))
    if (national < 10).any():
        one_digit = area - area % 10 + below(turn // 2 + prefix % 10, 10)
        new_area = np.select([national >= 10, national == 9], [new_area, one_digit], area)
    prefix += (new_area - area).view(np.uint64)
    return np.asarray(prefix * _LOCAL + permute_between(context.cipher("phone"), local, _LOCAL_CUTS))


@cache
def _area_rings() -> tuple[Numbers, Numbers, Numbers, Numbers]:
    """Group the area codes into rings that share a first digit and are all in use, or all unused.

    Return the members ring by ring, and for each code its ring's start, its place in it and its size.
    """
    codes = np.arange(1000)
    ring = codes // 100 * 2 + np.isin(codes, np.array(_AREA_CODES.split(), np.int64))
    members = np.argsort(ring, kind="stable")
    start = np.searchsorted(ring[members], ring)
    return members, start, (np.argsort(members) - start).astype(np.uint64), np.bincount(ring)[ring]
