"""The real exporters, optimizers and quantizers, and which of their nodes stand for a module."""
import ast
import copy
import io
import re
import tempfile
from collections import namedtuple
from pathlib import Path

import onnx
import onnxruntime as ort
import onnxslim
import torch
from onnxruntime import quantization
from onnxruntime.quantization.matmul_nbits_quantizer import MatMulNBitsQuantizer
from onnxruntime.transformers import float16, optimizer

# `convert(model, calibration)` returns the new model.
Tool = namedtuple("Tool", "convert precision")


def nodes_at(site, model, is_in):
    """The names of the site's nodes. `is_in(node, stack, own)` is the exporter's word on where a node came from."""
    nodes = [node for node in model.graph.node
             if any(is_in(node, call.stack, site.part == "own") for call in site.calls)] if site else []
    names = {node.name for node in nodes}
    if site and site.part == "exit":
        results = {output for node in nodes if node.op_type != "Constant" for output in node.output}
        readers = [node for node in model.graph.node if node.name not in names and results & set(node.input)]
        read = {name for node in readers for name in node.input} | {output.name for output in model.graph.output}
        return {node.name for node in readers + [node for node in nodes if read & set(node.output)]}
    return names


def follow(names, before, after):
    """The nodes of `after` that do the work of the named ones of `before`, whatever a tool fused or put around them."""
    producers = {output: node for node in before.graph.node for output in node.output}
    computed = {output for node in after.graph.node for output in node.output}
    old_nodes = {node.name for node in before.graph.node}
    claimed = set()

    def absorbs(tensor):
        """A constant that was folded may have many readers, and only the first of them stands for it."""
        node = producers.get(tensor)
        if node is None or tensor in claimed:
            return False
        claimed.add(tensor)
        return any([node.name in names, *(absorbs(name) for name in node.input if name not in computed)])

    found = set()
    for node in after.graph.node:
        tensors = [*node.output, *(name for name in node.input if name not in computed)]
        if any([node.name in names, *map(absorbs, tensors)]) and node.name:
            found.add(node.name)
    # A new node with new results, such as a weight's DequantizeLinear, is a part of the node that reads it.
    while True:
        read = {name for node in after.graph.node if node.name in found for name in node.input} - producers.keys()
        parts = {node.name for node in after.graph.node if read & set(node.output)} - old_nodes - found - {""}
        if not parts:
            return found
        found |= parts


def torchscript(model, example, open_axes, site=None, opset=17):
    def is_in(node, stack, own):
        # The module a.b.0.1 has the scope b.0.1, and b.0.1_1 at its second call.
        scopes = "".join("/" + re.escape(re.search(r"[^.]+(\.\d+)*$", name)[0]) + r"(_\d+)?" for name in stack)
        return re.fullmatch(scopes + ("/[^/]*" if own else "/.*"), node.name)

    file = io.BytesIO()
    torch.onnx.export(model, tuple(example.values()), file, input_names=list(example), output_names=["output"],
                      dynamic_axes=dict.fromkeys(example, open_axes), opset_version=opset, dynamo=False)
    exported = onnx.load_from_string(file.getvalue())
    return exported, nodes_at(site, exported, is_in)


def dynamo(model, example, open_axes, site=None, opset=18):
    def is_in(node, stack, own):
        notes = {note.key: note.value for note in node.metadata_props}
        scopes = ast.literal_eval(notes.get("pkg.torch.onnx.name_scopes", "[]"))[:-1]
        return stack[-1] in (scopes[-1:] if own else scopes)

    program = torch.onnx.export(model, tuple(example.values()), input_names=list(example), output_names=["output"],
                                dynamic_shapes=[dict(open_axes) for _ in example], opset_version=opset, dynamo=True,
                                optimize=False, verbose=False)
    plain = program.model_proto
    program.optimize()
    exported = program.model_proto
    for node in exported.graph.node:
        kept = [note for note in node.metadata_props if note.key != "pkg.torch.onnx.stack_trace"]
        node.ClearField("metadata_props")
        node.metadata_props.extend(kept)
    return exported, follow(nodes_at(site, plain, is_in), plain, exported)


EXPORTERS = {
    "torchscript": torchscript,
    "torchscript14": lambda *arguments: torchscript(*arguments, opset=14),
    "dynamo": dynamo,
    "dynamo23": lambda *arguments: dynamo(*arguments, opset=23),
}


def through_files(convert):
    def run(model, calibration, **settings):
        with tempfile.TemporaryDirectory() as folder:
            source, target = str(Path(folder, "source.onnx")), str(Path(folder, "target.onnx"))
            onnx.save(model, source)
            convert(source, target, calibration, **settings)
            return onnx.load(target)
    return run


def runtime_optimizer(level):
    @through_files
    def convert(source, target, _):
        options = ort.SessionOptions()
        options.graph_optimization_level, options.optimized_model_filepath = level, target
        options.intra_op_num_threads = 1
        ort.InferenceSession(source, options)
    return convert


def fuse_transformer(model, _):
    fused = optimizer.optimize_by_fusion(copy.deepcopy(model), "bert")
    fused.topological_sort()
    return fused.model


def to_float16(model, _):
    converted = optimizer.OnnxModel(float16.convert_float_to_float16(copy.deepcopy(model), keep_io_types=True))
    converted.topological_sort()
    return converted.model


class Calibration(quantization.CalibrationDataReader):
    def __init__(self, samples):
        self.samples = iter(samples)

    def get_next(self):
        return next(self.samples, None)


@through_files
def quantize(source, target, calibration, **settings):
    # A mask's huge values must stay out of the ranges, so in a model with one, only dense layers are quantized.
    if "attention_mask" in calibration[0]:
        settings.setdefault("op_types_to_quantize", ["MatMul", "Gemm"])
        constants = {tensor.name for tensor in onnx.load(source).graph.initializer}
        settings["nodes_to_exclude"] = [node.name for node in onnx.load(source).graph.node
                                        if node.op_type == "MatMul" and node.input[1] not in constants]
    quantization.quantize_static(source, target, Calibration(calibration), **settings)


@through_files
def quantize_dynamically(source, target, _):
    quantization.quantize_dynamic(source, target, weight_type=quantization.QuantType.QUInt8)


def to_4_bits(model, _):
    quantizer = MatMulNBitsQuantizer(copy.deepcopy(model), block_size=16, is_symmetric=False)
    quantizer.process()
    quantizer.model.topological_sort()
    return quantizer.model.model


UNSIGNED = dict(activation_type=quantization.QuantType.QUInt8, weight_type=quantization.QuantType.QUInt8)
TOOLS = {
    "": Tool(lambda model, _: model, "float32"),
    "slim": Tool(lambda model, _: onnxslim.slim(copy.deepcopy(model)), "float32"),
    "basic": Tool(runtime_optimizer(ort.GraphOptimizationLevel.ORT_ENABLE_BASIC), "float32"),
    "extended": Tool(runtime_optimizer(ort.GraphOptimizationLevel.ORT_ENABLE_EXTENDED), "float32"),
    "fused": Tool(fuse_transformer, "float32"),
    "float16": Tool(to_float16, "float16"),
    "qdq": Tool(lambda *arguments: quantize(*arguments, per_channel=True), "int8"),
    "qlinear": Tool(lambda *arguments: quantize(*arguments, quant_format=quantization.QuantFormat.QOperator,
                                                **UNSIGNED), "int8"),
    "dynamic": Tool(quantize_dynamically, "int8"),
    "int4": Tool(to_4_bits, "int4"),
}
