"""Writes pairs of ONNX files from PyTorch's networks: healthy ones, and ones with a fault in the source or in a tool's
settings. It needs torchvision, timm, transformers, onnxscript, onnxslim and onnxruntime.
"""
import contextlib
import io
import logging
import warnings

import numpy as np
import onnx
import torch
from onnx_runs import onnx_error
from onnx_tools import EXPORTERS, TOOLS, follow, quantize, to_float16
from pairs import HARM, Probe, Unfit, faulty_label, first_that_fits, healthy_label, require_harm, write_all, write_case
from torch import nn
from torch_faults import FAULTS, Port, Site, is_named
from torch_networks import ARCHITECTURES, build


@contextlib.contextmanager
def foreign_code():
    """The tools talk a lot, and refuse some models with exceptions of every kind."""
    try:
        with contextlib.redirect_stdout(io.StringIO()), contextlib.redirect_stderr(io.StringIO()):
            yield
    except Unfit:
        raise
    except Exception as error:
        raise Unfit(f"{type(error).__name__}: {' '.join(str(error).split())[:200]}") from error


def arrays(tensors):
    return {name: tensor.numpy() for name, tensor in tensors.items()}


class Original:
    """A network and its export, from which the pairs are made."""

    def __init__(self, name, model, inputs, folder, random):
        self.name, self.model, self.inputs, self.folder, self.random = name, model, inputs, folder, random
        self.example = inputs.draw(False)
        self.calibration = [arrays(inputs.draw(False)) for _ in range(16)]
        drawn = [inputs.draw(False), inputs.draw(True)]
        if "input_ids" not in self.example:
            drawn.append({name: 10 * tensor for name, tensor in inputs.draw(False).items()})
        with torch.no_grad():
            self.probes = [Probe(arrays(tensors), [model(*tensors.values()).numpy()]) for tensors in drawn]
        self.a, _ = self.export("torchscript", model)
        self.exports = {"torchscript": self.a}
        self.faithful("torchscript")

    def export(self, exporter, model, site=None):
        with foreign_code():
            return EXPORTERS[exporter](model, self.example, self.inputs.open_axes, site)

    def probes_for(self, precision):
        """Large inputs are beyond the range that a model of lower precision was made for."""
        return self.probes if precision == "float32" else self.probes[:2]

    def error(self, model, precision, **options):
        with foreign_code():
            return onnx_error(model, self.probes_for(precision), **options)

    def convert(self, tool, model):
        with foreign_code():
            converted = TOOLS[tool].convert(model, self.calibration)
        if tool and [node.op_type for node in converted.graph.node] == [node.op_type for node in model.graph.node]:
            raise Unfit("the tool changes nothing")
        return converted

    def write(self, fault, route, b, label, **more):
        folder = self.folder / f"{self.name}-{fault}-{route}"
        folder.mkdir()
        onnx.save(self.a, folder / "a.onnx")
        onnx.save(b, folder / "b.onnx")
        write_case(folder, self.probes_for(label["precision"]), a="a.onnx", b="b.onnx", architecture=self.name,
                   fault=fault, route=route, **label, **more)
        return folder

    def faithful(self, route):
        """B and its label. A fault is planted only on a route that does no harm of its own."""
        exporter, _, tool = route.partition("+")
        if exporter not in self.exports:
            self.exports[exporter], _ = self.export(exporter, self.model)
        b, precision = self.convert(tool, self.exports[exporter]), TOOLS[tool].precision
        return b, healthy_label(self.error(b, precision), precision)

    def healthy(self, route):
        return self.write("healthy", route, *self.faithful(route))

    def faulty(self, name, route):
        exporter, _, tool = route.partition("+")
        fault, precision = FAULTS[name], TOOLS[tool].precision
        with Port(self.model, self.example, self.random) as port:
            site = fault.plant(port)
            if precision != "float32":
                site = site._replace(calls=site.calls + site.later)
            with foreign_code(), torch.no_grad():
                if port.model(*self.example.values()).shape != self.probes[0].outputs[0].shape:
                    raise Unfit("the output has another shape")
            exported, nodes = self.export(exporter, port.model, site)
        require_harm(self.error(exported, precision), HARM[precision])
        b = self.convert(tool, exported)
        label = faulty_label(self.error(b, precision), precision, fault.causes, follow(nodes, exported, b))
        return self.write(name, route, b, label)

    def variant(self, model):
        return Original(self.name, model, self.inputs, self.folder, self.random)

    def quantized(self, **settings):
        with foreign_code():
            return quantize(self.a, self.calibration, **settings)

    def write_misquantized(self, name, b, nodes):
        """The fault is in the settings only if the same model does well with the usual ones."""
        self.faithful("torchscript+qdq")
        return self.write(name, "torchscript+qdq", b,
                          faulty_label(self.error(b, "int8"), "int8", ["quantization"], nodes))

    def with_range(self, name, tensor, low, high):
        limits = {"rmin": np.array(low, "float32"), "rmax": np.array(high, "float32")}
        b = self.quantized(per_channel=True, extra_options={"TensorQuantOverrides": {tensor: [limits]}})
        return self.write_misquantized(name, b, quantizers_of({tensor}, b))

    def some_product(self):
        products = [node for node in self.a.graph.node if node.op_type in ("Conv", "MatMul", "Gemm")
                    and node.input[1] in {tensor.name for tensor in self.a.graph.initializer}]
        return self.random.choice(products[1:]).input[0]


def quantizers_of(tensors, model):
    names = {tensor + suffix for tensor in tensors for suffix in ("_QuantizeLinear", "_DequantizeLinear")}
    return names & {node.name for node in model.graph.node}


def narrow_range(original):
    return original.with_range("narrow_range", original.some_product(), -0.1, 0.1)


def wide_range(original):
    return original.with_range("wide_range", original.some_product(), -1000, 1000)


def pixel_range(original):
    if "image" not in original.example:
        raise Unfit("no such module")
    return original.with_range("pixel_range", "image", 0, 255)


def quantized_mask(original):
    if "attention_mask" not in original.example:
        raise Unfit("no such module")
    b = original.quantized(per_channel=True, op_types_to_quantize=["MatMul", "Gemm", "Add"])
    huge = {tensor.name.removesuffix("_scale") for tensor in b.graph.initializer
            if tensor.name.endswith("_scale") and onnx.numpy_helper.to_array(tensor).max() > 1e30}
    return original.write_misquantized("quantized_mask", b, quantizers_of(huge, b))


def one_depthwise_scale(original):
    """Training leaves dead channels with a tiny variance, whose weights are huge once the normalization is folded."""
    port = Port(original.model, original.example, original.random)
    call = port.any(nn.Conv2d, lambda conv: conv.groups == conv.in_channels > 1)
    norm = next((norm.module for norm in port.all(nn.BatchNorm2d) if port.before(norm) is call), None)
    if norm is None:
        raise Unfit("no such module")
    norm.weight.data[0], norm.bias.data[0] = 300, -30000
    variant = original.variant(port.model)
    b = variant.quantized(per_channel=False)
    _, nodes = variant.export("torchscript", port.model, Site([call]))
    return variant.write_misquantized("one_depthwise_scale", b, follow(nodes, variant.a, b))


def large_squares(original):
    """Language models have activations in the thousands, and an RMS normalization squares them."""
    port = Port(original.model, original.example, original.random)
    call = port.all(where=is_named("RMSNorm", "T5LayerNorm"))[0]
    table = port.all(nn.Embedding)[0].module
    table.weight = nn.Parameter(1000 * table.weight)
    variant = original.variant(port.model)
    b = to_float16(variant.a, None)
    _, nodes = variant.export("torchscript", port.model, Site([call]))
    label = faulty_label(variant.error(b, "float16", in_float16=True), "float16", ["overflow"], nodes)
    return variant.write("large_squares", "torchscript+float16", b, label, in_float16=True)


def write_pairs(library, name, index, folder, random, log):
    def shuffled(items):
        return random.sample(list(items), len(items))

    original = Original(name, *build(library, name), folder, random)
    optimized = ["torchscript+slim", "torchscript+basic", "torchscript+extended", "torchscript+fused"]
    exported = ["dynamo", "dynamo23", "dynamo+slim", "torchscript14"]
    quantized = ["torchscript+qdq", "torchscript+qlinear", "torchscript+dynamic", "torchscript+int4"]
    for routes in [optimized + exported, ["torchscript+float16"] if index % 2 else exported, quantized]:
        routes = [route for route in routes if not (folder / f"{name}-healthy-{route}").exists()]
        first_that_fits([(route,) for route in shuffled(routes)], original.healthy, log)

    faults = sorted(shuffled(FAULTS), key=lambda fault: FAULTS[fault].is_common and random.random() < 0.7)
    for routes in [["torchscript"], exported[:2], optimized[:3], ["torchscript+float16", *quantized[::2]]]:
        route = first_that_fits([(route,) for route in shuffled(routes)], lambda r: original.faithful(r) and r, log)
        if route is None:
            continue
        # Only tracing bakes a size without a word.
        candidates = [(fault, route) for fault in faults if "dynamo" not in route or not fault.startswith("traced")]
        if pair := first_that_fits(candidates, original.faulty, log):
            faults.remove(pair.name.split("-")[1])

    settings = shuffled([quantized_mask, one_depthwise_scale, large_squares])
    settings[index % 2 * 3:index % 2 * 3] = shuffled([narrow_range, wide_range, pixel_range])
    first_that_fits([(plant.__name__, plant) for plant in settings], lambda _, plant: plant(original), log)


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    logging.disable(logging.ERROR)
    torch._C._jit_set_onnx_log_enabled(False)
    torch.set_num_threads(1)
    write_all(__doc__, list(ARCHITECTURES), write_pairs)
