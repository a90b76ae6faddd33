"""Holds ONNX's rarer operators, with random attributes, against onnxruntime and PyTorch.

    onnx_operators.py build/axiscope [FAMILY...]       in a Python that has onnx, onnxruntime and torchvision
    onnx_operators.py --store                          writes a few cases of each family, with answers, for the suite

Each family is one model. It is run with fixed and with open extents, with and without passes, and exported at several
opsets for onnxruntime. Where PyTorch has the operator, the answer is PyTorch's.
"""
import itertools
import operator
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
import torch
import torch.nn.functional as F
import torchvision
from onnx import helper, numpy_helper

OP = operator.attrgetter("op")
RTOL, ATOL = 1e-4, 3e-5
random = np.random.default_rng(0)
tensor = torch.from_numpy
onnxruntime.set_default_logger_severity(3)


def reals(*shape, spread=1):
    return random.uniform(-spread, spread, shape).astype("f4")


def number(least, most):
    return int(random.integers(least, most + 1))


def numbers(least, most, count):
    return [number(least, most) for _ in range(count)]


class Case:
    """Arrays become inputs, and lists and numbers constants. Without an answer, onnxruntime's counts."""

    def __init__(self, op, operands, answer=None, outputs=1, **attributes):
        self.op, self.operands, self.attributes = op, operands, attributes
        self.answers = [answer.numpy()] if answer is not None else [None] * outputs
        if answer is None:
            model, feeds = model_of([self], 21)
            self.answers = in_runtime(model.SerializeToString(), feeds)


def grid_samples():
    for mode, outside, align, rank in itertools.product(["linear", "nearest", "cubic"],
                                                        ["zeros", "border", "reflection"], [0, 1], [2, 3]):
        if (mode, rank) != ("cubic", 3):
            x, grid = reals(2, 2, *numbers(1, 4, rank)), reals(2, *numbers(2, 3, rank), rank, spread=3)
            answer = F.grid_sample(tensor(x), tensor(grid), mode if mode == "nearest" else "bi" + mode,
                                   outside, align == 1)
            yield Case("GridSample", [x, grid], answer, mode=mode, padding_mode=outside, align_corners=align)


def affine_grids():
    for align, rank, least in itertools.product([0, 1], [2, 3], [1, 2]):
        matrices, size = reals(2, rank, rank + 1), [2, 3, least, *numbers(2, 4, rank - 1)]
        answer = F.affine_grid(tensor(matrices), size, align == 1)
        yield Case("AffineGrid", [matrices, size], answer, align_corners=align)


def deformable_convolutions():
    for groups, offset_groups, masked in itertools.product([1, 2], [1, 2, 4], [False, True]):
        size, strides, dilations, pads = numbers(1, 3, 2), numbers(1, 2, 2), numbers(1, 2, 2), numbers(0, 1, 2)
        x, weights, bias = reals(2, 4, 5, 6), reals(2, 4 // groups, *size), reals(2)
        cells = F.conv2d(tensor(x), tensor(weights), None, strides, pads, dilations, groups).shape[2:]
        taps = offset_groups * size[0] * size[1]
        offsets, mask = reals(2, 2 * taps, *cells, spread=2), reals(2, taps, *cells)
        answer = torchvision.ops.deform_conv2d(tensor(x), tensor(offsets), tensor(weights), tensor(bias), strides, pads,
                                               dilations, tensor(mask) if masked else None)
        yield Case("DeformConv", [x, weights.tolist(), offsets, bias, *[mask] * masked], answer, strides=strides,
                   dilations=dilations, pads=pads * 2, group=groups, offset_group=offset_groups)


def regions(count):
    corners = reals(count, 2, spread=7) + 4
    return np.hstack([corners, corners + reals(count, 2, spread=6) + 5]), random.integers(0, 2, count)


def region_alignments(ratios=(1, 2)):
    for mode, half, ratio in itertools.product(["avg", "max"], [False, True], ratios):
        x, (boxes, items), size = reals(2, 2, 6, 7), regions(6), numbers(1, 3, 2)
        rows = tensor(np.hstack([items[:, None].astype("f4"), boxes]))
        answer = torchvision.ops.roi_align(tensor(x), rows, size, 0.75, ratio, half) if mode == "avg" else None
        yield Case("RoiAlign", [x, boxes, items], answer, mode=mode, sampling_ratio=ratio, spatial_scale=0.75,
                   output_height=size[0], output_width=size[1],
                   coordinate_transformation_mode="half_pixel" if half else "output_half_pixel")


def adaptive_regions():
    yield from region_alignments([0])
    for count in (8, 8, 8, 0):
        x, (boxes, items), size = reals(2, 2, 6, 7), regions(count), numbers(1, 4, 2)
        rows = np.hstack([items[:, None].astype("f4"), boxes.round()])
        yield Case("MaxRoiPool", [x, rows], torchvision.ops.roi_pool(tensor(x), tensor(rows), size, 0.5),
                   pooled_shape=size, spatial_scale=0.5)


def transform_of(x, length, axis, inverse, onesided):
    signal = torch.view_as_complex(tensor(x).double()) if x.shape[-1] == 2 else tensor(x[..., 0]).double()
    function = [[torch.fft.fft, torch.fft.rfft], [torch.fft.ifft, torch.fft.irfft]][inverse][onesided]
    result = function(signal, length, axis % x.ndim)
    answer = torch.view_as_real(result.resolve_conj()) if result.is_complex() else result[..., None]
    return Case("DFT", [x, length, axis], answer.float(), inverse=inverse, onesided=onesided)


KINDS_OF_TRANSFORM = [(1, 0, 0), (1, 0, 1), (2, 0, 0), (1, 1, 0), (2, 1, 0), (2, 1, 1)]


def transforms():
    for (parts, inverse, onesided), length in itertools.product(KINDS_OF_TRANSFORM, [None, 3, 4, 9, 16]):
        yield transform_of(reals(2, 5, 4, parts), length, int(random.choice([0, 1, 2, -2, -3])), inverse, onesided)


def long_transforms():
    for (parts, inverse, onesided), length in itertools.product(KINDS_OF_TRANSFORM, [1024, 523, 2 * 521, 1001]):
        yield transform_of(reals(1, number(500, 1100), parts, spread=0.1), length, 1, inverse, onesided)


def spectrograms():
    for onesided, windowed, rank in itertools.product([0, 1], [False, True], [2, 3]):
        length, step, parts = number(2, 9), number(1, 5), 2 if rank == 3 and not onesided else 1
        x, window = reals(2, 19, parts), reals(length) if windowed else np.ones(length, "f4")
        signal = torch.view_as_complex(tensor(x)) if parts == 2 else tensor(x[..., 0])
        answer = torch.stft(signal, length, step, None, tensor(window), False,
                            onesided=onesided == 1, return_complex=True)
        yield Case("STFT", [x if rank == 3 else x[..., 0], step, *([window] if windowed else [None, length])],
                   torch.view_as_real(answer).transpose(1, 2), onesided=onesided)
    for op, periodic in itertools.product(["HannWindow", "HammingWindow", "BlackmanWindow"], [0, 1]):
        yield Case(op, [number(2, 70)], periodic=periodic)
    for bands, length, rate in [(5, 32, 8000), (12, 17, 16000), (9, 100, 22050)]:
        yield Case("MelWeightMatrix", [bands, length, rate, float(number(0, 200)), float(number(2000, 3900))])


def losses():
    for reduction, weighted, ignored, rank in itertools.product(["none", "sum", "mean"], [0, 1],
                                                                [None, -100, 1], [0, 2]):
        cells = numbers(1, 3, rank)
        x, labels, weights = reals(3, 4, *cells, spread=3), random.integers(0, 4, (3, *cells)), reals(4) + 2
        labels.flat[:2] = [ignored or 0, 2]
        op, function = [("NegativeLogLikelihoodLoss", F.nll_loss),
                        ("SoftmaxCrossEntropyLoss", F.cross_entropy)][number(0, 1)]
        answer = function(tensor(x), tensor(labels), tensor(weights) if weighted else None, reduction=reduction,
                          ignore_index=ignored or -100)
        yield Case(op, [x, labels, *[weights] * weighted], answer, reduction=reduction, ignore_index=ignored)


def determinants():
    for shape in [(1, 1), (2, 2, 2), (4, 4), (2, 3, 3, 3), (7, 7), (0, 2, 2)]:
        for x in (reals(*shape), reals(*shape).round()):
            yield Case("Det", [x], torch.linalg.det(tensor(x).double()).float())


def running_products():
    for axis, exclusive, reverse in itertools.product([0, -1], [0, 1], [0, 1]):
        x = reals(5, 9, spread=2) if number(0, 1) else random.integers(-3, 4, (5, 9))
        values = tensor(x).flip(axis) if reverse else tensor(x)
        if exclusive:
            values = values.roll(1, axis).index_fill(axis, torch.tensor([0]), 1)
        answer = values.cumprod(axis)
        yield Case("CumProd", [x, axis], answer.flip(axis) if reverse else answer, exclusive=exclusive, reverse=reverse)


def selections():
    for axis in (0, 1, -1):
        yield Case("Hardmax", [reals(3, 4, 2, spread=2).round()], axis=axis)
        yield Case("EyeLike", [reals(*numbers(1, 4, 2))], k=axis, dtype=[None, 6, 1][axis])
        yield Case("Compress", [reals(3, 4, 3), [True, False, True]], axis=axis or None)
        yield Case("CenterCropPad", [reals(4, 5, 3), numbers(1, 8, 2)], axes=[axis, 2 if axis == 0 else 0])
    for batch in (0, 1):
        yield Case("ReverseSequence", [reals(4, 4, 2), np.array([4, 1, 2, 3])], batch_axis=batch, time_axis=1 - batch)
    pool = [0, 1, 2, 0, 1, 1, 1, 2, 0, 0, 1, 2, 1, 1, 0]
    for mode, shape in itertools.product(["TF", "IDF", "TFIDF"], [(9,), (2, 8), (2, 2)]):
        least = number(1, 2)
        yield Case("TfIdfVectorizer", [random.integers(0, 3, shape)], mode=mode, pool_int64s=pool,
                   ngram_counts=[0, 3, 9],
                   ngram_indexes=random.permutation(8).tolist(), weights=(reals(8) + 2).tolist(), min_gram_length=least,
                   max_gram_length=number(least, 3), max_skip_count=number(0, 3))


def distinct_values():
    for (shape, axis), is_sorted in itertools.product(
            [((3, 4), None), ((0,), None), ((9,), 0), ((12, 3), 0), ((1, 9, 2), -2), ((5, 30), 1)], [0, 1]):
        yield Case("Unique", [random.integers(-1, 1 if axis is not None else 4, shape).astype("f4")], outputs=4,
                   axis=axis, sorted=is_sorted)
    for axis in (None, 1):
        yield Case("Compress", [reals(3, 6), reals(5) > 0], axis=axis)


# The shapes in these depend on values, so exported code can't hold them.
VALUE_DEPENDENT = [adaptive_regions, distinct_values]
FAMILIES = [grid_samples, affine_grids, deformable_convolutions, region_alignments, transforms, long_transforms,
            spectrograms, losses, determinants, running_products, selections, *VALUE_DEPENDENT]


def model_of(cases, opset=None, is_open=False):
    def declared(name, array, shape):
        return helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(array.dtype), shape)

    nodes, inputs, outputs, constants, feeds = [], [], [], [], {}
    for index, case in enumerate(cases):
        names = ["" if operand is None else f"x{index}_{place}" for place, operand in enumerate(case.operands)]
        for name, operand in zip(names, case.operands):
            if isinstance(operand, np.ndarray):
                feeds[name] = operand
                # These need the extents of a slice or of a matrix.
                count = {"Unique": 0, "Det": operand.ndim - 2}.get(case.op, operand.ndim) if is_open else 0
                inputs.append(declared(name, operand, [f"{name}_{axis}" if axis < count else extent
                                                       for axis, extent in enumerate(operand.shape)]))
            elif operand is not None:
                array = np.array(operand)
                constants.append(numpy_helper.from_array(array.astype("f4") if array.dtype == "f8" else array, name))
        results = [f"y{index}_{place}" for place in range(len(case.answers))]
        nodes.append(helper.make_node(case.op, names, results, **case.attributes))
        outputs += [onnx.ValueInfoProto(name=name) for name in results]
    opset = opset or (26 if cases[0].op == "CumProd" else 21)
    graph = helper.make_graph(nodes, "operators", inputs, outputs, constants)
    return helper.make_model(graph, ir_version=10, opset_imports=[helper.make_opsetid("", opset)]), feeds


def in_runtime(model, feeds):
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = 1, 4
    session = onnxruntime.InferenceSession(model, options)
    return session.run(None, {value.name: feeds[value.name] for value in session.get_inputs()})


def faults_of(cases, results):
    wanted = [(case, answer) for case in cases for answer in case.answers]
    for (case, want), got in zip(wanted, results, strict=True):
        about = f"{case.op} {[getattr(operand, 'shape', operand) for operand in case.operands]} {case.attributes}"
        if (got.dtype, got.shape) != (want.dtype, want.shape):
            yield f"{about} gives {got.dtype}{got.shape}, not {want.dtype}{want.shape}"
        elif not np.allclose(got, want, RTOL, ATOL, equal_nan=True):
            yield f"{about} is off by {np.abs(got - want).max()}"


def axiscope(*words):
    done = subprocess.run([sys.argv[1], *map(str, words)], capture_output=True, text=True)
    if done.returncode:
        raise RuntimeError(done.stderr)


def check(family, folder):
    cases, is_wrong = list(family()), False
    for is_open, way in itertools.product([False, True], ["none", "default", 13, 17, 21, 23]):
        model, feeds = model_of(cases, is_open=is_open)
        onnx.save(model, folder / "model.onnx")
        np.savez(folder / "in.npz", **feeds)
        try:
            if isinstance(way, str):
                axiscope("run", folder / "model.onnx", "--input", folder / "in.npz", "--passes", way, "-o", folder)
                results = [np.load(folder / f"output_{index}.npy") for index in range(len(model.graph.output))]
            else:
                axiscope("export", folder / "model.onnx", "--target", "onnx", "--opset", way, "-o", folder / "out.onnx")
                onnx.checker.check_model(folder / "out.onnx", full_check=True)
                results = in_runtime(folder / "out.onnx", feeds)
            faults = [f"WRONG {fault}" for fault in faults_of(cases, results)]
        except Exception as error:
            is_refusal = isinstance(way, int) and type(error) is RuntimeError
            faults = [f"{'refused' if is_refusal else 'WRONG'} {' '.join(str(error).split())[:300]}"]
        for fault in faults:
            print(f"{family.__name__}, {'open' if is_open else 'fixed'}, {way}: {fault}")
            is_wrong |= fault.startswith("WRONG")
    print(f"{family.__name__}: {len(cases)} cases", flush=True)
    return is_wrong


def store(folder, families):
    """The arrays go into one file, beside the model."""
    cases = []
    for _, group in itertools.groupby(sorted((case for family in families for case in family()), key=OP), OP):
        alike = list(group)
        cases += [alike[index] for index in sorted(random.permutation(len(alike))[:len(alike) // 6 + 2])]
    model, feeds = model_of(cases, 26)
    folder.mkdir(parents=True, exist_ok=True)
    onnx.save(model, folder / "model.onnx")
    answers = [answer for case in cases for answer in case.answers]
    np.savez_compressed(folder / "arrays.npz", **feeds,
                        **{output.name: answer for output, answer in zip(model.graph.output, answers)})


if __name__ == "__main__":
    if sys.argv[1] == "--store":
        data = Path(__file__).parent.parent / "data/onnx_operators"
        store(data / "fixed", [family for family in FAMILIES if family not in [long_transforms, *VALUE_DEPENDENT]])
        store(data / "value-dependent", VALUE_DEPENDENT)
        sys.exit()
    chosen = [family for family in FAMILIES if family.__name__ in sys.argv[2:]] or FAMILIES
    with tempfile.TemporaryDirectory() as scratch:
        sys.exit(any([check(family, Path(scratch)) for family in chosen]))
