"""ElementTree's native classes, and the events that they are built from."""

import copy
import io
import pickle
import warnings
import weakref
import xml.etree.ElementTree as ET
from xml.parsers import expat


def attempt(action):
    try:
        print(action())
    except (ET.ParseError, expat.ExpatError, IndexError, ValueError, AttributeError) as error:
        print(type(error).__name__, error)
    except (TypeError, RecursionError) as error:
        print(type(error).__name__)


def show(element):
    print(ET.tostring(element, encoding="unicode"))


root = ET.Element("r", {"a": "1"}, b="2")
for n in range(6):
    ET.SubElement(root, "xy"[n % 2], attrib={"n": str(n)}).text = f"t{n}"
root[1].tail = "tail"
show(root)
print(root.keys(), root.items(), root.get("a"), root.get("z", default=5), len(root), root[-1].attrib)
print([e.text for e in root.findall("y")], root.findtext("x"), root.findtext("z", "none"), root.find("*[@n='3']").text)
print(list(root.itertext()), [e.text for e in root.iter("x")], len(list(root.iter("*"))))
root[::2] = root[1::2]
del root[:2]
root.insert(-1, root.makeelement("m", {}))
root.remove(root[0])
root.extend(ET.XML("<a><b/><c/></a>"))
show(root)
for action in (
    lambda: root[9],
    lambda: root["a"],
    lambda: root.append(3),
    lambda: root.extend([3]),
    lambda: root.remove(ET.Element("q")),
    lambda: root.__setitem__(slice(None, None, 2), []),
    lambda: delattr(root, "text"),
    lambda: ET.Element("a", attrib=3),
    lambda: ET.TreeBuilder().end("a"),
):
    attempt(action)
with warnings.catch_warnings(record=True) as caught:
    warnings.simplefilter("always")
    print(bool(root), caught[0].category.__name__)

twice = ET.Element("twice")
twice.extend([root, root])
for clone in copy.copy(twice), copy.deepcopy(twice), pickle.loads(pickle.dumps(twice)):
    print(clone[0] is clone[1], clone[0] is root, ET.tostring(clone) == ET.tostring(twice))
print(weakref.ref(root)() is root)

deep = ET.XML("<a>" * 30000 + "x" + "</a>" * 30000)
print(sum(1 for _ in deep.iter()), list(deep.itertext()))
loop = ET.Element("loop")
loop.append(loop)
attempt(lambda: copy.deepcopy(loop))

DOCUMENT = """<?xml version="1.0"?>
<!DOCTYPE d [<!ENTITY e "<i>in</i>side"><!ENTITY v "value"><!ATTLIST k with CDATA "default">]>
<d xmlns="urn:a" xmlns:p="urn:p">one<!-- c -->two&e;&#233;<![CDATA[<&\r\n]]><?go now?>
<p:k p:k="a\tb" k="&v;&lt;"/><k xmlns="urn:b"><k/></k><k/><é é='é'>é</é></d>"""
show(ET.XML(DOCUMENT))
show(ET.XML(DOCUMENT, ET.XMLParser(target=ET.TreeBuilder(insert_comments=True, insert_pis=True))))
parser = ET.XMLParser()
for byte in DOCUMENT.encode():
    parser.feed(bytes([byte]))
print(ET.tostring(parser.close()) == ET.tostring(ET.XML(DOCUMENT)))
for event, item in ET.iterparse(io.StringIO(DOCUMENT), ("start", "start-ns", "end-ns", "comment", "pi")):
    print(event, (item.text if callable(item.tag) else item.tag) if ET.iselement(item) else item)


class Mine(ET.Element):
    pass


print({type(e).__name__ for e in ET.XML(DOCUMENT, ET.XMLParser(target=ET.TreeBuilder(Mine))).iter()})
many = ET.XML("<r>" + "".join(f"<n{n} n{n + 1}='{n}'/>" for n in range(1000)) * 2 + "</r>")
print(all(e.tag == f"n{n % 1000}" and e.keys() == [f"n{n % 1000 + 1}"] for n, e in enumerate(many)))

for text in (
    "<a><b></a>",
    "<a b='1' b='2'/>",
    "<a " + " ".join(f"b{n % 20}=''" for n in range(21)) + "/>",
    "<a xmlns:p='u' xmlns:q='u' p:b='1' q:b='2'/>",
    "<p:a/>",
    "<a b='1'c='2'/>",
    "<a b=1/>",
    "<a b='<'/>",
    "<a>&#0;</a>",
    "<a>&x y;</a>",
    "<a>&x;</a>",
    "<!DOCTYPE a SYSTEM 's'><a>&x;</a>",
    "<a>]]></a>",
    "<a>\x01</a>",
    "<a><!-- - -- --></a>",
    "<a><![CDAT[]]></a>",
    "<a><?XML x?></a>",
    "<a/><b/>",
    "<a/>x",
    "<a><1/></a>",
    "<a",
    "",
):
    attempt(lambda: ET.XML(text))

reader = expat.ParserCreate()
reader.CharacterDataHandler = lambda text: print(repr(text), reader.CurrentLineNumber, reader.CurrentColumnNumber)
reader.DefaultHandler = lambda text: print("default", repr(text))
reader.Parse("<a:b:c x='1'>one\r\ntwo&amp;<e/><![CDATA[x\ny]]></a:b:c >", True)
