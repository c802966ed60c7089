"""A vector type for kernels, which LLVM maps onto whatever registers the processor has.

Numba's own vectoriser gives up on a loop over sites that holds a loop over phases, so the sweep
says outright what is a vector. Operators work lane by lane; a scalar on the right is repeated.
Nothing here checks bounds.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

LANES = 64
HALF = LANES // 2  # of floats, a whole vector would not fit the sixteen registers of AVX2
FRACTION, ONE = 0x007FFFFF, 0x3F800000  # the fraction bits of a float32, and the bits of 1.0


class Vector(types.Type):
    def __init__(self, dtype: Any, lanes: int) -> None:
        self.dtype, self.lanes = dtype, lanes
        super().__init__(f"Vector({dtype}, {lanes})")


@register_model(Vector)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, vector: Vector) -> None:
        super().__init__(manager, vector, ir.VectorType(manager.lookup(vector.dtype).get_value_type(), vector.lanes))


def _indices(values: Any) -> Any:
    return ir.Constant(ir.VectorType(ir.IntType(32), len(values)), list(values))


def _spread(context: Any, builder: Any, value: Any, kind: Any, vector: Vector) -> Any:
    """`value` as a `vector`, repeated if it is a scalar."""
    if isinstance(kind, Vector):
        return value
    empty = ir.Constant(context.get_value_type(vector), ir.Undefined)
    first = builder.insert_element(empty, context.cast(builder, value, kind, vector.dtype), ir.IntType(32)(0))
    return builder.shuffle_vector(first, empty, _indices([0] * vector.lanes))


def _define(operations: tuple[Any, ...], emit: Callable[..., Any], compares: bool = False) -> None:
    def typing(_: Any) -> Any:
        def typer(left: Any, right: Any) -> Any:
            if isinstance(left, Vector) and (right == left or isinstance(right, types.Number)):
                return Vector(types.boolean, left.lanes) if compares else left
            return None

        return typer

    def lower(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        vector, other = signature.args
        right = _spread(context, builder, arguments[1], other, vector)
        return emit(builder, isinstance(vector.dtype, types.Float), arguments[0], right)

    for operation in operations:
        type_callable(operation)(typing)
        lower_builtin(operation, Vector, types.Any)(lower)


def _arithmetic(name: str) -> Callable[..., Any]:
    return lambda builder, real, a, b: getattr(builder, "f" * real + name)(a, b, flags=("contract",) * real)


def _bitwise(name: str) -> Callable[..., Any]:
    return lambda builder, _, a, b: getattr(builder, name)(a, b)


def _comparison(sign: str) -> Callable[..., Any]:
    return lambda builder, real, a, b: (builder.fcmp_ordered if real else builder.icmp_unsigned)(sign, a, b)


for _name in "add", "sub", "mul":
    _define((getattr(operator, _name), getattr(operator, "i" + _name)), _arithmetic(_name))
for _name, _instruction in ("and_", "and_"), ("or_", "or_"), ("xor", "xor"), ("lshift", "shl"), ("rshift", "lshr"):
    _define((getattr(operator, _name),), _bitwise(_instruction))
_define((operator.truediv,), _arithmetic("div"))
for _name, _sign in ("eq", "=="), ("ne", "!="), ("gt", ">"):
    _define((getattr(operator, _name),), _comparison(_sign), compares=True)


def _address(context: Any, builder: Any, kind: Any, array: Any, index: Any) -> Any:
    return builder.gep(context.make_array(kind)(context, builder, array).data, [index])


def loader(lanes: int) -> Any:
    """The function (array, index) that reads `lanes` entries of a contiguous array, counted as if it were flat."""

    @intrinsic
    def load(_: Any, array: Any, index: Any) -> Any:
        vector = Vector(array.dtype, lanes)

        def emit(context: Any, builder: Any, _: Any, arguments: Any) -> Any:
            address = _address(context, builder, array, *arguments)
            return builder.load(builder.bitcast(address, context.get_value_type(vector).as_pointer()), align=1)

        return vector(array, types.intp), emit

    return load


load, load_half = loader(LANES), loader(HALF)


@intrinsic
def store(_: Any, array: Any, index: Any, vector: Any) -> Any:
    """Write a vector into a contiguous array, counted as if it were flat."""

    def emit(context: Any, builder: Any, _: Any, arguments: Any) -> None:
        address = _address(context, builder, array, *arguments[:2])
        builder.store(arguments[2], builder.bitcast(address, arguments[2].type.as_pointer()), align=1)

    return (types.void(array, types.intp, vector), emit) if array.dtype == vector.dtype else None


@intrinsic
def prefetch(_: Any, array: Any, index: Any) -> Any:
    """Ask for an entry to be brought into the cache. It may lie beyond the array."""

    def emit(context: Any, builder: Any, _: Any, arguments: Any) -> None:
        address = builder.bitcast(_address(context, builder, array, *arguments), cgutils.voidptr_t)
        kind = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, *[cgutils.int32_t] * 3])
        read, keep, data = map(cgutils.int32_t, (0, 3, 1))
        builder.call(
            cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0"), [address, read, keep, data]
        )

    return types.void(array, types.intp), emit


def repeater(lanes: int) -> Any:
    """The function that makes a vector of `lanes` copies of a value."""

    @intrinsic
    def repeat(_: Any, value: Any) -> Any:
        vector = Vector(value, lanes)
        return vector(value), lambda context, builder, _, given: _spread(context, builder, given[0], value, vector)

    return repeat


repeat, repeat_half = repeater(LANES), repeater(HALF)


def gatherer(lanes: int) -> Any:
    """The function (array, index, step) that reads `lanes` entries, `step` apart."""

    @intrinsic
    def gather(_: Any, array: Any, index: Any, step: Any) -> Any:
        vector = Vector(array.dtype, lanes)

        def emit(context: Any, builder: Any, _: Any, arguments: Any) -> Any:
            address = _address(context, builder, array, *arguments[:2])
            found = ir.Constant(context.get_value_type(vector), ir.Undefined)
            for lane in range(lanes):
                found = builder.insert_element(found, builder.load(address), ir.IntType(32)(lane))
                address = builder.gep(address, [arguments[2]])
            return found

        return vector(array, types.intp, types.intp), emit

    return gather


@intrinsic
def quarter_count(_: Any) -> Any:
    """0, 1, 2, ... as uint64, in a vector of a quarter of the lanes."""
    vector = Vector(types.uint64, LANES // 4)
    return vector(), lambda context, *_: ir.Constant(context.get_value_type(vector), list(range(vector.lanes)))


@intrinsic
def join(_: Any, first: Any, second: Any) -> Any:
    """Two vectors end to end."""
    both = Vector(first.dtype, 2 * first.lanes)
    return both(first, first), lambda _, builder, __, parts: builder.shuffle_vector(*parts, _indices(range(both.lanes)))


@intrinsic
def where(_: Any, condition: Any, chosen: Any, otherwise: Any) -> Any:
    """`chosen` in the lanes where `condition` holds, and `otherwise`, which may be a scalar, in the rest."""

    def emit(context: Any, builder: Any, _: Any, arguments: Any) -> Any:
        return builder.select(*arguments[:2], _spread(context, builder, arguments[2], otherwise, chosen))

    return chosen(condition, chosen, otherwise), emit


@intrinsic
def convert(_: Any, vector: Any, dtype: Any) -> Any:
    """Booleans or integers below 2**31 as floats or as integers of another width; floats, cut down to integers."""
    result = Vector(dtype.instance_type, vector.lanes)

    def emit(context: Any, builder: Any, _: Any, arguments: Any) -> Any:
        value, target = arguments[0], context.get_value_type(result)
        if isinstance(vector.dtype, types.Float):
            return builder.fptosi(value, target)
        widen = builder.sext if getattr(vector.dtype, "signed", False) else builder.zext
        if isinstance(result.dtype, types.Float):
            return builder.sitofp(widen(value, ir.VectorType(ir.IntType(32), vector.lanes)), target)
        return (widen if value.type.element.width < target.element.width else builder.trunc)(value, target)

    return result(vector, dtype), emit


@intrinsic
def view(_: Any, vector: Any, dtype: Any) -> Any:
    """The same bits as another type of the same width."""
    result = Vector(dtype.instance_type, vector.lanes)
    return result(vector, dtype), lambda context, builder, _, a: builder.bitcast(a[0], context.get_value_type(result))


@intrinsic
def total(_: Any, vector: Any) -> Any:
    """The sum of the lanes of a float vector, added in one fixed order."""

    def emit(_: Any, builder: Any, __: Any, arguments: Any) -> Any:
        value = arguments[0]
        while (half := value.type.count // 2) > 0:
            parts = (builder.shuffle_vector(value, value, _indices(range(at, at + half))) for at in (0, half))
            value = builder.fadd(*parts)
        return builder.extract_element(value, ir.IntType(32)(0))

    return vector.dtype(vector), emit


@intrinsic
def bits(_: Any, condition: Any) -> Any:
    """A full vector of booleans as the bits of one integer."""
    return types.int64(condition), lambda _, builder, __, arguments: builder.bitcast(arguments[0], ir.IntType(LANES))


@intrinsic
def count_bits(_: Any, number: Any) -> Any:
    return types.int64(types.int64), lambda _, builder, __, arguments: builder.ctpop(arguments[0])


@intrinsic
def lowest_bit(_: Any, number: Any) -> Any:
    return types.int64(types.int64), lambda _, builder, __, arguments: builder.cttz(arguments[0], cgutils.true_bit)
