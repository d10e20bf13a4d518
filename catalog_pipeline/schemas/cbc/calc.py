"""The arithmetic of `encalc` and `decalc`: parsed, bounded, and done in exact fractions."""

import ast
import math
import operator
import re
from collections.abc import Callable
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property

from catalog_pipeline.model.errors import InputError

# Raises `ArithmeticError` where there is no result, or only a huge one.
Function = Callable[[Fraction], Fraction]

_MOST_CHARACTERS = 200
_MOST_BITS = 2048  # of a power
_MOST_DIGITS = 100  # that `round` keeps
_TOKENS = re.compile(r"(round|[v0-9.eE+\-*/~(), ])+")
_GRAMMAR = "only v, numbers, + - * / **, round() and parentheses are allowed"


@dataclass(frozen=True)
class Calc:
    apply: Function
    line: tuple[Fraction, Fraction] | None = None  # slope and offset, if it is linear but for rounding
    whole: bool = False  # it gives an integer for each integer
    is_line: bool = False  # it is exactly its `line`

    def of_ratio(self, top: int, bottom: int) -> tuple[int, int]:
        """Apply it to a fraction, and return another. For a line, that is far quicker than `Fraction`."""
        if not self._terms:
            return self.apply(Fraction(top, bottom)).as_integer_ratio()
        slope, offset, divisor = self._terms
        return slope * top + offset * bottom, divisor * bottom

    @cached_property
    def _terms(self) -> tuple[int, int, int] | None:
        if not (self.line and self.is_line):
            return None
        divisor = math.lcm(*(each.denominator for each in self.line))
        return int(self.line[0] * divisor), int(self.line[1] * divisor), divisor

    def inverse(self) -> "Calc | None":
        return linear(1 / self.line[0], -self.line[1] / self.line[0]) if self.line else None


def linear(slope: Fraction, offset: Fraction) -> Calc:
    is_whole = slope.denominator == offset.denominator == 1
    return Calc(lambda v: slope * v + offset, (slope, offset), is_whole, is_line=True)


def parse_calc(text: str) -> Calc:
    if len(text) > _MOST_CHARACTERS:
        raise InputError(f"it has more than {_MOST_CHARACTERS} characters")
    if not _TOKENS.fullmatch(text):
        raise InputError(_GRAMMAR)
    try:
        tree = ast.parse(text.strip(), mode="eval").body
        apply, unrounded = _compile(tree, rounds=True), _compile(tree, rounds=False)
    except (SyntaxError, MemoryError):
        raise InputError("it is not a complete arithmetic expression") from None
    except ArithmeticError:
        raise InputError("it divides by zero, or gives a number that is too large or not real") from None
    if not _varies(tree):
        raise InputError("it does not use v")
    line = _line(unrounded)
    is_rounded = isinstance(tree, ast.Call) and len(tree.args) == 1
    is_line = text.count("v") == 1 and "round" not in text and "**" not in text
    return Calc(apply, line, is_rounded or bool(line and linear(*line).whole), is_line)


def _compile(node: ast.expr, rounds: bool) -> Function:
    """Compile an expression. Constant parts are evaluated at once, so that their errors come early."""
    function = _function(node, rounds or not _varies(node))
    if _varies(node):
        return function
    constant = function(Fraction())
    return lambda _: constant


def _function(node: ast.expr, rounds: bool) -> Function:
    match node:
        case ast.Name(id="v"):
            return lambda v: v
        case ast.Constant(value=int() | float() as number):
            return lambda _: _exact(number)
        case ast.UnaryOp(op=sign, operand=operand):  # pynimcodec reads `~` as a minus
            inner = _compile(operand, rounds)
            return inner if isinstance(sign, ast.UAdd) else lambda v: -inner(v)
        case ast.BinOp(op=symbol) if type(symbol) in _OPERATORS:
            left, right = _compile(node.left, rounds), _compile(node.right, rounds)
            if isinstance(symbol, ast.Div) and not _varies(node.right) and not right(Fraction()):
                raise ZeroDivisionError
            operation = _OPERATORS[type(symbol)]
            return lambda v: operation(left(v), right(v))
        case ast.Call(func=ast.Name(id="round"), args=[first, *rest], keywords=[]) if len(rest) <= 1:
            inner = _compile(first, rounds)
            digits = _compile(rest[0], rounds)(Fraction()) if rest else Fraction()
            if any(map(_varies, rest)) or digits.denominator > 1 or abs(digits) > _MOST_DIGITS:
                raise InputError(f"round() keeps a whole number of digits, at most {_MOST_DIGITS}")
            return (lambda v: round(inner(v), int(digits))) if rounds else inner
    raise InputError(_GRAMMAR)


def _varies(node: ast.expr) -> bool:
    return any(isinstance(each, ast.Name) and each.id == "v" for each in ast.walk(node))


def _exact(number: float | complex) -> Fraction:
    """Return a float's shortest spelling as a fraction, so that 0.1 is exactly a tenth."""
    if isinstance(number, complex) or not math.isfinite(number):
        raise OverflowError
    return Fraction(repr(number))


def _power(base: Fraction, exponent: Fraction) -> Fraction:
    if exponent.denominator > 1:
        return _exact(float(base) ** float(exponent))
    if max(base.numerator.bit_length(), base.denominator.bit_length()) * abs(exponent) > _MOST_BITS:
        raise OverflowError
    return base ** int(exponent)


def _line(function: Function) -> tuple[Fraction, Fraction] | None:
    try:
        offset = function(Fraction())
        slope = function(Fraction(1)) - offset
        points = map(Fraction, (-7, 2, 3, 1009))
        return (slope, offset) if slope and all(function(v) == slope * v + offset for v in points) else None
    except ArithmeticError:
        return None


_OPERATORS: dict[type, Callable[[Fraction, Fraction], Fraction]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.Pow: _power,
}
