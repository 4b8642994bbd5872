"""A program as an ONNX model: its inputs, its outputs and what it says of itself."""

import json
from collections.abc import Mapping

import numpy as np
from onnx import TensorProto, ValueInfoProto, checker, helper

import covey
from covey.data.columns import Column
from covey.data.warnings import warn
from covey.exporting.lowering import Program
from covey.exporting.onnx_graph import DOUBLE, ML_DOMAIN, Graph
from covey.exporting.onnx_values import GraphInput, Tensors
from covey.exporting.refusals import DISTILL
from covey.exporting.spelling import are_numbers, make_room, plain_labels

_OPSETS = [helper.make_opsetid("", 19), helper.make_opsetid(ML_DOMAIN, 5)]
_IR_VERSION = 10
_MOST_BYTES = 2**31 - 1  # of a protocol buffer
_TYPES = {
    "number": DOUBLE,
    "boolean": DOUBLE,
    "duration": DOUBLE,
    "integer": TensorProto.INT64,
    "datetime": TensorProto.INT64,
    "category": TensorProto.STRING,
    "text": TensorProto.STRING,
}


def onnx_bytes(program: Program, name: str, confidence_level: float) -> bytes:
    """Return the file of a program that has no obstacles."""
    ends = ["lower", "upper"] if program.interval else []
    output_names = ["prediction", *["probabilities"] * bool(program.probabilities), *ends]
    renamed = make_room(list(program.inputs), output_names)
    inputs = {
        column: GraphInput(renamed.get(column, column), _input_type(column, readings))
        for column, readings in program.inputs.items()
    }
    prefix = "_"
    while any(column.startswith(prefix) for column in inputs):
        prefix += "_"
    graph = Graph(prefix)
    outputs = _outputs(program, graph, inputs)
    if graph.n_bytes() > _MOST_BYTES:
        raise ValueError(f"The model needs more than the 2 GB that ONNX allows. {DISTILL}")
    declared = [helper.make_tensor_value_info(*one, ["rows", 1]) for one in inputs.values()]
    model = helper.make_model(
        helper.make_graph(graph.nodes, name, declared, outputs, list(graph.constants.values())),
        opset_imports=_OPSETS,
        ir_version=_IR_VERSION,
        producer_name="covey",
        producer_version=covey.__version__,
    )
    if program.classes is not None:
        helper.set_model_props(model, {"classes": json.dumps(plain_labels(program.classes))})
    elif program.interval:
        helper.set_model_props(model, {"confidence_level": str(confidence_level)})
    content: bytes = model.SerializeToString()
    checker.check_model(content)
    return content


def _input_type(name: str, readings: list[Column]) -> int:
    if any("" in column.categories for column in readings):
        warn(
            f"The empty text is a category of {name!r}, so in ONNX it cannot mean missing. Give "
            "any text that is not a category in its place."
        )
    types = {_TYPES[column.kind] for column in readings} or {DOUBLE}
    if types == {DOUBLE, TensorProto.STRING} and all(
        column.kind != "text" and are_numbers(column.categories) for column in readings
    ):
        return DOUBLE
    if len(types) > 1:
        kinds = " and as ".join(sorted({f"a {column.kind}" for column in readings}))
        raise ValueError(f"Members read {name!r} as {kinds}, and an input has one type. {DISTILL}")
    return types.pop()


def _outputs(
    program: Program, graph: Graph, inputs: Mapping[str, GraphInput]
) -> list[ValueInfoProto]:
    tensors = Tensors(graph, inputs)
    tensors.add(program.answers)
    outputs = []

    def give(name: str, tensor: str, element_type: int, *width: int) -> None:
        shaped = graph.op("Reshape", tensor, [-1, *width])
        graph.nodes.append(helper.make_node("Identity", [shaped], [name]))
        outputs.append(helper.make_tensor_value_info(name, element_type, ["rows", *width]))

    prediction = tensors.matrix(program.prediction)
    if program.classes is not None:
        labels = plain_labels(program.classes)
        table = np.array(labels, object if isinstance(labels[0], str) else None)
        label = graph.op("Gather", table, graph.op("Cast", prediction, to=TensorProto.INT64))
        give("prediction", label, helper.np_dtype_to_tensor_dtype(table.dtype))
    elif program.keeps_axis or len(program.prediction) > 1:
        give("prediction", prediction, DOUBLE, len(program.prediction))
    else:
        give("prediction", prediction, DOUBLE)
    if probabilities := program.probabilities:
        give("probabilities", tensors.matrix(probabilities), DOUBLE, len(probabilities))
    for name, end in zip(["lower", "upper"], program.interval, strict=False):
        give(name, tensors.matrix([end]), DOUBLE)
    return outputs
