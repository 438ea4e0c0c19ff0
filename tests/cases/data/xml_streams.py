"""Expat's interface: events as the bytes arrive, DTDs, external entities, errors, and bounded expansion."""

import io
import xml.dom.minidom
import xml.etree.ElementTree as ElementTree
from xml.parsers import expat

DOCUMENT = """<?xml version="1.0" encoding="iso-8859-1"?>
<!DOCTYPE r SYSTEM "r.dtd" [
  <!ELEMENT r (a | b)*>
  <!ATTLIST a kind (x|y) "x" ids NMTOKENS #IMPLIED>
  <!ENTITY inner "<b>&#233;</b>">
  <!ENTITY file SYSTEM "file.xml">
]>
<r xmlns="urn:r" xmlns:p="urn:p"><!-- note --><a p:q="1 &lt; &outer;" ids=" i  j "/>é&inner;<![CDATA[<]]>&file;<?go on?></r>
""".encode("latin-1")
OUTSIDE = {"r.dtd": b"<!ENTITY % on 'INCLUDE'><![%on;[<!ENTITY outer '2'>]]><![IGNORE[<x]]>", "file.xml": b"<p:c/>"}


def events(step):
    def read_outside(context, base, system, public):
        return parser.ExternalEntityParserCreate(context).ParseFile(io.BytesIO(OUTSIDE[system]))

    parser, seen = expat.ParserCreate(namespace_separator=" "), []
    for name in """XmlDecl StartDoctypeDecl EndDoctypeDecl ElementDecl AttlistDecl EntityDecl StartElement EndElement
            CharacterData Comment ProcessingInstruction StartCdataSection StartNamespaceDecl""".split():
        setattr(parser, name + "Handler", lambda *parts, name=name: seen.append((name, *parts)))
    parser.ExternalEntityRefHandler = read_outside
    parser.SetParamEntityParsing(expat.XML_PARAM_ENTITY_PARSING_ALWAYS)
    for start in range(0, len(DOCUMENT), step):
        parser.Parse(DOCUMENT[start : start + step])
    parser.Parse(b"", True)
    return seen


print(*map(ascii, events(1000)), events(1) == events(7) == events(1000), sep="\n")

pull = ElementTree.XMLPullParser()
for piece in "<a><b>1</b><b", ">2</b>", "</a>":
    pull.feed(piece)
    print([element.tag for _, element in pull.read_events()])
print(ElementTree.fromstring("<?xml version='1.0' encoding='utf-16'?><a>\u20ac\r\n</a>".encode("utf-16")).text.encode())
print(xml.dom.minidom.parseString("<!DOCTYPE a [<!ATTLIST a i ID #IMPLIED>]><a i='k'/>").getElementById("k").toxml())

laughs = "".join(f"<!ENTITY e{n + 1} '{f'&e{n};' * 10}'>" for n in range(9))
for text in (
    "", "text", "<a>", "<a", "<a></b>", "<a/><b/>", "<a x='1' x='2'/>", "<a x=1/>", "<a>\n &b;</a>", "<a>&#0;</a>",
    "<a>\1</a>", "<a>&</a>", "<p:a/>", "<a><![CDATA[", " <?xml version='1.0'?><a/>",
    "<!DOCTYPE a [<!ENTITY e '&e;'>]><a>&e;</a>", "<!DOCTYPE a [<!ENTITY e '<b>'>]><a>&e;</b></a>",
    f"<!DOCTYPE a [<!ENTITY e0 '{'ha' * 5000}'>{laughs}]><a>&e9;</a>",
    f"<!DOCTYPE a [<!ENTITY e0 '{'ha' * 5000}'>{laughs}]><a b='&e9;'/>",
):  # fmt: skip
    try:
        expat.ParserCreate(namespace_separator=" ").Parse(text, True)
    except expat.ExpatError as error:
        print(error.code, error)
