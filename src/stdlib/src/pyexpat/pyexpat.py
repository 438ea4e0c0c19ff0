"""Expat's interface. `_tenure_xml_parser` has the parser."""

import sys

from _tenure_xml_errors import CODES, MESSAGES, NAMES, ExpatError
from _tenure_xml_parser import xmlparser as XMLParserType

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

# That of the Expat whose interface this is.
EXPAT_VERSION, version_info, native_encoding = "expat_2.6.0", (2, 6, 0), "UTF-8"
XML_PARAM_ENTITY_PARSING_NEVER, XML_PARAM_ENTITY_PARSING_UNLESS_STANDALONE, XML_PARAM_ENTITY_PARSING_ALWAYS = range(3)
features = [("XML_DTD", 0), ("XML_NS", 0), ("XML_GE", 0)]
error = ExpatError

errors: Any = sys.modules.setdefault("pyexpat.errors", type(sys)("pyexpat.errors"))
vars(errors).update({f"XML_ERROR_{name}": message for name, message in MESSAGES.items()})
errors.codes = {message: CODES[name] for name, message in MESSAGES.items()}
errors.messages = {code: MESSAGES[name] for code, name in NAMES.items()}

model: Any = sys.modules.setdefault("pyexpat.model", type(sys)("pyexpat.model"))
vars(model).update(zip(("XML_CTYPE_" + kind for kind in "EMPTY ANY MIXED NAME CHOICE SEQ".split()), range(1, 7)))
vars(model).update(zip(("XML_CQUANT_" + kind for kind in "NONE OPT REP PLUS".split()), range(4)))

_OWN_TABLE: Any = object()


def ErrorString(code: int, /) -> Any:
    """The message of an error, by its code."""
    return errors.messages.get(code)


def ParserCreate(encoding: Any = None, namespace_separator: Any = None, intern: Any = _OWN_TABLE) -> XMLParserType:
    """A new parser. With a separator, it resolves namespaces."""
    for name, value in ("encoding", encoding), ("namespace_separator", namespace_separator):
        if not isinstance(value, str | None):
            raise TypeError(f"ParserCreate() argument '{name}' must be str or None, not {type(value).__name__}")
    if len(namespace_separator or "") > 1:
        raise ValueError("namespace_separator must be at most one character, omitted, or None")
    if intern is not _OWN_TABLE and not isinstance(intern, dict | None):
        raise TypeError("intern must be a dictionary")
    return XMLParserType(encoding, namespace_separator, {} if intern is _OWN_TABLE else intern)
