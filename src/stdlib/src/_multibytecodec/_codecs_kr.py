"""The codecs of Korean."""

from _multibytecodec import getcodec as getcodec
