"""Text and bytes that are repeated, or that grow as they are normalized."""
import unicodedata

class Text(str): pass
class Data(bytes): pass
for piece in "", "a", "abc", "\xe9", "a\u20ac\U0001f600\ud800", Text("x\xe9"), b"", b"a", b"abc", Data(b"xy"), bytearray(b"ab"):
    for count in -1, 0, 2, 3, 32, 77:
        whole = piece * count
        assert whole == piece[:0].join([piece] * count) and list(whole) == list(piece) * count
        assert [whole[n] for n in range(len(whole))] == list(whole)
    print(type(whole).__name__, len(whole))
print([len(unicodedata.normalize(form, "\ufdfae\u0301" * 3000)) for form in ("NFC", "NFD", "NFKC", "NFKD")])
