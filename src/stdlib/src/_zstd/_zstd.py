"""The classes of `compression.zstd`, around native streams."""

import operator
from _thread import allocate_lock

from _tenure_zstd import Stream, ZstdError, dictionary_id
from _tenure_zstd import get_frame_info as get_frame_info
from _tenure_zstd import get_frame_size as get_frame_size
from _tenure_zstd import train_dict as train_dict
from _tenure_zstd import zstd_version as zstd_version
from _tenure_zstd import zstd_version_number as zstd_version_number

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, NoReturn

ZSTD_CLEVEL_DEFAULT, ZSTD_DStreamOutSize, ZSTD_d_windowLogMax = 3, 1 << 17, 100

# The number and the bounds of each parameter of compression. This build compresses on the calling thread.
_PARAMETERS = {
    "compressionLevel": (100, -(1 << 17), 22),
    "windowLog": (101, 10, 31),
    "hashLog": (102, 6, 30),
    "chainLog": (103, 6, 30),
    "searchLog": (104, 1, 30),
    "minMatch": (105, 3, 7),
    "targetLength": (106, 0, 1 << 17),
    "strategy": (107, 1, 9),
    "enableLongDistanceMatching": (160, 0, 2),
    "ldmHashLog": (161, 6, 30),
    "ldmMinMatch": (162, 4, 4096),
    "ldmBucketSizeLog": (163, 1, 8),
    "ldmHashRateLog": (164, 0, 25),
    "contentSizeFlag": (200, 0, 1),
    "checksumFlag": (201, 0, 1),
    "dictIDFlag": (202, 0, 1),
    "nbWorkers": (400, 0, 0),
    "jobSize": (401, 0, 0),
    "overlapLog": (402, 0, 0),
}
_STRATEGIES = "fast dfast greedy lazy lazy2 btlazy2 btopt btultra btultra2".split()
globals().update({f"ZSTD_c_{name}": key for name, (key, _, _) in _PARAMETERS.items()})
globals().update({f"ZSTD_{name}": number for number, name in enumerate(_STRATEGIES, 1)})

# By whether they are for compression.
_BOUNDS = {True: {key: (low, high) for key, low, high in _PARAMETERS.values()}, False: {100: (10, 31)}}
_key_types: dict[bool, Any] = {}


def set_parameter_types(c_parameter_type: type, d_parameter_type: type) -> None:
    _key_types.update({True: c_parameter_type, False: d_parameter_type})


def get_param_bounds(parameter: int, is_compress: bool) -> tuple[int, int]:
    if parameter not in _BOUNDS[is_compress]:
        raise ZstdError("Unable to get zstd parameter bounds: Unsupported parameter")
    return _BOUNDS[is_compress][parameter]


def finalize_dict(*args: object) -> NoReturn:
    raise NotImplementedError("Tenure cannot finalize Zstandard dictionaries; use train_dict()")


class ZstdDict:
    """What several pieces of data have in common, which each can be compressed against."""

    __module__ = "compression.zstd"

    def __init__(self, dict_content: Any, /, *, is_raw: bool = False) -> None:
        self._content = bytes(memoryview(dict_content))
        if len(self._content) < 8:
            raise ValueError("Zstandard dictionary content too short (must have at least eight bytes)")
        if not is_raw and not self.dict_id:
            raise ValueError("invalid Zstandard dictionary")

    dict_content = property(lambda self: self._content)
    dict_id = property(lambda self: dictionary_id(self._content))
    as_digested_dict = property(lambda self: (self, 0))
    as_undigested_dict = property(lambda self: (self, 1))

    @property
    def as_prefix(self) -> NoReturn:
        raise NotImplementedError("Tenure cannot use a Zstandard dictionary as a prefix")

    def __len__(self) -> int:
        return len(self._content)

    def __repr__(self) -> str:
        return f"<ZstdDict dict_id={self.dict_id} dict_size={len(self)}>"


def _open(compresses: bool, options: Any, dictionary: Any) -> Any:
    stream, noun = Stream(compresses), "compression" if compresses else "decompression"
    if not isinstance(options, dict | None):
        raise TypeError(f"options must be a dict, not {type(options).__name__}")
    for key, value in (options or {}).items():
        if type(key) is _key_types.get(not compresses):
            raise TypeError(f"{noun} options dictionary key must not be a {type(key).__name__} attribute")
        if operator.index(key) not in _BOUNDS[compresses]:
            raise ValueError(f"invalid {noun} parameter 'unknown parameter (key {key})'")
        low, high = _BOUNDS[compresses][key]
        if operator.index(value) and not low <= value <= high:
            name = _key_types[compresses](key).name if _key_types else key
            raise ValueError(
                f"{noun} parameter '{name}' received an illegal value {value}; the valid range is {[low, high]}"
            )
        stream.set_parameter(key, value)
    match dictionary:
        case (ZstdDict() as loaded) | (ZstdDict() as loaded, 0 | 1):
            stream.load_dictionary(loaded.dict_content)
        case _ if dictionary is not None:
            raise TypeError("zstd_dict argument should be a ZstdDict object.")
    return stream


class _Coder:
    __slots__ = ("_lock", "_stream")

    def __init__(self, stream: Any) -> None:
        self._stream, self._lock = stream, allocate_lock()

    def __reduce__(self) -> NoReturn:
        raise TypeError(f"cannot pickle 'compression.zstd.{type(self).__name__}' object")


class ZstdCompressor(_Coder):
    """Compresses data a piece at a time."""

    __module__ = "compression.zstd"
    __slots__ = ("_last_mode",)
    CONTINUE, FLUSH_BLOCK, FLUSH_FRAME = range(3)

    def __init__(self, level: int | None = None, options: Any = None, zstd_dict: Any = None) -> None:
        if level is not None and options is not None:
            raise TypeError("Only one of level or options should be used.")
        super().__init__(_open(True, options if level is None else {100: level}, zstd_dict))
        self._last_mode = self.FLUSH_FRAME

    last_mode = property(lambda self: self._last_mode)

    def compress(self, data: Any, mode: int = CONTINUE) -> Any:
        if operator.index(mode) not in range(3):
            raise ValueError("mode must be ZstdCompressor.CONTINUE, FLUSH_BLOCK or FLUSH_FRAME")
        with self._lock:
            self._last_mode = self.FLUSH_FRAME
            compressed, _, _ = self._stream.process(data, mode, -1)
            self._last_mode = mode
        return compressed

    def flush(self, mode: int = FLUSH_FRAME) -> Any:
        if operator.index(mode) not in (self.FLUSH_BLOCK, self.FLUSH_FRAME):
            raise ValueError("mode must be ZstdCompressor.FLUSH_BLOCK or FLUSH_FRAME")
        return self.compress(b"", mode)

    def set_pledged_input_size(self, size: int | None, /) -> None:
        """Has the next frame's header say how long its data is."""
        if size is not None and not 0 <= operator.index(size) < 1 << 63:
            raise ValueError(f"size argument should be a positive int less than {1 << 63}")
        if self._last_mode != self.FLUSH_FRAME:
            raise ValueError("set_pledged_input_size() method must be called when last_mode == FLUSH_FRAME")
        self._stream.pledge(-1 if size is None else size)


class ZstdDecompressor(_Coder):
    """Decompresses one frame a piece at a time."""

    __module__ = "compression.zstd"
    __slots__ = ("_eof", "_needs_input", "_unused")

    def __init__(self, zstd_dict: Any = None, options: Any = None) -> None:
        super().__init__(_open(False, options, zstd_dict))
        self._eof, self._needs_input = False, True
        self._unused: Any = memoryview(b"")

    eof = property(lambda self: self._eof)
    needs_input = property(lambda self: self._needs_input)
    unused_data = property(lambda self: bytes(self._unused) if self._eof else b"")

    def decompress(self, data: Any, max_length: int = -1) -> Any:
        with self._lock:
            if self._eof:
                raise EOFError("Already at the end of a Zstandard frame.")
            data = memoryview(b"".join([self._unused, data])) if memoryview(data).nbytes else self._unused
            # After an error, none of it is of use.
            self._unused = b""
            expanded, used, self._eof = self._stream.process(data, 0, max_length)
            self._unused = data[used:]
            self._needs_input = not (self._eof or self._unused or len(expanded) == max_length)
        return expanded
