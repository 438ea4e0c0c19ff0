"""The codecs of Japanese."""

from _multibytecodec import getcodec as getcodec
