"""Instructions on bits and runs of bytes that numba has no word for. Only kernels call them."""

from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from clustersel.jit import Bytes, Ints, kernel, lean_kernel
from clustersel.jit.internals import address

WINDOW = 64  # bytes that `find_byte` looks at


def _popcount(_: Any, word: Any) -> Any:
    return word(word), lambda _context, builder, _signature, values: builder.ctpop(values[0])


def _lowest_bit(_: Any, word: Any) -> Any:
    def generate(_context: Any, builder: Any, _signature: Any, values: Any) -> Any:
        return builder.cttz(values[0], ir.IntType(1)(0))

    return types.int64(types.int64), generate


def _highest_bit(_: Any, word: Any) -> Any:
    def generate(_context: Any, builder: Any, _signature: Any, values: Any) -> Any:
        return builder.xor(builder.ctlz(values[0], ir.IntType(1)(0)), values[0].type(63))

    return types.int64(types.int64), generate


def _find_byte(_: Any, text: Any, at: Any, byte: Any) -> Any:
    def generate(context: Any, builder: Any, _signature: Any, values: Any) -> Any:
        vector = ir.VectorType(ir.IntType(8), WINDOW)
        start = address(context, builder, text, values[0], values[1])
        window = builder.load(builder.bitcast(start, vector.as_pointer()), align=1)
        first = builder.insert_element(vector(None), values[2], ir.IntType(32)(0))
        copies = builder.shuffle_vector(first, first, ir.VectorType(ir.IntType(32), WINDOW)(None))
        return builder.bitcast(builder.icmp_unsigned("==", window, copies), ir.IntType(WINDOW))

    return types.int64(text, types.int64, types.uint8), generate


def _prefetch(_: Any, table: Any, at: Any) -> Any:
    def generate(context: Any, builder: Any, _signature: Any, values: Any) -> Any:
        cell = address(context, builder, table, values[0], values[1])
        arguments = [
            builder.bitcast(cell, ir.IntType(8).as_pointer()),
            *map(ir.IntType(32), (1, 3, 1)),
        ]
        kind = ir.FunctionType(ir.VoidType(), [argument.type for argument in arguments])
        builder.call(builder.module.declare_intrinsic("llvm.prefetch.p0", fnty=kind), arguments)

    return types.none(table, types.int64), generate


popcount: Callable[[Any], Any] = intrinsic(_popcount)
"""The number of set bits of an integer."""

lowest_bit: Callable[[int], int] = intrinsic(_lowest_bit)
"""The place of the lowest set bit; 64 if there is none."""

highest_bit: Callable[[int], int] = intrinsic(_highest_bit)
"""The place of the highest set bit, of a word that has one."""

find_byte: Callable[[Any, int, int], int] = intrinsic(_find_byte)
"""Bit i tells whether `text[at + i]` is this byte. All WINDOW bytes must exist."""

prefetch: Callable[[Any, int], None] = intrinsic(_prefetch)
"""Start to load the cache line of `table.flat[at]`, which is about to be changed."""


@lean_kernel
def list_unlike(values: Bytes, usual: int, places: Ints) -> int:
    """List where the values are not `usual`, and count those places. A loop over them then has no
    branch to mispredict. The number of values must be a multiple of WINDOW."""
    n = 0
    for start in range(0, len(values), WINDOW):
        unlike = ~find_byte(values, start, usual)
        while unlike:
            places[np.uint64(n)] = start + lowest_bit(unlike)
            n, unlike = n + 1, unlike & unlike - 1
    return n


@kernel
def where_unlike(values: Bytes, usual: int) -> Ints:
    """The same places, in a new array."""
    places = np.empty(len(values), np.uint32)
    return places[: list_unlike(values, usual, places)]
