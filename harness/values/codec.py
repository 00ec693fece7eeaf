"""Values to JSON data and back, for the sandbox's replies and for records alike.

The sandbox's parent process imports this module, and whatever it loads makes every fork slower.
So the modules for Decimal, Fraction and dates are imported only when such a value appears.
"""

from __future__ import annotations

import builtins
import sys
from _json import encode_basestring_ascii, make_encoder

from harness.values.tables import Table, from_pandas

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterable, Sequence
    from typing import Any

# A private copy: an implementation that patches builtins must not change how its value is read.
__builtins__ = dict(vars(builtins))  # type: ignore[assignment]

MAX_DEPTH = 200
MAX_ITEMS = 2_000_000
MAX_VALUE_BYTES = 16 << 20

# The ways to read a value, which can be combined with `|`.
# Iterators are read out as lists.
DRAIN = 1
# An array, and an instance of a subclass with an `==` of its own, are objects.
NO_LOOKALIKES = 2
# So is any other instance of a subclass, and a number of NumPy's.
NO_SUBCLASSES = 4
# An array and an instance of a subclass say what they were. Only a condition looks at that.
KEEP_TYPES = 8

_TAG = "$type"
# The integers that every reader of JSON holds exactly.
_MOST_EXACT = 2**53
_LEAST_EXACT = -_MOST_EXACT
_INFINITY = float("inf")
_SHORT_TEXT = 64
_SHORT_LIST = 8
# Fewer than `MAX_DEPTH`, so that so small a value cannot be too deep.
_MOST_SMALL_ITEMS = 40
# Decimal conversion is quadratic, so longer integers are written in hexadecimal.
_MAX_DECIMAL_BITS = 1 << 16
_MAX_DECIMAL_DIGITS = 20_000
# Below the lowest limit that Python may put on int/str conversion.
_CHUNK_DIGITS = 600
_CHUNK: int = 10**_CHUNK_DIGITS
_MAX_HASH_CLASHES = 1000
# ISO 8601 cannot say that a local time is the later of two, when clocks go back.
_FOLD_SUFFIX = " fold=1"
_SEQUENCE_LIKE = {"range", "deque", "dict_keys", "dict_values", "dict_items"}
_KNOWN_EQUALITY = ("builtins", "collections", "numpy")
_ARRAYS = (("numpy", "ndarray"), ("numpy", "generic"), ("pandas", "Index"))


class ValueLimitError(Exception):
    """A value is too deep or too large to encode."""


class Opaque:
    """Stands for an object that is not a plain value. It equals nothing."""

    __slots__ = ("class_name", "truthy")

    def __init__(self, class_name: str, truthy: bool = True) -> None:
        self.class_name = class_name
        self.truthy = truthy

    def __eq__(self, other: object) -> bool:
        return False

    __hash__ = object.__hash__

    def __bool__(self) -> bool:
        return self.truthy

    def __repr__(self) -> str:
        return f"<{self.class_name} object>"


def int_to_text(number: int) -> str:
    """Write an integer of any size, whatever limit the interpreter puts on `str`."""
    if number.bit_length() > _MAX_DECIMAL_BITS:
        return hex(number)
    rest, chunks = abs(number), []
    while rest >= _CHUNK:
        rest, low = divmod(rest, _CHUNK)
        chunks.append(str(low).zfill(_CHUNK_DIGITS))
    sign = "-" if number < 0 else ""
    return sign + str(rest) + "".join(reversed(chunks))


def int_from_text(text: str) -> int:
    digits = text[1:] if text[:1] in "+-" else text
    if digits.startswith(("0x", "0o")):
        return int(text, 0)
    if len(digits) > _MAX_DECIMAL_DIGITS:
        raise ValueLimitError(f"has more than {_MAX_DECIMAL_DIGITS:,} decimal digits")
    if not (digits.isascii() and digits.isdigit()):
        raise ValueError("not an integer")
    number = 0
    for start in range(0, len(digits), _CHUNK_DIGITS):
        chunk = digits[start : start + _CHUNK_DIGITS]
        number = number * 10 ** len(chunk) + int(chunk)
    return -number if text[0] == "-" else number


def class_name(kind: type) -> str:
    module = kind.__module__
    return kind.__qualname__ if module == "builtins" else f"{module}.{kind.__qualname__}"


def _tagged(name: str, value: object) -> dict[str, object]:
    return {_TAG: name, "value": value}


def _is_loaded_subclass(kind: type, module: str, name: str) -> bool:
    return issubclass(kind, getattr(sys.modules.get(module), name, ()))


def _has_surrogates(text: str) -> bool:
    try:
        text.encode()
    except UnicodeEncodeError:
        return True
    return False


def _plain_dict(value: Any) -> object:
    """An OrderedDict keeps its own order, which may differ from that of the underlying dict."""
    if _is_loaded_subclass(type(value), "collections", "OrderedDict"):
        return dict(sys.modules["collections"].OrderedDict.items(value))
    return dict(dict.items(value))


# Each copies an instance with the base class's own methods, so a subclass's overrides never run.
_PLAIN_COPIES: tuple[tuple[type, Callable[[Any], object]], ...] = (
    (int, lambda value: int.__add__(value, 0)),
    (float, float.__float__),
    (complex, complex.__complex__),
    (str, str.__str__),
    (bytes, bytes.__bytes__),
    (list, list.copy),
    (tuple, lambda value: tuple(tuple.__iter__(value))),
    (set, lambda value: set(set.__iter__(value))),
    (frozenset, lambda value: frozenset(frozenset.__iter__(value))),
    (dict, _plain_dict),
)
_PLAIN_BASES = tuple(base for base, _ in _PLAIN_COPIES)


def _has_own_equality(kind: type) -> bool:
    own = (each for each in kind.__mro__ if each.__module__ not in _KNOWN_EQUALITY)
    return any("__eq__" in vars(each) for each in own)


class _Encoder:
    """One walk over one value, within the limits on depth and size."""

    __slots__ = ("characters_left", "items_left", "reading")

    def __init__(self, reading: int) -> None:
        self.reading = reading
        self.items_left = MAX_ITEMS
        self.characters_left = MAX_VALUE_BYTES

    def spend(self, items: int, depth: int) -> None:
        self.items_left -= items
        if self.items_left < 0:
            raise ValueLimitError(
                f"is larger than the limit of {MAX_ITEMS:,} items or {MAX_VALUE_BYTES >> 20} MB"
            )
        if depth >= MAX_DEPTH:
            raise ValueLimitError(f"contains itself, or nests deeper than the limit of {MAX_DEPTH}")

    def spend_characters(self, count: int) -> None:
        self.characters_left -= count
        if self.characters_left < 0:
            self.spend(MAX_ITEMS + 1, 0)

    def walk(self, value: Any, depth: int) -> Any:
        kind = type(value)
        if kind is list or kind is tuple:
            self.spend(len(value), depth)
            if len(value) > _SHORT_LIST and _are_exact_numbers(value):
                items = list(value)
            else:
                # Most items need no walk. The loop stays here, as the code under test may have set
                # a recursion limit that leaves only one frame for each level.
                items = []
                for item in value:
                    if type(item) is int:
                        is_plain = _LEAST_EXACT <= item <= _MOST_EXACT
                    else:
                        is_plain = type(item) is str and len(item) < _SHORT_TEXT and item.isascii()
                    items.append(item if is_plain else self.walk(item, depth + 1))
            return items if kind is list else _tagged("tuple", items)
        if kind is str:
            return self.text(value)
        if kind is int and _LEAST_EXACT <= value <= _MOST_EXACT:
            return value
        if kind is bool or value is None:
            return value
        if kind is float:
            return value if -_INFINITY < value < _INFINITY else _tagged("float", repr(value))
        if kind is dict:
            self.spend(len(value), depth)
            if all(type(key) is str and key != _TAG and self.text(key) is key for key in value):
                return {key: self.walk(item, depth + 1) for key, item in value.items()}
            pairs = [[self.walk(k, depth + 1), self.walk(v, depth + 1)] for k, v in value.items()]
            return _tagged("dict", pairs)
        if kind is set or kind is frozenset:
            return _tagged(kind.__name__, _in_stable_order(self.walk(list(value), depth)))
        return self.uncommon(value, kind, depth)

    def text(self, value: str) -> object:
        self.spend_characters(len(value))
        if value.isascii() or not _has_surrogates(value):
            return value
        return _tagged("str", value.encode("unicode_escape").decode())

    def uncommon(self, value: Any, kind: type, depth: int) -> object:
        if kind is int:
            self.spend_characters(value.bit_length() // 4)
            return _tagged("int", int_to_text(value))
        if kind is bytes:
            self.spend_characters(2 * len(value))
            return _tagged("bytes", value.hex())
        if kind is complex:
            return _tagged("complex", [self.walk(value.real, 0), self.walk(value.imag, 0)])
        if self.reading & ~DRAIN and (strict := self.lookalike(value, kind, depth)):
            return strict
        return self.as_plain(value, kind, depth)

    def lookalike(self, value: Any, kind: type, depth: int) -> dict[str, object] | None:
        """The form of a value that would usually count as a plain one, if here it does not."""
        if kind is range and self.reading & KEEP_TYPES and not value[self.items_left :]:
            bounds = self.walk([value.start, value.stop, value.step], depth)
            items = self.walk(list(value), depth)
            return _tagged("typed", {"class": "range", "plain": items, "bounds": bounds})
        is_array = _is_loaded_subclass(kind, "numpy", "ndarray")
        is_numpy = is_array or _is_loaded_subclass(kind, "numpy", "generic")
        if not (is_numpy or issubclass(kind, _PLAIN_BASES)):
            return None
        if self.reading & NO_SUBCLASSES or _has_own_equality(kind):
            return _opaque(value, kind)
        if not self.reading & KEEP_TYPES:
            return _opaque(value, kind) if is_array else None
        body = {"class": kind.__name__, "plain": self.as_plain(value, kind, depth)}
        if is_numpy:
            body |= {"class": "numpy", "dtype": value.dtype.str, "shape": list(value.shape)}
        for name in ("OrderedDict", "Counter"):
            if _is_loaded_subclass(kind, "collections", name):
                body["class"] = name
        return _tagged("typed", body)

    def as_plain(self, value: Any, kind: type, depth: int) -> object:
        for base, copy in _PLAIN_COPIES:
            if issubclass(kind, base):
                return self.walk(copy(value), depth)
        if self.reading & DRAIN and (hasattr(kind, "__next__") or kind.__name__ in _SEQUENCE_LIKE):
            items = [item for _, item in zip(range(self.items_left + 1), value, strict=False)]
            return self.walk(items, depth)
        if any(_is_loaded_subclass(kind, *each) for each in _ARRAYS):
            self.spend(value.size, 0)
            self.items_left += value.size
            plain = value.tolist()
            if type(plain) is not kind:
                return self.walk(plain, depth)
        if tagged := self.table(value, kind, depth) or _library_value(value, kind):
            return tagged
        number = _registered_number(value, kind)
        return _opaque(value, kind) if number is None else self.walk(number, depth)

    def table(self, value: Any, kind: type, depth: int) -> dict[str, object] | None:
        if any(_is_loaded_subclass(kind, "pandas", name) for name in ("DataFrame", "Series")):
            self.spend(int(value.size), depth)
            self.items_left += int(value.size)
            value = from_pandas(value)
        return _tagged("table", self.walk(value.parts, depth)) if type(value) is Table else None


def _are_exact_numbers(items: Sequence[Any]) -> bool:
    """Can JSON hold each as it is? This looks at a long list many times faster than `walk`."""
    if type(items[0]) not in (int, float) or not set(map(type, items)) <= {int, float}:
        return False
    # `min` and `max` may pass over a NaN, which shows in the sum.
    return min(items) >= _LEAST_EXACT and max(items) <= _MOST_EXACT and sum(items) * 0 == 0


def _in_stable_order(items: list[Any]) -> list[Any]:
    try:
        return sorted(items)
    except TypeError:
        return sorted(items, key=repr)


def _library_value(value: Any, kind: type) -> dict[str, object] | None:
    if _is_loaded_subclass(kind, "decimal", "Decimal"):
        return _tagged("decimal", sys.modules["decimal"].Decimal.__str__(value))
    if _is_loaded_subclass(kind, "fractions", "Fraction"):
        parts = sys.modules["fractions"].Fraction.as_integer_ratio(value)
        return _tagged("fraction", "/".join(map(int_to_text, parts)))
    for name in ("datetime", "date"):
        if _is_loaded_subclass(kind, "datetime", name):
            text = getattr(sys.modules["datetime"], name).isoformat(value)
            return _tagged(name, text + _FOLD_SUFFIX if getattr(value, "fold", 0) else text)
    return None


def _registered_number(value: Any, kind: type) -> object:
    """The plain number for an object that is registered as one, such as SymPy's; or else None."""
    if _is_loaded_subclass(kind, "numbers", "Integral"):
        return int.__add__(int(value), 0)
    if _is_loaded_subclass(kind, "numbers", "Rational"):
        from fractions import Fraction

        return Fraction(int(value.numerator), int(value.denominator))
    return float(value) if _is_loaded_subclass(kind, "numbers", "Real") else None


def _opaque(value: Any, kind: type) -> dict[str, object]:
    try:
        truthy = bool(value)
    except Exception:
        truthy = True
    name = value.class_name if kind is Opaque else class_name(kind)
    return _tagged("object", {"class": name[:200], "truthy": truthy})


def encode(value: Any, reading: int = 0) -> Any:
    """Turn a value into strict JSON data. `reading` combines `DRAIN` and its kin."""
    kind = type(value)
    if kind is bool or (kind is int and _LEAST_EXACT <= value <= _MOST_EXACT):
        return value
    return _Encoder(reading).walk(value, 0)


# The json package would pull `re` and `enum` into the forking parent; this is its C half.
_json_chunks = make_encoder(
    None, repr, encode_basestring_ascii, None, ":", ",", False, False, False
)


def to_json(data: object) -> str:
    """Write JSON data on one line, in ASCII."""
    return "".join(_json_chunks(data, 0))


def json_of(value: Any, reading: int = 0) -> str:
    """The value's encoded form, as JSON text."""
    kind = type(value)
    if kind is bool:
        return "true" if value else "false"
    if kind is int and _LEAST_EXACT <= value <= _MOST_EXACT:
        return str(value)
    if kind is str and len(value) <= MAX_VALUE_BYTES and value.isascii():
        return encode_basestring_ascii(value)
    return to_json(value if is_small_json(value) else encode(value, reading))


def json_data(value: Any) -> Any:
    """As `encode`, for data that is only written out: it may be the value itself."""
    return value if is_small_json(value) else encode(value)


def is_small_json(value: Any) -> bool:
    """Would `encode` only copy it? Most answers are such, and to look is quicker than to copy."""
    items = [value]
    for item in items:
        kind = type(item)
        if kind is str:
            if len(item) > _SHORT_TEXT or not item.isascii():
                return False
        elif kind is list:
            if len(items) + len(item) > _MOST_SMALL_ITEMS:
                return False
            items += item
        elif kind is int:
            if not _LEAST_EXACT <= item <= _MOST_EXACT:
                return False
        elif kind is float:
            if not abs(item) < _INFINITY:
                return False
        elif not (kind is bool or item is None):
            return False
    return True


def decode(data: Any, depth: int = 0) -> Any:
    """Undo `encode`. The data may be hostile, and any defect in it raises ValueError."""
    kind = type(data)
    if kind is not list and kind is not dict:
        return data
    if kind is dict and _TAG in data:
        try:
            return _decode_tagged(data[_TAG], data["value"], depth)
        except (TypeError, LookupError, AttributeError, ArithmeticError, ValueLimitError) as error:
            raise ValueError(f"malformed value: {error}") from None
    if depth >= MAX_DEPTH:
        raise ValueError("nested too deeply")
    if kind is list:
        return [decode(item, depth + 1) for item in data]
    return {key: decode(item, depth + 1) for key, item in data.items()}


def decode_arguments(args: list[Any], kwargs: dict[str, Any]) -> tuple[list[Any], dict[str, Any]]:
    return list(map(decode, args)), {name: decode(each) for name, each in kwargs.items()}


def _decode_tagged(name: str, body: Any, depth: int) -> object:
    if name in ("tuple", "set", "frozenset", "dict"):
        if type(body) is not list or depth >= MAX_DEPTH:
            raise ValueError("not a list, or nested too deeply")
        if name == "dict":
            pairs = [(decode(key, depth + 1), decode(item, depth + 1)) for key, item in body]
            _refuse_hash_flood([key for key, _ in pairs])
            return dict(pairs)
        items = [decode(item, depth + 1) for item in body]
        if name == "tuple":
            return tuple(items)
        _refuse_hash_flood(items)
        return set(items) if name == "set" else frozenset(items)
    if name == "table":
        return Table(**_table_parts(body, depth))
    if name == "typed":
        if depth >= MAX_DEPTH or (type(body["plain"]) is dict and body["plain"].get(_TAG) == name):
            raise ValueError("nested too deeply")
        return decode(body["plain"], depth)
    if name == "object":
        return Opaque(str.__str__(body["class"])[:200], body["truthy"] is True)
    if name == "complex":
        real, imaginary = (part["value"] if type(part) is dict else part for part in body)
        return complex(float(real), float(imaginary))
    return scalar_from_text(name, str.__str__(body))


def _table_parts(body: Any, depth: int) -> dict[str, Any]:
    if depth >= MAX_DEPTH:
        raise ValueError("nested too deeply")
    return {key: decode(part, depth + 1) for key, part in body.items()}


def _refuse_hash_flood(keys: Iterable[object]) -> None:
    """Refuse keys that would make building a set or dict very slow.

    Python compares keys that share a hash. That takes quadratic time if there are many, or if one
    is a Decimal and another is a long number.
    """
    by_hash: dict[int, list[object]] = {}
    for key in keys:
        by_hash.setdefault(hash(key), []).append(key)
    for clashing in (each for each in by_hash.values() if len(each) > 1):
        if len(clashing) > _MAX_HASH_CLASHES:
            raise ValueError("too many keys with one hash")
        for part in clashing:
            clashing += part if isinstance(part, tuple | frozenset) else ()
        if any(map(is_long_number, clashing)) and any(
            _is_loaded_subclass(type(part), "decimal", "Decimal") for part in clashing
        ):
            raise ValueError("keys that are too slow to compare")


def is_long_number(value: Any) -> bool:
    """Is this an int or a Fraction with more digits than can be converted quickly?"""
    return hasattr(value, "denominator") and (
        max(value.numerator.bit_length(), value.denominator.bit_length()) > _MAX_DECIMAL_BITS
    )


def scalar_from_text(name: str, text: str) -> object:
    """Read the text form of a scalar that JSON has no type for."""
    if name == "int":
        return int_from_text(text)
    if name == "float":
        return float(text)
    if name == "bytes":
        return bytes.fromhex(text)
    if name == "str":
        return text.encode("ascii").decode("unicode_escape")
    if name == "decimal":
        from decimal import Decimal

        return Decimal(text)
    if name == "fraction":
        from fractions import Fraction

        numerator, denominator = map(int_from_text, text.split("/") if "/" in text else (text, "1"))
        if min(numerator.bit_length(), denominator.bit_length()) > _MAX_DECIMAL_BITS:
            raise ValueError("too long to reduce")
        return Fraction(numerator, denominator)
    if name in ("date", "datetime"):
        import datetime

        if name == "datetime" and text.endswith(_FOLD_SUFFIX):
            return datetime.datetime.fromisoformat(text.removesuffix(_FOLD_SUFFIX)).replace(fold=1)
        return getattr(datetime, name).fromisoformat(text)
    raise ValueError(f"unknown type {name!r}")
