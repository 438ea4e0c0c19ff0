"""What `selectors` needs in order to be imported. Tenure cannot wait for files."""

import errno

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import NoReturn

error = OSError
PIPE_BUF = 4096


def select(*args: object) -> NoReturn:
    raise OSError(errno.ENOTSUP, "Tenure does not support select")
