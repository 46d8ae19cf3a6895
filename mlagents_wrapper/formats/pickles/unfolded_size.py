"""Measures a pickle before it is loaded, since one that refers back to its own parts can unfold hugely."""

import pickletools
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

from mlagents_wrapper.support.errors import UserError

# Ordinary pickles repeat references to numpy's types, so one of many scalars can grow up to ten times.
MOST_GROWTH = 20
FREE_BYTES = 4 << 20
MOST_DEPTH = 32
_FILLING = {"APPEND", "APPENDS", "SETITEM", "SETITEMS", "ADDITEMS", "BUILD"}


@dataclass(slots=True)
class _Part:
    size: int = 0
    depth: int = 0
    repeated: bool = False


def unfolded_size(data: bytes) -> int:
    """Its bytes, with every repeat written out. This follows the unpickler's stack, keeping only sizes."""
    stack: list[_Part] = []
    marks: list[int] = []
    memo: dict[int, _Part] = {}
    total = len(data)
    most = MOST_GROWTH * len(data) + FREE_BYTES
    operations: Any = pickletools.genops(data)
    for (opcode, argument, start), (_, _, end) in pairwise(operations):
        name = opcode.name
        # The unpickler would allocate whatever these claim.
        if name.endswith(("PUT", "FRAME")) and not 0 <= argument <= len(data):
            raise ValueError(f"{name} {argument} lies beyond its end")
        if name == "MARK":
            marks.append(len(stack))
        elif name.endswith(("PUT", "MEMOIZE")):
            memo[len(memo) if argument is None else argument] = stack[-1]
        elif name.endswith(("GET", "DUP")):
            part = stack[-1] if argument is None else memo[argument]
            stack.append(part)
            part.repeated = True
            total += part.size
            if total > most:
                raise UserError(
                    f"it repeats its contents to over {MOST_GROWTH} times its size. Store each episode once"
                )
        else:
            _apply(opcode, end - start, stack, marks)
    return total


def _apply(opcode: Any, length: int, stack: list[_Part], marks: list[int]) -> None:
    fills = opcode.name in _FILLING
    marked = pickletools.markobject in opcode.stack_before
    if opcode.name == "POP" and marks and marks[-1] == len(stack):
        marked = True  # it then pops the mark
    if not marked:
        first = len(stack) - len(opcode.stack_before)
    elif fills:
        first = marks.pop() - 1  # the container lies just below the mark
    else:
        first = marks.pop()
    operands = stack[first:]
    del stack[first:]
    made = operands.pop(0) if fills else _Part()
    made.size += length
    for part in operands:
        made.size += part.size
        made.depth = max(made.depth, part.depth + 1)
    # An object that grows after being referenced was undercounted. Only cyclic data is pickled that way.
    if made.repeated or made.depth > MOST_DEPTH:
        raise UserError(f"it holds itself, or is nested over {MOST_DEPTH} levels deep")
    if opcode.stack_after:
        stack.append(made)
