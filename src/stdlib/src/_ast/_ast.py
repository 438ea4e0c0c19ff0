"""The classes of syntax tree nodes."""

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, ClassVar

PyCF_ONLY_AST = 0x400
PyCF_TYPE_COMMENTS = 0x1000
PyCF_ALLOW_TOP_LEVEL_AWAIT = 0x2000
PyCF_OPTIMIZED_AST = 0x8000 | PyCF_ONLY_AST

_FUNCTION = "name args body* decorator_list* returns? type_comment? type_params*"
_LOOP = "target iter body* orelse* type_comment?"
_WITH = "items* body* type_comment?"
_TRY = "body* handlers* orelse* finalbody*"

# For each abstract class, its nodes and their fields. A star marks a list, and a query an optional field.
_GRAMMAR = {
    "mod": "Module body* type_ignores*; Interactive body*; Expression body; FunctionType argtypes* returns",
    "stmt": f"""FunctionDef {_FUNCTION}; AsyncFunctionDef {_FUNCTION};
        ClassDef name bases* keywords* body* decorator_list* type_params*; Return value?; Delete targets*;
        Assign targets* value type_comment?; TypeAlias name type_params* value; AugAssign target op value;
        AnnAssign target annotation value? simple; For {_LOOP}; AsyncFor {_LOOP}; While test body* orelse*;
        If test body* orelse*; With {_WITH}; AsyncWith {_WITH}; Match subject cases*; Raise exc? cause?;
        Try {_TRY}; TryStar {_TRY}; Assert test msg?; Import names*; ImportFrom module? names* level?;
        Global names*; Nonlocal names*; Expr value; Pass; Break; Continue""",
    "expr": """BoolOp op values*; NamedExpr target value; BinOp left op right; UnaryOp op operand; Lambda args body;
        IfExp test body orelse; Dict keys* values*; Set elts*; ListComp elt generators*; SetComp elt generators*;
        DictComp key value generators*; GeneratorExp elt generators*; Await value; Yield value?; YieldFrom value;
        Compare left ops* comparators*; Call func args* keywords*; FormattedValue value conversion format_spec?;
        Interpolation value str conversion format_spec?; JoinedStr values*; TemplateStr values*;
        Constant value kind?; Attribute value attr ctx; Subscript value slice ctx; Starred value ctx; Name id ctx;
        List elts* ctx; Tuple elts* ctx; Slice lower? upper? step?""",
    "expr_context": "Load; Store; Del",
    "boolop": "And; Or",
    "operator": "Add; Sub; Mult; MatMult; Div; Mod; Pow; LShift; RShift; BitOr; BitXor; BitAnd; FloorDiv",
    "unaryop": "Invert; Not; UAdd; USub",
    "cmpop": "Eq; NotEq; Lt; LtE; Gt; GtE; Is; IsNot; In; NotIn",
    "excepthandler": "ExceptHandler type? name? body*",
    "pattern": """MatchValue value; MatchSingleton value; MatchSequence patterns*; MatchMapping keys* patterns* rest?;
        MatchClass cls patterns* kwd_attrs* kwd_patterns*; MatchStar name?; MatchAs pattern? name?;
        MatchOr patterns*""",
    "type_ignore": "TypeIgnore lineno tag",
    "type_param": "TypeVar name bound? default_value?; ParamSpec name default_value?; TypeVarTuple name default_value?",
    "AST": """comprehension target iter ifs* is_async; arg arg annotation? type_comment?; keyword arg? value;
        arguments posonlyargs* args* vararg? kwonlyargs* kw_defaults* kwarg? defaults*; alias name asname?;
        withitem context_expr optional_vars?; match_case pattern guard? body*""",
}
_POSITIONED = {"stmt", "expr", "excepthandler", "pattern", "type_param", "arg", "keyword", "alias"}
_POSITION = {
    "_attributes": ("lineno", "col_offset", "end_lineno", "end_col_offset"),
    "end_lineno": None,
    "end_col_offset": None,
}


class AST:
    __module__ = "ast"
    _fields: tuple[str, ...] = ()
    _attributes: tuple[str, ...] = ()
    _field_types: ClassVar[dict[str, Any]] = {}

    def __init__(self, /, *args: object, **keywords: object) -> None:
        if len(args) > len(self._fields):
            raise TypeError(f"{type(self).__name__} constructor takes at most {len(self._fields)} positional arguments")
        values = dict(zip(self._fields, args), **keywords)
        for field, kind in self._field_types.items():
            if field not in values and (kind is not object or field == "ctx"):
                values[field] = globals()["Load"]() if field == "ctx" else []
        vars(self).update(values)

    def __replace__(self, /, **changes: object) -> AST:
        return type(self)(**vars(self) | changes)

    def __repr__(self) -> str:
        fields = ", ".join(f"{field}={getattr(self, field)!r}" for field in self._fields)
        return f"{type(self).__name__}({fields})"


def _define(base: str, name: str, *marked: str) -> None:
    fields = tuple(field.rstrip("*?") for field in marked)
    namespace: dict[str, object] = {field[:-1]: None for field in marked if field[-1] == "?"}
    kinds = {field: _LIST if mark[-1] == "*" else object for field, mark in zip(fields, marked)}
    namespace.update(_fields=fields, __match_args__=fields, _field_types=kinds, __module__="ast")
    if name in _POSITIONED:
        namespace.update(_POSITION)
    globals()[name] = type(name, (globals()[base],), namespace)


_LIST = list[object]
for _base, _nodes in _GRAMMAR.items():
    if _base != "AST":
        _define("AST", _base)
    for _node in _nodes.split(";"):
        _define(_base, *_node.split())
del TYPE_CHECKING
