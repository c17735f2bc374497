"""Convert a kernel's result to Python objects without running Python code.

numba boxes an array or a named tuple by calling a Python function that unpickles its class. A
pending signal is handled inside that call, and if the handler raises, as it does for Ctrl-C, the
process crashes. `ResultType` is boxed with C calls only, so handlers run after the kernel.
"""

from functools import partial
from typing import Any

from numba.core import boxing, types
from numba.core.pythonapi import PythonAPI
from numba.core.typeconv import Conversion
from numba.extending import box, lower_cast, models, register_model


class ResultType(types.Type):
    """The return type of a kernel. It wraps `value_type` to select the boxing function below."""

    def __init__(self, value_type: Any) -> None:
        self.value_type = value_type
        super().__init__(f"Result({value_type})")

    def can_convert_from(self, typing_context: Any, other: Any) -> Any:
        return typing_context.can_convert(other, self.value_type) and Conversion.safe


@register_model(ResultType)
class _ResultModel(models.StructModel):
    def __init__(self, manager: Any, result_type: ResultType) -> None:
        super().__init__(manager, result_type, [("value", result_type.value_type)])


@lower_cast(types.Any, ResultType)
def _wrap_result(context: Any, builder: Any, source: Any, target: ResultType, value: Any) -> Any:
    value = context.cast(builder, value, source, target.value_type)
    return builder.insert_value(context.get_constant_undef(target), value, 0)


class _ConstantAPI(PythonAPI):
    """Reads a class from the function's constants, where numba would unpickle it."""

    def __init__(self, boxer: Any) -> None:
        super().__init__(boxer.context, boxer.builder)
        self._environment = boxer.env_manager

    def serialize_object(self, constant: object) -> Any:
        return self._environment.add_const(constant)

    def unserialize(self, index: int) -> Any:
        """Return a borrowed reference."""
        return self._environment.read_const(index)


@box(ResultType)
def _box_result(result_type: ResultType, result: Any, boxer: Any) -> Any:
    api, value_type = _ConstantAPI(boxer), result_type.value_type
    boxer, value = boxer._replace(pyapi=api), boxer.builder.extract_value(result, 0)
    if not isinstance(value_type, types.BaseNamedTuple):
        return boxer.box(value_type, value)
    # The `__new__` of a named tuple is Python code; that of `tuple` is not.
    constructor = api.serialize_object(partial(tuple.__new__, value_type.instance_class))
    items = boxing.box_tuple(value_type, value, boxer)
    boxed = api.call_function_objargs(api.unserialize(constructor), [items])
    api.decref(items)
    return boxed
