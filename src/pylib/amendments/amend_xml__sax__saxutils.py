"""The packed `XMLGenerator` writes a namespace's URI between quotes as it is, so a URI could bring its own markup."""

from typing import Any
from xml.sax.saxutils import escape

XMLGenerator: Any = None

# Inserted at the end.

_map_prefix = XMLGenerator.startPrefixMapping


def _map_escaped_prefix(self: Any, prefix: str | None, uri: str | None) -> None:
    _map_prefix(self, prefix, uri)
    references = {'"': "&quot;", "\t": "&#9;", "\n": "&#10;", "\r": "&#13;"}
    self._undeclared_ns_maps[-1] = prefix, escape(uri or "", references)


XMLGenerator.startPrefixMapping = _map_escaped_prefix
