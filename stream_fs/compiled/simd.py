"""SIMD intrinsics for kernels. A vector is one cache line: 64 bytes, or 8 64-bit elements.

numba vectorises only long loops, and a word, a hash bucket or a row of weights is short. In a
kernel, a `Vector` is held in the CPU's vector registers, whatever their width, and supports the
operators + - * / & | >>. The Python bodies below are the reference implementations, with which
`tests/compiled/test_simd.py` compares the compiled ones.
"""

import math
import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba.core import cgutils, types
from numba.extending import lower_builtin, models, register_model, type_callable
from numpy.typing import DTypeLike, NDArray

type Vector = Any
type Index = int | np.unsignedinteger[Any]

VECTOR_BYTES = 64
LANE_COUNT = 8
# In a large table most reads are cache misses. Prefetching this many reads ahead overlaps them.
PREFETCH_DISTANCE = np.uint64(64)


def allocate_aligned(shape: tuple[int, ...], dtype: DTypeLike = np.float64) -> NDArray[Any]:
    """Return a zeroed array aligned to a cache line, which NumPy does not guarantee."""
    byte_count = math.prod(shape) * np.dtype(dtype).itemsize
    memory = np.zeros(byte_count + VECTOR_BYTES, np.uint8)
    start = -memory.ctypes.data % VECTOR_BYTES
    return memory[start : start + byte_count].view(dtype).reshape(shape)


def load_vector(array: NDArray[Any], index: Index) -> Vector:
    """Load the vector that starts at the flat `index` of `array`."""
    return array.ravel()[index : int(index) + VECTOR_BYTES // array.itemsize].copy()


def store_vector(array: NDArray[Any], index: Index, vector: Vector) -> None:
    """Store `vector` starting at the flat `index` of `array`."""
    array.ravel()[index : int(index) + len(vector)] = vector


def prefetch(array: NDArray[Any], index: Index) -> None:
    """Prefetch the element at the flat `index`, which may be out of bounds."""


def add_atomically(array: NDArray[np.uint64], index: Index, value: np.uint64) -> None:
    """Add `value` to the element at the flat `index`, without losing concurrent writes."""
    array.ravel()[index] += value


def compare_equal(vector: Vector, value: Any) -> np.uint64:
    """Return the bitmask of `vector == value`, with lane 0 in the least significant bit."""
    return np.uint64(sum(1 << int(i) for i in np.flatnonzero(vector == value)))


def compare_less_equal(vector: Vector, value: Any) -> np.uint64:
    """Return the bitmask of the unsigned comparison `vector <= value`."""
    return compare_equal(vector <= value, True)


def count_trailing_zeros(bits: np.uint64) -> np.uint64:
    """Return the index of the least significant set bit, or 64 if `bits` is 0."""
    return np.uint64((int(bits) & -int(bits) or 1 << 64).bit_length() - 1)


def minimum(left: Vector, right: Any) -> Vector:
    return np.minimum(left, right)


def maximum(left: Vector, right: Any) -> Vector:
    return np.maximum(left, right)


def sqrt(vector: Vector) -> Vector:
    return np.sqrt(vector)


def bitcast(vector: Vector) -> Vector:
    """Reinterpret float64 lanes as uint64, or uint64 lanes as float64."""
    return vector.view(np.uint64 if vector.dtype == np.float64 else np.float64)


class _VectorType(types.Type):
    def __init__(self, dtype: Any) -> None:
        self.dtype, self.lane_count = dtype, 8 * VECTOR_BYTES // dtype.bitwidth
        super().__init__(f"Vector({dtype})")


@register_model(_VectorType)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, vector_type: _VectorType) -> None:
        element_type = manager.lookup(vector_type.dtype).get_value_type()
        llvm_type = ir.VectorType(element_type, vector_type.lane_count)
        super().__init__(manager, vector_type, llvm_type)  # type: ignore[no-untyped-call]


def _register_intrinsic(
    function: Any, typer: Callable[..., Any], *argument_types: Any
) -> Callable[[Any], Any]:
    """Register `typer` for the return type of `function`; return a decorator for its lowering."""
    type_callable(function)(lambda _: typer)
    return lower_builtin(function, *argument_types)  # type: ignore[no-any-return]


def _emit_address(context: Any, builder: Any, signature: Any, args: Any, element_count: int) -> Any:
    array = context.make_array(signature.args[0])(context, builder, args[0])
    index = context.cast(builder, args[1], signature.args[1], types.int64)
    if context.enable_boundscheck and element_count:
        for checked_index in (index, builder.add(index, index.type(element_count - 1))):
            cgutils.do_boundscheck(context, builder, checked_index, array.nitems)
    return builder.gep(array.data, [index])


def _emit_call(builder: Any, name: str, return_type: Any, *args: Any) -> Any:
    function_type = ir.FunctionType(return_type, [value.type for value in args])
    return builder.call(cgutils.get_or_insert_function(builder.module, function_type, name), args)


def _emit_operands(context: Any, builder: Any, signature: Any, args: Any) -> list[Any]:
    """Return `args` as vectors, broadcasting a scalar to all lanes."""
    vector_type = _get_vector_type(*signature.args)
    llvm_type, first_lane = context.get_value_type(vector_type), cgutils.int32_t(0)

    def broadcast(value: Any, value_type: Any) -> Any:
        value = builder.insert_element(
            llvm_type(None), context.cast(builder, value, value_type, vector_type.dtype), first_lane
        )
        return builder.shuffle_vector(
            value, value, ir.VectorType(first_lane.type, vector_type.lane_count)(None)
        )

    pairs = zip(args, signature.args, strict=True)
    return [
        value if value_type == vector_type else broadcast(value, value_type)
        for value, value_type in pairs
    ]


def _get_vector_type(left: Any, right: Any) -> Any:
    return next((operand for operand in (left, right) if isinstance(operand, _VectorType)), None)


@_register_intrinsic(
    load_vector, lambda array, index: _VectorType(array.dtype), types.Array, types.Integer
)
def _lower_load(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    llvm_type = context.get_value_type(signature.return_type)
    address = _emit_address(context, builder, signature, args, llvm_type.count)
    return builder.load(builder.bitcast(address, llvm_type.as_pointer()), align=1)


@_register_intrinsic(
    store_vector, lambda array, index, vector: types.none, types.Array, types.Integer, _VectorType
)
def _lower_store(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    vector = args[2]
    address = _emit_address(context, builder, signature, args, vector.type.count)
    builder.store(vector, builder.bitcast(address, vector.type.as_pointer()), align=1)
    return context.get_dummy_value()


@_register_intrinsic(prefetch, lambda array, index: types.none, types.Array, types.Integer)
def _lower_prefetch(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    address = builder.bitcast(
        _emit_address(context, builder, signature, args, 0), cgutils.voidptr_t
    )
    read_access, high_locality, data_cache = map(cgutils.int32_t, (0, 3, 1))
    _emit_call(
        builder, "llvm.prefetch.p0", ir.VoidType(), address, read_access, high_locality, data_cache
    )
    return context.get_dummy_value()


@_register_intrinsic(
    add_atomically, lambda array, index, value: types.none, types.Array, types.Integer, types.uint64
)
def _lower_atomic_add(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    builder.atomic_rmw(
        "add", _emit_address(context, builder, signature, args, 1), args[2], "monotonic"
    )
    return context.get_dummy_value()


@_register_intrinsic(count_trailing_zeros, lambda bits: types.uint64, types.uint64)
def _lower_trailing_zeros(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    return builder.cttz(args[0], cgutils.false_bit)


@_register_intrinsic(
    bitcast,
    lambda vector: _VectorType(types.uint64 if vector.dtype == types.float64 else types.float64),
    _VectorType,
)
def _lower_bitcast(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    return builder.bitcast(args[0], context.get_value_type(signature.return_type))


@_register_intrinsic(sqrt, lambda vector: vector, _VectorType)
def _lower_sqrt(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    return _emit_call(builder, f"llvm.sqrt.v{LANE_COUNT}f64", args[0].type, *args)


def _register_comparison(function: Any, predicate: str) -> None:
    @_register_intrinsic(function, lambda vector, value: types.uint64, _VectorType, types.Integer)
    def lower_operation(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        flags = builder.icmp_unsigned(predicate, *_emit_operands(context, builder, signature, args))
        return builder.zext(builder.bitcast(flags, ir.IntType(flags.type.count)), ir.IntType(64))


def _register_arithmetic(
    function: Any, float_opcode: str | None, unsigned_opcode: str | None
) -> None:
    def lower_operation(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        left, right = _emit_operands(context, builder, signature, args)
        opcode = float_opcode if signature.return_type.dtype == types.float64 else unsigned_opcode
        if opcode in ("<", ">"):
            return builder.select(builder.fcmp_ordered(opcode, left, right), left, right)
        return getattr(builder, str(opcode))(left, right)

    _register_intrinsic(function, _get_vector_type, _VectorType, types.Any)(lower_operation)
    lower_builtin(function, types.Number, _VectorType)(lower_operation)


_register_comparison(compare_equal, "==")
_register_comparison(compare_less_equal, "<=")
_register_arithmetic(operator.add, "fadd", "add")
_register_arithmetic(operator.sub, "fsub", "sub")
_register_arithmetic(operator.mul, "fmul", "mul")
_register_arithmetic(operator.truediv, "fdiv", None)
_register_arithmetic(operator.and_, None, "and_")
_register_arithmetic(operator.or_, None, "or_")
_register_arithmetic(operator.rshift, None, "lshr")
_register_arithmetic(minimum, "<", None)
_register_arithmetic(maximum, ">", None)
