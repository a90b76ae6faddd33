"""Writes tests/data/quantized: models of quantized operators, each with its inputs and onnxruntime's outputs.

    quantized_cases.py tests/data/quantized       in a Python that has onnx and onnxruntime
"""
import sys
from pathlib import Path

import ml_dtypes
import numpy as np
import onnx
import onnxruntime
from onnx import helper, numpy_helper

RANDOM = np.random.default_rng(0)
TYPES = onnx.TensorProto


def reals(*shape, low=-2, high=2):
    return RANDOM.uniform(low, high, shape).astype("f4")


def scales(*shape):
    return reals(*shape, low=0.01, high=0.03)


def whole(kind, *shape, low=None, high=None):
    limits = ml_dtypes.iinfo(kind)
    return RANDOM.integers(limits.min if low is None else low, (limits.max if high is None else high) + 1,
                           shape).astype(kind)


class Model:
    """Operands that are arrays become weights. The results of `output` become the model's."""

    def __init__(self):
        self.nodes, self.weights, self.feeds, self.outputs = [], [], {}, []

    def input(self, values):
        name = f"x{len(self.feeds)}"
        self.feeds[name] = values
        return name

    def add(self, kind, *operands, unused=0, **attributes):
        names = []
        for operand in operands:
            if not isinstance(operand, str):
                self.weights.append(numpy_helper.from_array(np.asarray(operand), f"w{len(self.weights)}"))
                operand = self.weights[-1].name
            names.append(operand)
        domain, _, kind = kind.rpartition(":")
        name = f"{kind}_{len(self.nodes)}"
        results = [name] + [f"{name}_{i}" for i in range(unused)]
        self.nodes.append(helper.make_node(kind, names, results, name, domain=domain and "com.microsoft", **attributes))
        return name

    def output(self, *operands, **attributes):
        self.outputs.append(self.add(*operands, **attributes))

    def write(self, stem):
        def declared(arrays):
            return [helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(values.dtype), values.shape)
                    for name, values in arrays.items()]

        graph = helper.make_graph(self.nodes, stem.name, declared(self.feeds),
                                  [onnx.ValueInfoProto(name=name) for name in self.outputs], self.weights)
        opsets = [helper.make_opsetid("", 21), helper.make_opsetid("com.microsoft", 1)]
        model = helper.make_model(graph, opset_imports=opsets, ir_version=10)
        options = onnxruntime.SessionOptions()
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
        results = onnxruntime.InferenceSession(model.SerializeToString(), options).run(None, self.feeds)
        del model.graph.output[:]
        model.graph.output.extend(declared(dict(zip(self.outputs, results))))
        onnx.save(model, stem.with_suffix(".onnx"))
        np.savez(stem.with_suffix(".npz"), **self.feeds, **dict(zip(self.outputs, results)))


def linear_operators(m):
    u8, i8 = np.uint8, np.int8
    image = (m.input(whole(u8, 1, 4, 5, 6)), scales(), u8(120))
    signed = (m.input(whole(i8, 1, 4, 5, 6)), scales(), i8(-7))
    rows = (m.input(whole(u8, 3, 8)), scales(), u8(131))
    out = (np.float32(0.043), u8(128))
    wide = (np.float32(0.21), u8(100))
    # Weights of 7 bits, since onnxruntime's sums of two products saturate at 16 bits on some processors.
    filters = (whole(i8, 6, 2, 3, 2, low=-64, high=63), scales(6), np.zeros(6, i8))
    bias = whole(np.int32, 6, low=-3000, high=3000)
    m.output("QLinearConv", *image, *filters, *wide, bias, group=2, pads=[1, 0, 2, 1], strides=[2, 1])
    m.output("ms:QLinearConv", m.add("Transpose", image[0], perm=[0, 2, 3, 1]), *image[1:], *filters, *wide, group=2,
             auto_pad="SAME_UPPER", channels_last=1)
    matrix = (whole(i8, 8, 6, low=-64, high=63), scales(6), np.zeros(6, i8))
    m.output("QLinearMatMul", *rows, *matrix, *wide)
    m.output("ms:QGemm", *rows, matrix[0].T.copy(), *matrix[1:], bias, *wide, transB=1, alpha=0.5)
    m.output("ms:QGemm", *rows, *matrix, bias[:3].reshape(3, 1))
    m.output("ms:QLinearAdd", *image, whole(u8, 4, 1, 1), scales(), u8(9), *out)
    m.output("ms:QLinearMul", *signed, whole(i8, 6), scales(), i8(3), out[0], i8(0))
    m.output("ms:QLinearConcat", *out, *image, whole(u8, 1, 1, 5, 6), scales(), u8(77), axis=1)
    m.output("ms:QLinearWhere", reals(5, 6) > 0, *image, whole(u8, 6), scales(), u8(77), *out)
    m.output("ms:QLinearSigmoid", *signed, np.float32(1 / 256), i8(-128))
    m.output("ms:QLinearLeakyRelu", *image, *out, alpha=0.3)
    m.output("ms:QLinearSoftmax", *rows, np.float32(1 / 256), u8(0), axis=-1, opset=13)
    m.output("ms:QLinearAveragePool", *image, *out, kernel_shape=[3, 2], pads=[1, 0, 1, 1], count_include_pad=1)
    m.output("ms:QLinearGlobalAveragePool", *image, np.float32(0.0037), u8(128), channels_last=1)
    m.output("ms:NhwcMaxPool", signed[0], kernel_shape=[2, 2], strides=[2, 2], ceil_mode=1)


def integer_layers(m):
    u8 = np.uint8
    image, rows, x = m.input(whole(u8, 2, 4, 5, 6)), m.input(whole(u8, 2, 3, 8)), m.input(reals(2, 3, 8))
    m.output("ConvInteger", image, whole(u8, 6, 2, 3, 2), u8(120), u8(99), group=2, pads=[1, 0, 2, 1])
    matrix, zeros = whole(u8, 8, 5), whole(u8, 5)
    m.output("MatMulInteger", rows, matrix, u8(120), zeros)
    m.output("ms:MatMulIntegerToFloat", rows, matrix, scales(), scales(5), u8(120), zeros, reals(5))
    m.output("ms:DynamicQuantizeMatMul", x, matrix, scales(5), zeros, reals(5))
    steps = m.input(reals(4, 1, 3))
    for shape in ((2,), (2, 8)):
        m.output("ms:DynamicQuantizeLSTM", steps, whole(u8, 2, 3, 8), whole(u8, 2, 2, 8), reals(2, 16), "", "", "", "",
                 scales(*shape) / 2, np.full(shape, 128, u8), scales(*shape) / 2, np.full(shape, 128, u8),
                 hidden_size=2, direction="bidirectional")
    mask = m.input(np.int32([[1, 1, 1], [1, 1, 0]]))
    m.output("ms:QAttention", rows, whole(u8, 8, 24), reals(24), scales() / 4, scales(24) / 4, mask, u8(120),
             whole(u8, 24), num_heads=2)
    tables = [whole(u8, *shape) for shape in ((9, 8), (4, 8), (2, 8), (8,), (8,))]
    m.output("ms:QEmbedLayerNormalization", m.input(whole(np.int32, 2, 3, low=0, high=8)), mask, *tables, mask,
             *(scales() for _ in tables), *(whole(u8) for _ in tables), epsilon=1e-5, unused=1)


def packed_weights(m):
    u8 = np.uint8
    x, ids = m.input(reals(2, 3, 40)), m.input(np.array([[4, 0], [2, 2]]))
    size = {"K": 40, "N": 5, "block_size": 16}
    for bits in (2, 4, 8):
        weights = whole(u8, 5, 3, 2 * bits)
        m.output("ms:MatMulNBits", x, weights, scales(15), bits=bits, **size)
        m.output("ms:MatMulNBits", x, weights, scales(5, 3), whole(u8, 5, (3 * bits + 7) // 8), "", reals(5), bits=bits,
                 **size)
    m.output("ms:MatMulNBits", x, whole(u8, 5, 3, 8), scales(15), reals(15, low=6, high=9), bits=4, **size)
    m.output("ms:MatMulNBits", m.input(reals(2, 32)), whole(u8, 5, 2, 8), scales(10), reals(10, low=6, high=9),
             RANDOM.permutation(32).astype("i4") // 16, bits=4, **size | {"K": 32})
    for kind in (0, 1):
        m.output("ms:MatMulBnb4", x, whole(u8, 100), reals(13, low=0.5), quant_type=kind, **size)
    int4 = ml_dtypes.int4
    m.output("ms:GatherBlockQuantized", whole(int4, 5, 21), ids, scales(5, 2), whole(int4, 5, 2), block_size=16)
    m.output("ms:GatherBlockQuantized", whole(u8, 5, 16), ids, scales(5, 2), block_size=16, bits=4)


def low_bit_types(m):
    values = np.concatenate([reals(20, low=-600, high=600), reals(20), reals(20, low=-0.02, high=0.02),
                             np.float32([0, 1.0625, 1.1875, 464, 7e4, -7e4, 2 ** -10, 2 ** -17, 2.5, -3.5])])
    x = m.input(values.reshape(2, 5, 7))
    for code in (TYPES.FLOAT8E4M3FN, TYPES.FLOAT8E4M3FNUZ, TYPES.FLOAT8E5M2, TYPES.FLOAT8E5M2FNUZ):
        m.output("Cast", m.add("Cast", x, to=code), to=TYPES.FLOAT)
    for kind in (ml_dtypes.float8_e4m3fn, ml_dtypes.int4, ml_dtypes.uint4, np.int16):
        for shape, layout in (((), {}), ((5,), {"axis": 1}), ((2, 3, 7), {"axis": 1, "block_size": 2})):
            zero = np.zeros(shape, kind) if kind == ml_dtypes.float8_e4m3fn else whole(kind, *shape, low=0, high=5)
            scale = scales(*shape) * np.float32(20)
            m.output("DequantizeLinear", m.add("QuantizeLinear", x, scale, zero, **layout), scale, zero, **layout)


def write(folder):
    folder.mkdir(exist_ok=True)
    for build in (linear_operators, integer_layers, packed_weights, low_bit_types):
        model = Model()
        build(model)
        model.write(folder / build.__name__)


if __name__ == "__main__":
    write(Path(sys.argv[1]))
