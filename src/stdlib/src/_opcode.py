"""What `opcode` and `dis` need in order to be imported. Tenure's instructions are not CPython's."""

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import NoReturn

ENABLE_SPECIALIZATION = ENABLE_SPECIALIZATION_FT = False


def has_arg(opcode: int) -> bool:
    return False


def get_nb_ops() -> list[tuple[str, str]]:
    return []


def stack_effect(*args: object, **keywords: object) -> NoReturn:
    raise NotImplementedError("Tenure does not use CPython's bytecode")


has_const = has_name = has_jump = has_free = has_local = has_exc = has_arg
get_intrinsic1_descs = get_intrinsic2_descs = get_special_method_names = get_nb_ops
get_executor = stack_effect
