"""Declares a settings dataclass as ROS parameters, and reads it back as one typed snapshot."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import Field
from typing import Any, Generic, TypeVar

from rcl_interfaces.msg import (
    FloatingPointRange,
    IntegerRange,
    ParameterDescriptor,
    SetParametersResult,
)
from rclpy.node import Node
from rclpy.parameter import Parameter

from tokenhpe_ros.settings import Checked, PeopleSettings, Targets, targets_from, unknown_parameters

S = TypeVar("S", bound=Checked)

# The first lets a misspelt name be seen, and the second a target be added at run time.
OPTIONS: dict[str, Any] = {
    "automatically_declare_parameters_from_overrides": True,
    "allow_undeclared_parameters": True,
}


def _descriptor(declared: Field[Any]) -> ParameterDescriptor:
    limits = declared.metadata
    # Typed dynamically, so that 1 is taken for 1.0; `checked` does the checking.
    descriptor = ParameterDescriptor(
        description=limits["description"],
        read_only=limits.get("read_only", False),
        dynamic_typing=True,
    )
    if "choices" in limits:
        descriptor.additional_constraints = f"One of {list(limits['choices'])}"
    if "range" in limits:
        low, high = limits["range"]
        if isinstance(low, int):
            descriptor.integer_range = [IntegerRange(from_value=low, to_value=high, step=1)]
        else:
            descriptor.floating_point_range = [FloatingPointRange(from_value=low, to_value=high)]
    return descriptor


class Parameters(Generic[S]):
    """For a node made with `OPTIONS`. Raises ValueError for a bad value."""

    def __init__(self, node: Node, kind: type[S], apply: Callable[[S, Targets], None]) -> None:
        """`apply` gets each change whole, and refuses it by raising."""
        self._node, self._kind, self._apply = node, kind, apply
        given = self._values()
        self.settings, self.targets = self._read(given)
        unknown = unknown_parameters(given, kind)
        for name in given.keys() & {*unknown, *kind.declared()}:
            node.undeclare_parameter(name)
        for text in unknown.values():  # only a warning: a /** section may hold other nodes' too
            node.get_logger().warning(text)
        for name, field in kind.declared().items():
            default = [""] if field.default == () else field.default  # an empty list has no type
            node.declare_parameter(name, default, _descriptor(field))
        node.add_on_set_parameters_callback(self._on_change)

    def _values(self) -> dict[str, Any]:
        return {name: p.value for name, p in self._node.get_parameters_by_prefix("").items()}

    def _read(self, values: dict[str, Any]) -> tuple[S, Targets]:
        own = {name: values[name] for name in self._kind.declared() if name in values}
        return self._kind(**own), targets_from(values) if issubclass(
            self._kind, PeopleSettings
        ) else {}

    def _on_change(self, parameters: list[Parameter]) -> SetParametersResult:
        try:
            for text in unknown_parameters([p.name for p in parameters], self._kind).values():
                raise ValueError(text)
            settings, targets = self._read(self._values() | {p.name: p.value for p in parameters})
            self._apply(settings, targets)
        except Exception as error:
            self._node.get_logger().warning(f"Refused a parameter change: {error}")
            return SetParametersResult(successful=False, reason=str(error))
        self.settings, self.targets = settings, targets
        return SetParametersResult(successful=True)
