"""A convolutional ONNX graph as a LiteRT model, which runs it nearly twice as fast as OpenCV.

Only the operators of DenseNet and ResNet are known. Maps go from ONNX's NCHW to LiteRT's NHWC.
"""

from collections import Counter
from collections.abc import Callable
from copy import copy
from itertools import pairwise
from typing import Any

import flatbuffers
import numpy as np
import onnx
from ai_edge_litert import schema_py_generated as schema

from painwatch.arrays import Floats

_RELU = schema.ActivationFunctionType.RELU


def to_litert(graph: onnx.GraphProto, weights: Callable[[str], Floats], channels: int) -> bytes:
    """With 1 for `channels` it takes grey, and answers as if that were in all three."""
    _pool_sooner(graph)
    converter = _Converter(graph, weights, channels)
    for node in graph.node:
        converter.add(node)
    return converter.finished()


def _pool_sooner(graph: onnx.GraphProto) -> None:
    """Averaging commutes with a 1x1 convolution, and going first leaves it less to do."""
    for first, second in pairwise(graph.node):
        chained = list(second.input) == list(first.output)
        only_reader = sum(first.output[0] in node.input for node in graph.node) == 1
        pointwise = first.op_type == "Conv" and set(_options(first)["kernel_shape"]) == {1}
        if pointwise and second.op_type == "AveragePool" and chained and only_reader:
            convolution, pool = copy(first), copy(second)
            pool.input[0], pool.output[0] = first.input[0], first.output[0]
            convolution.input[0], convolution.output[0] = second.input[0], second.output[0]
            first.CopyFrom(pool)
            second.CopyFrom(convolution)


def _options(node: onnx.NodeProto) -> dict[str, Any]:
    return {a.name: onnx.helper.get_attribute_value(a) for a in node.attribute}


class _Converter:
    def __init__(
        self, graph: onnx.GraphProto, weights: Callable[[str], Floats], channels: int
    ) -> None:
        self._graph, self._weights = graph, weights
        self._tensors: list[Any] = []
        self._values: list[Floats | None] = []  # of the tensors that are constant
        self._operators: list[tuple[str, Any]] = []
        self._joined: dict[tuple[str, ...], int] = {}
        self._readers = Counter(
            [*(n for node in graph.node for n in node.input), graph.output[0].name]
        )
        _, _, height, width = (d.dim_value for d in graph.input[0].type.tensor_type.shape.dim)
        self._index = {graph.input[0].name: self._tensor((1, height, width, channels))}

    def add(self, node: onnx.NodeProto) -> None:
        options = _options(node)
        first = self._index.get(node.input[0], -1) if node.input else -1
        match node.op_type:
            case "Conv":
                kernel, *bias = map(self._weights, node.input[1:])
                if self._tensors[first].shape[-1] == 1:
                    kernel = kernel.sum(axis=1, keepdims=True)
                constants = kernel.transpose(0, 2, 3, 1), bias[0] if bias else np.zeros(len(kernel))
                inputs = [first, *map(self._constant, constants)]
                output = self._sliding("CONV_2D", "Conv2DOptions", inputs, options)
            case "BatchNormalization":
                gain, shift, mean, variance = map(self._weights, node.input[1:])
                gain = gain / np.sqrt(variance + options["epsilon"])
                output = self._scaled(node.input[0], gain, shift - mean * gain)
            case "Relu":
                if (output := first) != self._last_if_only_reader(node.input[0], "CONV", "ADD"):
                    output = self._operator("RELU", None, [first])
                else:
                    self._operators[-1][1].builtinOptions.fusedActivationFunction = _RELU
            case "MaxPool" | "AveragePool":  # a maximum follows a ReLU, so zeros are a safe border
                name = "MAX_POOL_2D" if node.op_type == "MaxPool" else "AVERAGE_POOL_2D"
                output = self._sliding(name, "Pool2DOptions", [first], options)
            case "Concat" if len(node.input) == 1:
                output = first
                self._readers[node.output[0]] += 1  # it has another name, so nothing is fused in
            case "Concat":
                # DenseNet's grow by one map, and LiteRT's fast kernel joins five at most.
                names = tuple(node.input)
                inputs = [self._index[name] for name in names]
                if names[:-1] in self._joined:
                    inputs[:-1] = [self._joined[names[:-1]]]
                output = self._operator("CONCATENATION", "ConcatenationOptions", inputs, axis=3)
                self._joined[names] = output
            case "Add":
                output = self._operator("ADD", "AddOptions", [self._index[n] for n in node.input])
            case _:
                raise ValueError(f"the backbone has an unknown operator, {node.op_type}")
        self._index[node.output[0]] = output

    def finished(self) -> bytes:
        model, subgraph = schema.ModelT(), schema.SubGraphT()
        model.version, model.subgraphs, model.buffers = 3, [subgraph], [schema.BufferT()]
        names = sorted({name for name, _ in self._operators})
        model.operatorCodes = [schema.OperatorCodeT() for _ in names]
        for code, name in zip(model.operatorCodes, names, strict=True):
            code.builtinCode = code.deprecatedBuiltinCode = getattr(schema.BuiltinOperator, name)
        for name, operator in self._operators:
            operator.opcodeIndex = names.index(name)
        for tensor, value in zip(self._tensors, self._values, strict=True):
            if value is not None:
                tensor.buffer = len(model.buffers)
                model.buffers.append(buffer := schema.BufferT())
                buffer.data = np.frombuffer(value.tobytes(), np.uint8)
        subgraph.tensors, subgraph.operators = self._tensors, [op for _, op in self._operators]
        subgraph.inputs, subgraph.outputs = [0], [self._index[self._graph.output[0].name]]
        builder = flatbuffers.Builder()
        builder.Finish(model.Pack(builder), b"TFL3")
        return bytes(builder.Output())

    def _scaled(self, name: str, gain: Floats, shift: Floats) -> int:
        """Folded into the convolution before it, or else one of its own for each channel."""
        if self._index[name] == self._last_if_only_reader(name, "CONV_2D"):
            _, kernel, bias = self._operators[-1][1].inputs
            self._values[kernel] = np.asarray(
                self._values[kernel] * gain[:, None, None, None], "<f4"
            )
            self._values[bias] = np.asarray(self._values[bias] * gain + shift, "<f4")
            return self._index[name]
        inputs = [
            self._index[name],
            self._constant(gain.reshape(1, 1, 1, -1)),
            self._constant(shift),
        ]
        options = {"strideH": 1, "strideW": 1, "depthMultiplier": 1}
        return self._operator("DEPTHWISE_CONV_2D", "DepthwiseConv2DOptions", inputs, **options)

    def _last_if_only_reader(self, name: str, *kinds: str) -> int | None:
        kind, last = self._operators[-1]
        plain = any(k in kind for k in kinds) and not last.builtinOptions.fusedActivationFunction
        return int(last.outputs[0]) if plain and self._readers[name] == 1 else None

    def _sliding(self, name: str, kind: str, inputs: list[int], options: dict[str, Any]) -> int:
        (stride, _), (side, _) = options["strides"], options["kernel_shape"]
        pad, padding = options.get("pads", [0])[0], schema.Padding.VALID
        if stride == 1 and pad == side // 2:
            padding = schema.Padding.SAME
        elif pad:  # LiteRT's own padding is lopsided at a stride of 2
            amounts = self._constant(np.array([[0, 0], [pad, pad], [pad, pad], [0, 0]]), "<i4")
            inputs = [self._operator("PAD", "PadOptions", [inputs[0], amounts]), *inputs[1:]]
        window = {"filterHeight": side, "filterWidth": side} if "POOL" in name else {}
        return self._operator(
            name, kind, inputs, padding=padding, strideH=stride, strideW=stride, **window
        )

    def _operator(self, name: str, kind: str | None, inputs: list[int], **options: int) -> int:
        operator = schema.OperatorT()
        channels = [self._tensors[index].shape[-1] for index in inputs]
        if name == "CONV_2D":
            channels = self._tensors[inputs[1]].shape
        # LiteRT works out the height and width, but picks its fast kernels by the channels.
        shape = (1, 1, 1, sum(channels) if name == "CONCATENATION" else channels[0])
        operator.inputs, operator.outputs = inputs, [self._tensor(shape)]
        if kind:
            operator.builtinOptionsType = getattr(schema.BuiltinOptions, kind)
            operator.builtinOptions = getattr(schema, f"{kind}T")()
            vars(operator.builtinOptions).update(options)
        self._operators.append((name, operator))
        return int(operator.outputs[0])

    def _constant(self, value: Floats, dtype: str = "<f4") -> int:
        index = self._tensor(value.shape)
        self._values[index] = np.ascontiguousarray(value, dtype)
        self._tensors[index].type = (
            schema.TensorType.INT32 if dtype == "<i4" else schema.TensorType.FLOAT32
        )
        return index

    def _tensor(self, shape: tuple[int, ...]) -> int:
        self._tensors.append(tensor := schema.TensorT())
        self._values.append(None)
        tensor.shape = list(shape)
        return len(self._tensors) - 1
