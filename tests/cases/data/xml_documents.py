import io
import xml.sax
from xml.dom import minidom
from xml.etree import ElementTree
from xml.parsers import expat

DOCUMENT = """<?xml version="1.0" encoding="UTF-8"?>\r
<!DOCTYPE shop [<!ENTITY who "Zoë &amp; <b>co</b>"><!ENTITY plain "a&#33;">]>
<?style sheet?><!-- note -->
<shop xmlns="urn:shop" xmlns:p="urn:price" p:unit="€ &lt;&#x41;&plain;">
  <item id='1\t2'>&who; sells <![CDATA[<raw> & more]]></item><p:empty/>
</shop>"""
for source in DOCUMENT, DOCUMENT.encode(), DOCUMENT.replace("UTF-8", "UTF-16").encode("utf-16"):
    root = minidom.parseString(source).documentElement
    print(root.toxml(), root.namespaceURI, root.getAttributeNS("urn:price", "unit"))
    print(ElementTree.tostring(ElementTree.fromstring(source), "unicode"))
print([(event, element.tag) for event, element in ElementTree.iterparse(io.StringIO("<a><b/></a>"), ["start", "end"])])
print(ElementTree.fromstring("<?xml version='1.0' encoding='latin-1'?><a>é</a>".encode("latin-1")).text)


class Printer(xml.sax.ContentHandler):
    def startElement(self, name, attributes):
        print(name, dict(attributes))


xml.sax.parseString(b"<a x='1'><b:c y='2'/></a>", Printer())

laughs = "".join(f'<!ENTITY e{n + 1} "{f"&e{n};" * 10}">' for n in range(9))
for bad in [
    "",
    "<a>",
    "<a>\n<b></a>",
    "<a x='1' x='2'/>",
    "<a/><b/>",
    "<a>&nothing;</a>",
    "<a>&#0;</a>",
    "<a>& </a>",
    "<p:a/>",
    "<!DOCTYPE a [<!ENTITY e '&e;'>]><a>&e;</a>",
    f"<!DOCTYPE a [<!ENTITY e0 '{'ha' * 500}'>{laughs}]><a>&e9;</a>",
]:
    try:
        expat.ParserCreate(namespace_separator=" ").Parse(bad, True)
    except expat.ExpatError as error:
        print(expat.ErrorString(error.code), error.lineno)
