"""The East Asian codecs that have no shift states: each is a table of the Encoding Standard, with CPython's changes."""

import codecs
import re

import _tenure_cjk

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterator
    from typing import Any

_SHIFTED, _DOUBLE = rb"[\x81-\x9f\xe0-\xfc].?", rb"[\x81-\xfe].?"
# JIS and Microsoft disagree on these, and the Encoding Standard follows Microsoft.
_JIS_SIGNS = "\u301c\u2016\u2212\xa2\xa3\xac"
_SHIFTED_SIGNS = dict(zip("8160 8161 817c 8191 8192 81ca".split(), _JIS_SIGNS))
_ROMAN = {"5c": "\xa5", "7e": "\u203e"}
_NOT_GBK = "80 a2e3 a3a0 a6d9-a6df a6ec-a6ed a6f3 a8bc a8bf a989-a995 fe50-fea0"
_GB18030_2000 = {
    **dict(zip("a6d9 a6da a6db a6dc a6dd a6de a6df a6ec a6ed a6f3".split(), map(chr, range(0xE78D, 0xE797)))),
    **dict(zip("fe59 fe61 fe66 fe67 fe6d fe7e fe90 fea0".split(), "\ue81e\ue826\ue82b\ue82c\ue832\ue843\ue854\ue864")),
    **{"a3a0": "\ue5e5", "a8bc": "\ue7c7", "8135f437": "\u1e3f"},
}

# For each codec: its table's label, the pattern of a character of several bytes, the units that it lacks, those
# that it reads otherwise, and further characters that it writes. Units are in hexadecimal.
_CODECS: dict[str, tuple[str, bytes, str, dict[str, str], dict[str, str]]] = {
    "shift_jis": ("shift_jis", _SHIFTED, "80 8740-879c ed40-fcfc", _SHIFTED_SIGNS, _ROMAN),
    "cp932": ("shift_jis", _SHIFTED, "", dict(zip("a0 fd fe ff".split(), "\uf8f0\uf8f1\uf8f2\uf8f3")), _SHIFTED_SIGNS),
    "euc_jp": (
        "euc-jp",
        rb"\x8f.{0,2}|[\x80-\xff].?",
        "ada1-adfc f9a1-fcfe",
        dict(zip("a1c1 a1c2 a1dd a1f1 a1f2 a2cc 8fa2b7".split(), _JIS_SIGNS + "~")),
        _ROMAN,
    ),
    "gb2312": ("gbk", _DOUBLE, _NOT_GBK + " a2a1-a2b0 a6d9-a6fe a8bb-a8c4", {"a1a4": "\u30fb", "a1aa": "\u2015"}, {}),
    "gbk": ("gbk", _DOUBLE, _NOT_GBK, {}, {}),
    "gb18030": ("gb18030", rb"[\x81-\xfe][0-9].{0,2}|" + _DOUBLE, "80", _GB18030_2000, {}),
    "euc_kr": ("euc-kr", _DOUBLE, "a4d4", {}, {}),
    "cp949": ("euc-kr", _DOUBLE, "", {}, {}),
}


class _Table(dict[object, object]):
    """What is not listed may be computed."""

    def __init__(self, compute: Callable[[Any], Any]) -> None:
        self._compute = compute

    def __missing__(self, key: object) -> Any:
        if (value := self._compute(key)) is None:
            raise KeyError(key)
        return value


def _units(name: str) -> Iterator[bytes]:
    """All of one byte and of two, those of three in EUC-JP, and those of four that GB18030 has since reassigned."""
    lowest = 0xA1 if name in ("gb2312", "euc_kr") else 0x40
    yield from (bytes([byte]) for byte in range(256))
    yield from (bytes([a, b]) for a in range(max(lowest, 0x81), 0xFF) for b in range(lowest, 0xFF))
    if name == "euc_jp":
        yield from (bytes([0x8F, a, b]) for a in range(0xA1, 0xFF) for b in range(0xA1, 0xFF))
    if name == "gb18030":
        yield from (
            bytes.fromhex(f"{start}3{digit}") for start in "823590 823591 843182 843183".split() for digit in range(10)
        )


class MultibyteCodec:
    def __init__(self, name: str) -> None:
        label, pattern, lacking, changed, written = _CODECS[name]
        self.name, self._unit = name, re.compile(pattern + b"|.", re.DOTALL)
        self._is_cut_short = re.compile(
            rb"[\x80-\xff]|\x8f." if name == "euc_jp" else rb"[\x81-\xfe]([0-9].?)?", re.DOTALL
        ).fullmatch
        # Only GB18030 has units of four bytes: one for every other character.
        self._characters: Any = _Table(lambda unit: _tenure_cjk.decode(label, unit) if len(unit) == 4 else None)
        self._bytes: Any = _Table(lambda character: _tenure_cjk.encode(label, character) if name == "gb18030" else None)
        ranges = [(bytes.fromhex(part[:4]), bytes.fromhex(part[-4:])) for part in lacking.split()]
        for unit in _units(name):
            character = _tenure_cjk.decode(label, unit)
            is_private = name in ("gbk", "gb2312") and "\ue000" <= (character or "") <= "\uf8ff"
            if (
                character
                and not is_private
                and not any(low <= unit <= high and len(unit) == len(low) for low, high in ranges)
            ):
                self._characters[unit] = character
        self._characters.update({bytes.fromhex(unit): character for unit, character in changed.items()})
        self._bytes.update({character: unit for unit, character in reversed(self._characters.items())})
        self._bytes.update({character: bytes.fromhex(unit) for unit, character in written.items()})

    def _recover(self, errors: str | None, error: Any) -> tuple[Any, int]:
        replacement, position = codecs.lookup_error(errors or "strict")(error)
        if not -len(error.object) <= position <= len(error.object):
            raise IndexError(f"position {position} from error handler out of bounds")
        return replacement, position + len(error.object) * (position < 0)

    def encode(self, input: str, errors: str | None = None) -> tuple[bytes, int]:
        pieces, at = [], 0
        while at < len(input):
            try:
                pieces.append(self._bytes[input[at]])
                at += 1
                continue
            except KeyError:
                error = UnicodeEncodeError(self.name, input, at, at + 1, "illegal multibyte sequence")
            replacement, at = self._recover(errors, error)
            pieces.append(self.encode(replacement)[0] if isinstance(replacement, str) else replacement)
        return b"".join(pieces), len(input)

    def decode(self, input: Any, errors: str | None = None, is_final: bool = True) -> tuple[str, int]:
        data, pieces, at = bytes(memoryview(input)), [], 0
        while found := self._unit.match(data, at):
            try:
                pieces.append(self._characters[found[0]])
                at = found.end()
                continue
            except KeyError:
                is_incomplete = found.end() == len(data) and self._is_cut_short(found[0])
            if is_incomplete and not is_final:
                break
            end, reason = (len(data), "incomplete") if is_incomplete else (at + 1, "illegal")
            replacement, at = self._recover(
                errors, UnicodeDecodeError(self.name, data, at, end, f"{reason} multibyte sequence")
            )
            pieces.append(replacement)
        return "".join(pieces), at


def getcodec(name: str, /) -> MultibyteCodec:
    if name not in _CODECS:
        raise LookupError(f"unknown encoding: {name} (Tenure does not have this codec)")
    return MultibyteCodec(name)


class MultibyteIncrementalEncoder(codecs.IncrementalEncoder):
    codec: MultibyteCodec

    def encode(self, input: str, final: bool = False) -> bytes:
        return self.codec.encode(input, self.errors)[0]


class MultibyteIncrementalDecoder(codecs.BufferedIncrementalDecoder):
    codec: MultibyteCodec

    def _buffer_decode(self, input: Any, errors: str, final: bool) -> tuple[str, int]:
        return self.codec.decode(input, errors, final)


class MultibyteStreamReader:
    codec: MultibyteCodec

    def __init__(self, stream: Any, errors: str = "strict") -> None:
        # A read may stop inside a character, and then the rest of that is kept.
        vars(self)["decode"] = lambda input, errors="strict": self.codec.decode(input, errors, False)
        base: Any = super()
        base.__init__(stream, errors)


class MultibyteStreamWriter:
    """With no shift states, `codecs.StreamWriter` does all that is needed."""
