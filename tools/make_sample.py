"""Writes the welcome page's sample: a small network in which every pass finds work. It needs numpy and onnx.

usage: make_sample.py resources/samples/sample.onnx
"""
import sys
from typing import Any

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper


class Network:
    def __init__(self) -> None:
        self.random = np.random.default_rng(7)
        self.nodes: list[onnx.NodeProto] = []
        self.weights: list[TensorProto] = []

    def add(self, operator: str, name: str, inputs: list[str], **attributes: Any) -> str:
        self.nodes.append(helper.make_node(operator, inputs, [name], name=name, **attributes))
        return name

    def constant(self, name: str, values: Any, dtype: type = np.float32) -> str:
        self.weights.append(numpy_helper.from_array(np.asarray(values, dtype), name))
        return name

    def normal(self, name: str, shape: tuple[int, ...], deviation: float) -> str:
        return self.constant(name, self.random.normal(0, deviation, shape))

    def normalized_conv(self, name: str, x: str, inputs: int, outputs: int, **attributes: Any) -> str:
        weights = self.normal(f"{name}.weights", (outputs, inputs, 3, 3), (2 / (9 * inputs)) ** 0.5)
        x = self.add("Conv", name, [x, weights], kernel_shape=[3, 3], **attributes)
        statistics = [
            self.constant(f"{name}.scale", self.random.uniform(0.5, 1.5, outputs)),
            self.normal(f"{name}.shift", (outputs,), 0.1),
            self.normal(f"{name}.mean", (outputs,), 0.1),
            self.constant(f"{name}.variance", self.random.uniform(0.5, 1.5, outputs)),
        ]
        return self.add("BatchNormalization", f"{name}_norm", [x, *statistics])


def build() -> onnx.ModelProto:
    net = Network()
    x = net.add("Transpose", "to_nchw", ["image"], perm=[0, 3, 1, 2])
    x = net.add("Relu", "stem_relu", [net.normalized_conv("stem", x, 3, 8, strides=[2, 2], auto_pad="SAME_UPPER")])
    pooled = net.add("MaxPool", "pool", [x], kernel_shape=[3, 3], strides=[2, 2], pads=[0, 0, 1, 1])
    x = net.add("Relu", "block_relu", [net.normalized_conv("block_a", pooled, 8, 8, pads=[1, 1, 1, 1])])
    x = net.add("Add", "shortcut", [net.normalized_conv("block_b", x, 8, 8, pads=[1, 1, 1, 1]), pooled])
    net.add("GlobalAveragePool", "leftover", [x])
    x = net.add("Dropout", "dropout", [net.add("Flatten", "flatten", [x])])
    weights = net.add("Transpose", "dense_weights", [net.normal("dense.weights", (10, 128), 0.1)])
    x = net.add("Gemm", "dense", [x, weights, net.normal("dense.bias", (10,), 0.1)])
    net.add("Softmax", "classes", [x])
    graph = helper.make_graph(
        net.nodes, "sample", [helper.make_tensor_value_info("image", TensorProto.FLOAT, [1, 16, 16, 3])],
        [helper.make_tensor_value_info("classes", TensorProto.FLOAT, [1, 10])], net.weights)
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8,
                              producer_name="Axiscope", doc_string="A sample with seeded random weights.")
    onnx.checker.check_model(model, full_check=True)
    return model


if __name__ == "__main__":
    onnx.save(build(), sys.argv[1])
