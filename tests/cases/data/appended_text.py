# Long strings that grow at their ends stay values: no earlier one changes.
import sys
import unicodedata


def check(text, pieces):
    whole = "".join(pieces)
    assert text == whole and hash(text) == hash(whole) and len(text) == len(whole)
    assert text.isascii() == whole.isascii() and text.encode("utf-8", "surrogatepass") == whole.encode("utf-8", "surrogatepass")
    assert all(text[at] == whole[at] and text[at : at + 40] == whole[at : at + 40] for at in range(0, len(whole), 29))
    assert text.find(pieces[-1]) == whole.find(pieces[-1]) and {whole: 1}[text] == 1


for alphabet in ["ab", "aé", "€\U0001f600x", "\ud83d\ude00"]:
    text, pieces, history = "", [], []
    for n in range(400):
        pieces.append(alphabet[n % len(alphabet)] * (n % 7) + str(n))
        text += pieces[-1]
        if n % 37 == 0:
            history.append((text, pieces[:]))
    for earlier, its_pieces in history:
        check(earlier + "left", [*its_pieces, "left"])
        check(earlier + "é", [*its_pieces, "é"])
        check(earlier + earlier, its_pieces * 2)
        check(earlier, its_pieces)
    check(text, pieces)
    print(len(text), ascii(text[-12:]), sys.intern(text) == text, len(unicodedata.normalize("NFD", text)))


class Log:
    text = ""


log, table = Log(), {"text": "x" * 600}
for n in range(3000):
    log.text += "line\n"
    table["text"] = table["text"] + str(n) + ","
print(len(log.text), log.text.count("\n"), table["text"][-15:], type("Sub", (str,), {})(log.text)[:4])
