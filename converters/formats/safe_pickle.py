"""Reads a pickle as data. Nothing that it names is imported, and only the caller's own functions are called.

`pickle.Unpickler` with a `find_class` would not do: its BUILD sets attributes on whatever is allowed, a five-byte
memo index makes it allocate gigabytes, and hashing a nested tuple can overflow the C stack.
"""

import pickletools
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import IO, Any

from mlx_engines.converters.formats.file_window import Damaged, Refused

# A tensor takes about 30 steps.
MAX_STEPS = 1_000_000

_LITERALS = {
    *("INT", "BININT", "BININT1", "BININT2", "LONG", "LONG1", "FLOAT", "BINFLOAT"),
    *("UNICODE", "BINUNICODE", "SHORT_BINUNICODE", "BINUNICODE8"),
    *("BINBYTES", "SHORT_BINBYTES", "BINBYTES8", "BYTEARRAY8"),
}
_CONSTANTS = {"NONE": None, "NEWTRUE": True, "NEWFALSE": False, "EMPTY_TUPLE": ()}
_CONTAINERS = {"EMPTY_LIST": list, "EMPTY_DICT": dict, "EMPTY_SET": set}


@dataclass(frozen=True)
class Function:
    """An allowed name that a pickle may call."""

    call: Callable[..., object]


class Attributes(dict[Any, Any]):
    """Allowed under a class's name, it reads each instance as a dict of its attributes."""


def load_pickle(file: IO[bytes], allowed: Mapping[str, object], persistent: Callable[[Any], object]) -> Any:
    """Read one pickle. `allowed` maps dotted names to what stands for them; an OrderedDict becomes a dict."""
    machine = _Machine({**_BUILTINS, **allowed}, persistent)
    for opcode, argument, _ in pickletools.genops(file):
        try:
            machine.step(opcode.name, argument)
        except (IndexError, KeyError, TypeError, AttributeError) as error:
            raise Damaged(f"its pickle is malformed at a {opcode.name} instruction") from error
    if len(machine.stack) != 1:
        raise Damaged("its pickle does not hold exactly one value")
    return machine.stack[0]


def _key(value: object) -> object:
    """Only what hashes in bounded time."""
    for part in value if isinstance(value, tuple) and len(value) <= 8 else (value,):
        if not (isinstance(part, str | bytes | float | None) or (isinstance(part, int) and part.bit_length() <= 64)):
            raise Refused(f"its pickle uses a {type(value).__name__} as a key; save the state_dict alone")
    return value


def _latin1(text: str, encoding: str) -> bytes:
    if encoding != "latin1":
        raise Damaged("its pickle spells bytes in an unknown encoding")
    return text.encode("latin-1")


_BUILTINS = {
    "collections.OrderedDict": Function(lambda pairs=(): {_key(key): value for key, value in pairs}),
    "builtins.set": Function(lambda items=(): set(map(_key, items))),
    "builtins.frozenset": Function(lambda items=(): frozenset(map(_key, items))),
    "builtins.complex": Function(complex),
    # Never bytes(n), which allocates n.
    "builtins.bytes": Function(lambda: b""),
    "builtins.bytearray": Function(lambda data=b"": bytearray(memoryview(data))),
    "_codecs.encode": Function(_latin1),
}


class _Machine:
    def __init__(self, allowed: Mapping[str, object], persistent: Callable[[Any], object]) -> None:
        self.stack: list[Any] = []
        self._outer_stacks: list[list[Any]] = []
        self._memo: dict[int, object] = {}
        self._allowed = allowed
        self._persistent = persistent
        self._steps = 0

    def step(self, name: str, argument: Any) -> None:
        self._spend(1)
        stack = self.stack
        match name:
            case "BINPUT" | "LONG_BINPUT" | "PUT":
                self._memo[argument] = stack[-1]
            case "MEMOIZE":
                self._memo[len(self._memo)] = stack[-1]
            case "BINGET" | "LONG_BINGET" | "GET":
                stack.append(self._memo[argument])
            case _ if name in _LITERALS:
                stack.append(argument)
            case _ if name in _CONSTANTS:
                stack.append(_CONSTANTS[name])
            case _ if name in _CONTAINERS:
                stack.append(_CONTAINERS[name]())
            case "BINSTRING" | "SHORT_BINSTRING":  # Python 2's str, which torch reads as UTF-8
                stack.append(argument.encode("latin-1").decode())
            case "MARK":
                self._outer_stacks.append(stack)
                self.stack = []
            case "TUPLE1" | "TUPLE2" | "TUPLE3":
                stack.append(self._pop(int(name[-1])))
            case "TUPLE" | "FROZENSET":
                items = self._pop_to_mark()
                self.stack.append(items if name == "TUPLE" else frozenset(map(_key, items)))
            case "APPEND" | "APPENDS":
                items = self._pop(1) if name == "APPEND" else self._pop_to_mark()
                list.extend(self.stack[-1], items)
            case "SETITEM" | "SETITEMS":
                items = self._pop(2) if name == "SETITEM" else self._pop_to_mark()
                dict.update(self.stack[-1], zip(map(_key, items[::2]), items[1::2], strict=True))
            case "ADDITEMS":
                items = self._pop_to_mark()
                set.update(self.stack[-1], map(_key, items))
            case "GLOBAL":
                stack.append(self._look_up(*argument.split(" ", 1)))
            case "STACK_GLOBAL":
                stack.append(self._look_up(*self._pop(2)))
            case "REDUCE":
                stack.append(self._call(*self._pop(2)))
            case "BINPERSID":
                stack.append(self._persistent(stack.pop()))
            case "NEWOBJ" if stack[-2] is Attributes and stack[-1] == ():
                stack[-2:] = [Attributes()]
            case "BUILD" if isinstance(stack[-2], Attributes) and isinstance(stack[-1], dict):
                self._spend(len(stack[-1]))
                stack[-2].update(stack[-1])
                stack.pop()
            case "BUILD":
                # A state_dict's `_metadata` attribute holds its modules' version numbers, which nothing here needs.
                if not (isinstance(stack.pop(), dict) and isinstance(stack[-1], dict)):
                    raise Refused("its pickle sets the state of an object; save the state_dict alone")
            case "PROTO" | "FRAME" | "STOP":
                pass
            case "INST":
                self._look_up(*argument.split(" ", 1))
                raise Refused("its pickle creates a class instance; save the state_dict alone")
            case _:
                raise Refused(f"its pickle uses the {name} instruction; save the state_dict alone with torch.save")

    def _look_up(self, module: str, name: str) -> object:
        dotted = ".".join(["builtins" if module == "__builtin__" else module, name])
        if dotted not in self._allowed:
            raise Refused(f"its pickle names {dotted[:200]}, which is not tensor data; save the state_dict alone")
        return self._allowed[dotted]

    def _call(self, function: object, arguments: object) -> object:
        if not isinstance(function, Function) or not isinstance(arguments, tuple):
            raise Refused("its pickle calls something that is not a tensor's constructor; save the state_dict alone")
        # A call may copy its arguments, and the memo lets a few bytes pass the same long one again and again.
        for argument in arguments:
            if isinstance(argument, str | bytes | bytearray):
                self._spend(len(argument) // 64)
            elif isinstance(argument, list | tuple | dict | set | frozenset):
                self._spend(len(argument))
        return function.call(*arguments)

    def _pop(self, count: int) -> tuple[Any, ...]:
        return tuple([self.stack.pop() for _ in range(count)][::-1])

    def _pop_to_mark(self) -> tuple[Any, ...]:
        items, self.stack = self.stack, self._outer_stacks.pop()
        return tuple(items)

    def _spend(self, steps: int) -> None:
        self._steps += steps
        if self._steps > MAX_STEPS:
            raise Refused(f"its pickle takes over {MAX_STEPS} steps to read; save the state_dict alone")
