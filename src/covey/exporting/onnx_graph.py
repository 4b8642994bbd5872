"""An ONNX graph, built one operator at a time."""

import hashlib
from collections.abc import Callable, Sequence
from itertools import count
from typing import Any

import numpy as np
from onnx import NodeProto, TensorProto, helper, numpy_helper

ML_DOMAIN = "ai.onnx.ml"
DOUBLE = TensorProto.DOUBLE
_ML_OPERATORS = ("LabelEncoder", "TreeEnsemble")


class Graph:
    """Tensors are known by their names, all of which start with ``prefix``."""

    def __init__(self, prefix: str) -> None:
        self.nodes: list[NodeProto] = []
        self.constants: dict[tuple[Any, ...], TensorProto] = {}
        self._names = (f"{prefix}{number}" for number in count())

    def op(self, operator: str, *inputs: Any, **attributes: Any) -> str:
        """Add an operator. An input that is not the name of a tensor becomes a constant."""
        return self.op_with_outputs(1, operator, *inputs, **attributes)[0]

    def op_with_outputs(
        self, n_outputs: int, operator: str, *inputs: Any, **attributes: Any
    ) -> list[str]:
        """Do the same for an operator that has several outputs."""
        names = [one if isinstance(one, str) else self.constant(one) for one in inputs]
        outputs = [next(self._names) for _ in range(n_outputs)]
        for name, value in attributes.items():
            if isinstance(value, np.ndarray):
                attributes[name] = numpy_helper.from_array(value)
        domain = ML_DOMAIN if operator in _ML_OPERATORS else None
        self.nodes.append(helper.make_node(operator, names, outputs, domain=domain, **attributes))
        return outputs

    def constant(self, value: Any) -> str:
        """Return the tensor of some numbers or texts. Floats are stored as they come."""
        array = np.asarray(value)
        content = repr(array.tolist()).encode() if array.dtype == object else array.tobytes()
        key = array.dtype.str, array.shape, hashlib.sha256(content).digest()
        if key not in self.constants:
            self.constants[key] = numpy_helper.from_array(array, next(self._names))
        name = self.constants[key].name
        return self.op("Cast", name, to=DOUBLE) if array.dtype == np.float32 else name

    def n_bytes(self) -> int:
        """Return the size of the operators and the constants in a file."""
        sizes = [node.ByteSize() for node in self.nodes]
        return sum(sizes) + sum(tensor.ByteSize() for tensor in self.constants.values())

    def row_by_row(self, matrices: Sequence[str], work: Callable[..., str], width: int) -> str:
        """Apply ``work`` to one row of each matrix at a time, which bounds its memory.

        It takes vectors of doubles, and returns one of the given width.
        """
        rows = [next(self._names) for _ in matrices]
        outer, self.nodes = self.nodes, []
        result = work(*rows)
        body = helper.make_graph(
            self.nodes,
            result,
            [helper.make_tensor_value_info(row, DOUBLE, [None]) for row in rows],
            [helper.make_tensor_value_info(result, DOUBLE, [width])],
        )
        self.nodes = outer
        return self.op("Scan", *matrices, body=body, num_scan_inputs=len(matrices))

    def last_at_most(self, ascending: np.ndarray, low: Any, high: Any, values: str) -> str:
        """Search from ``low`` to ``high`` for the last entry that is at most each value.

        The ends may be given for each column. Below the first entry, the result is ``low``.
        """
        found = self.op("Expand", low, self.op("Shape", values))
        for bit in reversed(range(int(np.max(high - low)).bit_length())):
            probe = self.op("Min", self.op("Add", found, 1 << bit), high)
            is_reached = self.op("LessOrEqual", self.op("Gather", ascending, probe), values)
            found = self.op("Where", is_reached, probe, found)
        return found
