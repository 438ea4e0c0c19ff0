"""The codecs of simplified Chinese."""

from _multibytecodec import getcodec as getcodec
