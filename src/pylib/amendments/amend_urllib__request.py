"""The packed password managers ignore the scheme, so a password meant for `https://host` went to `http://host` too."""

from typing import Any
from urllib.parse import urlsplit

HTTPPasswordMgr: Any = None

# Inserted at the end.


class _Place(tuple[str, str]):
    """An authority and a path, and their scheme if they came from a whole URL."""

    scheme = ""
    __hash__ = tuple.__hash__

    def __eq__(self, other: object) -> bool:
        return super().__eq__(other) is True and self.scheme == getattr(other, "scheme", self.scheme)


_authority_and_path, _is_below = HTTPPasswordMgr.reduce_uri, HTTPPasswordMgr.is_suburi


def _place_of(self: Any, uri: str, default_port: bool = True) -> _Place:
    place, url = _Place(_authority_and_path(self, uri, default_port)), urlsplit(uri)
    if url.netloc:
        place.scheme = url.scheme
    return place


def _is_below_in_one_scheme(self: Any, base: Any, test: Any) -> Any:
    schemes = {getattr(place, "scheme", "") for place in (base, test)} - {""}
    return len(schemes) < 2 and _is_below(self, base, test)


HTTPPasswordMgr.reduce_uri, HTTPPasswordMgr.is_suburi = _place_of, _is_below_in_one_scheme
