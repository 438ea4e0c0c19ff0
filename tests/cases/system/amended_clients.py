"""What the library's clients and writers must not be led to do."""

import http.client
import io
import types
import urllib.request
from xml.dom import minidom
from xml.sax.saxutils import XMLGenerator

passwords = urllib.request.HTTPPasswordMgrWithPriorAuth()
passwords.add_password(None, "https://a.test/", "secure", "1", is_authenticated=True)
passwords.add_password(None, "b.test", "any", "2")
passwords.add_password(None, "https://c.test:8/", "secure", "3")
passwords.add_password(None, "http://c.test:8/", "plain", "4")
for host in "a.test", "b.test", "c.test:8":
    for url in f"https://{host}/x", f"http://{host}/x", host:
        print(url, passwords.find_user_password("realm", url), passwords.is_authenticated(url))

for interim, trailers in (99, 100), (100, 0), (0, 101):
    data = b"HTTP/1.1 100 Continue\r\n\r\n" * interim
    data += b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n2\r\nok\r\n0\r\n" + b"a: b\r\n" * trailers + b"\r\n"
    response = http.client.HTTPResponse(types.SimpleNamespace(makefile=lambda mode: io.BytesIO(data)))
    try:
        response.begin()
        print(response.read())
    except http.client.HTTPException as error:
        print(error)

writer, uri = XMLGenerator(text := io.StringIO()), 'a"><b&\''
writer.startPrefixMapping("p", uri)
writer.startElementNS((uri, "e"), None, {})
writer.endElementNS((uri, "e"), None)
print(text.getvalue(), minidom.parseString(text.getvalue()).documentElement.namespaceURI)
