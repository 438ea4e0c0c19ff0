"""Codecs, and what each error handler makes of bad input."""

# The table below is evaluated, so a linter cannot see what it uses.
# ruff: noqa: BLE001

import codecs

HANDLERS = ["ignore", "replace", "backslashreplace", "xmlcharrefreplace", "namereplace"]
codecs.register_error("bracket", lambda error: (f"[{error.start}:{error.end}]", error.end))
codecs.register_error("astray", lambda error: ("", 99))


def drip(encoding, data):
    decoder = codecs.getincrementaldecoder(encoding)()
    return [decoder.decode(bytes([byte])) for byte in data]


def show(table):
    for source in table.strip().splitlines():
        try:
            print(source, "->", ascii(eval(source)))
        except Exception as error:
            print(source, "->", type(error).__name__, ascii(str(error)))


show(r"""
["a\xe9\u20acb".encode("ascii", errors) for errors in [*HANDLERS, "bracket"]]
"a\xe9\u20acb".encode("ascii")
"\u20ac".encode("latin-1")
"\ud800".encode()
"\u0100".encode("cp1252")
"\xe9".encode("ascii", "astray")
"\xe9".encode("ascii", "nothing")
[b"a\xe2\x82b\xff\xf0\x9f".decode("utf-8", errors) for errors in [*HANDLERS[:3], "surrogateescape", "bracket"]]
b"\xff".decode()
b"\xe2\x82".decode()
b"\xe2\x82b".decode()
b"\xed\xa0\x80".decode()
b"a\x80".decode("ascii")
b"\x81".decode("cp1252")
"\udcff".encode("utf-8", "surrogateescape"), "\ud800".encode("utf-8", "surrogatepass"), b"\xed\xa0\x80".decode("utf-8", "surrogatepass"), "\ud800".encode("utf-16-be", "surrogatepass")
"\ud800".encode("utf-8", "surrogateescape")
["a\U0001f600".encode(name) for name in ("utf-16", "UTF-16BE", "utf_32", "utf-32-be", "utf-8-sig", "utf-7", "unicode_escape", "raw_unicode_escape", "punycode")]
["\xe9\u20ac".encode(name).decode(name) for name in ("utf-16", "utf-32", "utf-32-be", "cp1252", "iso8859-15", "mac_roman", "utf-7", "idna", "U8")]
b"a".decode("utf-16")
b"\0\xd8a\0".decode("utf-16-le")
b"\0\xdc".decode("utf-16-le")
b"\0\0\x11\0".decode("utf-32-le")
b"\xfe\xff\0a".decode("utf-16")
drip("utf-8", "\u20aca".encode()), drip("utf-16", "\U0001f600".encode("utf-16")), drip("unicode_escape", b"\\u20ac")
b"\\n\\x41\\101\\u20ac\\N{EURO SIGN}\\\n\xe9".decode("unicode_escape"), b"\\n\\u20ac\\\\u20ac\\".decode("raw_unicode_escape"), codecs.escape_decode(b"\\x41\\n"), codecs.escape_encode(b"'\n\xff")
b"\\x4".decode("unicode_escape")
b"\\N{x}".decode("unicode_escape")
codecs.escape_decode(b"\\x")
codecs.encode("abc", "rot13"), codecs.decode(b"6162", "hex"), codecs.encode(b"a", "base64"), codecs.lookup("Latin 1").name
"a".encode("nothing")
"a".encode("hex")
b"a".decode("rot13")
""")
