"""A number for each of a few states in each of a few models, which compiled code handles as one.

numba cannot find such vectors by itself in loops as short as ours. LLVM maps them to whatever
registers the processor has. They lie in arrays whose last two axes run over states and models.
"""

import operator
from collections.abc import Callable
from functools import partial
from math import factorial
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import (
    intrinsic,
    lower_builtin,
    models,
    register_jitable,
    register_model,
    type_callable,
)

from vbhmm.common.arrays import Floats
from vbhmm.inference.memory import MODELS_AT_ONCE as MODELS
from vbhmm.inference.memory import STATES_AT_ONCE as STATES

Vector = Any  # it exists only in compiled code
_WIDTH = STATES * MODELS
_DOUBLES, _INTEGERS = (ir.VectorType(each, _WIDTH) for each in (ir.DoubleType(), ir.IntType(64)))
_ONE_STATE = ir.VectorType(ir.DoubleType(), MODELS)
_LOG_2, _LOG_2_REST = 0.6931471803691238, 1.9082149292705877e-10  # the first has few digits
_ROUNDER = 1.5 * 2**52  # added to a float, it leaves the nearest integer in the lowest bits
_intrinsic: Any = intrinsic
_EVEN, _ODD = (tuple(1 / factorial(n) for n in range(last, -1, -2)) for last in (12, 13))


class _VectorType(types.Type):
    pass


_VECTOR = _VectorType("Vector")


@register_model(_VectorType)
class _Model(models.PrimitiveModel):
    def __init__(self, manager: object, kind: _VectorType) -> None:
        super().__init__(manager, kind, _DOUBLES)


def _pointer(context: Any, builder: ir.IRBuilder, signature: Any, values: Any) -> ir.Value:
    array, index = signature.args[:2]
    places = zip(cgutils.unpack_tuple(builder, values[1]), index, strict=True)
    indices = [context.cast(builder, value, kind, types.intp) for value, kind in places]
    own, first = context.make_array(array)(context, builder, values[0]), cgutils.intp_t(0)
    return cgutils.get_item_pointer(context, builder, array, own, [*indices, first])


def _shuffled(builder: ir.IRBuilder, vector: ir.Value, places: list[int]) -> ir.Value:
    return builder.shuffle_vector(
        vector, vector, ir.VectorType(cgutils.int32_t, len(places))(places)
    )


def _loader(kind: ir.VectorType) -> Callable[[Floats, tuple[Any, ...]], Vector]:
    def generate(context: object, builder: ir.IRBuilder, *call: object) -> ir.Value:
        pointer = builder.bitcast(_pointer(context, builder, *call), kind.as_pointer())
        places = [place % kind.count for place in range(_WIDTH)]
        return _shuffled(builder, builder.load(pointer, align=8), places)

    return _intrinsic(lambda _, array, index: (_VECTOR(array, index), generate))


def _storer(kind: ir.VectorType) -> Callable[[Floats, tuple[Any, ...], Vector], None]:
    def generate(context: object, builder: ir.IRBuilder, signature: object, values: Any) -> None:
        pointer = builder.bitcast(_pointer(context, builder, signature, values), kind.as_pointer())
        builder.store(_shuffled(builder, values[2], list(range(kind.count))), pointer, align=8)

    return _intrinsic(lambda _, array, index, value: (types.void(array, index, value), generate))


# An index leaves out the axis of the models, and names the first of the states. The forms for one
# state give it in the place of every state.
load, load_one = _loader(_DOUBLES), _loader(_ONE_STATE)
store, store_one = _storer(_DOUBLES), _storer(_ONE_STATE)


def _generator(build: Callable[..., ir.Value]) -> Callable[..., ir.Value]:
    """The instruction's arguments are vectors, or floats that stand for every model."""

    def generate(_: object, builder: ir.IRBuilder, __: object, values: list[ir.Value]) -> ir.Value:
        vectors = []
        for value in values:
            if value.type != _DOUBLES:
                first = builder.insert_element(_DOUBLES(ir.Undefined), value, cgutils.int32_t(0))
                vectors.append(_shuffled(builder, first, [0] * _WIDTH))
            else:
                vectors.append(value)
        return build(builder, *vectors)

    return generate


def _instruction(build: Callable[..., ir.Value], n_arguments: int = 2) -> Any:
    if n_arguments == 1:
        return _intrinsic(lambda _, one: (_VECTOR(one), _generator(build)))
    return _intrinsic(lambda _, one, other: (_VECTOR(one, other), _generator(build)))


def _define(symbol: Callable[..., object], name: str) -> None:
    """An `overload` would compile a function for each pair of types."""
    generate = _generator(lambda builder, *both: getattr(builder, name)(*both, flags=["contract"]))
    type_callable(symbol)(lambda _: lambda one, other: _VECTOR if _VECTOR in (one, other) else None)
    for kinds in (_VECTOR, _VECTOR), (_VECTOR, types.float64), (types.float64, _VECTOR):
        lower_builtin(symbol, *kinds)(generate)


for _name in ("add", "sub", "mul"):
    _define(getattr(operator, _name), f"f{_name}")


def _power_of_two(builder: ir.IRBuilder, rounded: ir.Value) -> ir.Value:
    exponent = builder.add(builder.bitcast(rounded, _INTEGERS), _INTEGERS([1023] * _WIDTH))
    return builder.bitcast(builder.shl(exponent, _INTEGERS([52] * _WIDTH)), _DOUBLES)


def _reciprocal(builder: ir.IRBuilder, vector: ir.Value) -> ir.Value:
    own = builder.fdiv(_ONE_STATE([1.0] * MODELS), _shuffled(builder, vector, list(range(MODELS))))
    return _shuffled(builder, own, list(range(MODELS)) * STATES)


reciprocal_of_one = _instruction(_reciprocal, 1)
spread = _instruction(lambda _, number: number, 1)
maximum = _instruction(lambda builder, a, b: builder.select(builder.fcmp_ordered(">", a, b), a, b))
# The states change places in pairs, and then the pairs do.
_swapped, _crossed = (
    _instruction(partial(_shuffled, places=[each ^ distance for each in range(_WIDTH)]), 1)
    for distance in (MODELS, 2 * MODELS)
)
_two_to_the = _instruction(_power_of_two, 1)


@register_jitable(inline="always")
def sum_of_states(x: Vector) -> Vector:
    pairs = x + _swapped(x)
    return pairs + _crossed(pairs)


@register_jitable(inline="always")
def largest_of_states(x: Vector) -> Vector:
    pairs = maximum(x, _swapped(x))
    return maximum(pairs, _crossed(pairs))


@register_jitable(inline="always")
def exp(x: Vector) -> Vector:
    """To within two units in the last place, for x from −700 to 700."""
    rounded = x * (1 / (_LOG_2 + _LOG_2_REST)) + _ROUNDER
    power = rounded - _ROUNDER
    rest = x - power * _LOG_2 - power * _LOG_2_REST
    square, even, odd = rest * rest, spread(_EVEN[0]), spread(_ODD[0])
    for place in range(1, len(_EVEN)):  # two short chains of products finish sooner than one
        even, odd = even * square + _EVEN[place], odd * square + _ODD[place]
    return (even + odd * rest) * _two_to_the(rounded)
