"""Random uses of onnxruntime's own operators, for onnxruntime_operators.py.

onnxruntime's CPU provider gives the answers. For what only its GPU providers run, a trial brings the formula of
onnxruntime's manual in NumPy, or a form of the same node that the CPU provider does run.
"""
import math
import random
from dataclasses import dataclass, field

import numpy as np
import onnx
import onnxruntime
from onnx import helper

pick = random.choice


@dataclass
class Fed:
    """An input of the model. `symbols` has a letter for each axis that may be open, and else a dot."""
    array: np.ndarray
    symbols: str = ""


@dataclass
class Trial:
    op: str
    inputs: list
    attributes: dict = field(default_factory=dict)
    outputs: tuple = (0,)
    answer: object = None
    domain: str = "com.microsoft"

    def __post_init__(self):
        # onnxruntime crashes on some nodes whose last input has no name.
        while self.inputs[-1] is None:
            self.inputs = self.inputs[:-1]

    def arrays(self):
        return [x.array if isinstance(x, Fed) else x for x in self.inputs]

    def node(self, prefix):
        return helper.make_node(
            self.op, ["" if x is None else f"{prefix}x{i}" for i, x in enumerate(self.inputs)],
            [f"{prefix}y{i}" if i in self.outputs else "" for i in range(max(self.outputs) + 1)],
            f"{prefix}{self.op}", domain=self.domain, **{k: v for k, v in self.attributes.items() if v is not None})

    def results(self):
        if self.answer:
            return self.answer(*self.arrays())
        feed = {f"x{i}": x for i, x in enumerate(self.arrays()) if x is not None}
        inputs = [declared(name, x) for name, x in feed.items()]
        # onnxruntime can't infer the type of MultiHeadAttention's scores.
        outputs = [helper.make_tensor_value_info("y3", onnx.TensorProto.FLOAT, None) if i == 3 else
                   onnx.ValueInfoProto(name=f"y{i}") for i in self.outputs]
        graph = helper.make_graph([self.node("")], "g", inputs, outputs)
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        options.log_severity_level = 4
        return onnxruntime.InferenceSession(model_of(graph).SerializeToString(), options).run(None, feed)


def declared(name, array, shape=None):
    return helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(array.dtype), shape or array.shape)


def model_of(graph):
    opsets = [helper.make_opsetid("", 16), helper.make_opsetid("com.microsoft", 1)]
    return helper.make_model(graph, ir_version=9, opset_imports=opsets)


def reals(*shape):
    return np.random.uniform(-1, 1, shape).astype(np.float32)


def integers(low, end, *shape):
    return np.random.randint(low, end, shape).astype(np.int32)


def maybe(value):
    return pick([value, None])


def run(op, *arrays, **attributes):
    return Trial(op, list(arrays), attributes).results()[0]


def sigmoid(x):
    return 1 / (1 + np.exp(-x))


def convolution():
    op, group = pick(["FusedConv", "FusedConv", "NhwcConv", "NhwcFusedConv"]), pick([1, 2])
    name, count = pick([("Relu", 0), ("Tanh", 0), ("Sigmoid", 0), ("LeakyRelu", 1), ("Clip", 2), ("HardSigmoid", 2)])
    attributes = dict(group=group, strides=maybe([2, 1]), kernel_shape=maybe([3, 2]))
    attributes |= pick([dict(pads=[1, 0, 2, 1], dilations=maybe([1, 2])), dict(auto_pad="SAME_LOWER")])
    inputs = [reals(2, 2 * group, 5, 4), reals(4, 2, 3, 2), maybe(reals(4))]
    if op != "NhwcConv":
        attributes |= dict(activation=name, activation_params=[0.3, 0.6][:count] or None)
        inputs.append(maybe(reals(*run("FusedConv", *inputs, **attributes).shape)))
    if op == "FusedConv":
        return Trial(op, [Fed(inputs[0], "B")] + inputs[1:3]
                     + [inputs[3] if inputs[3] is None else Fed(inputs[3], "B")],
                     attributes)
    last = [x if x is None or x.ndim < 4 or (i == 1 and op != "NhwcConv") else x.transpose(0, 2, 3, 1).copy()
            for i, x in enumerate(inputs)]
    return Trial(op, [Fed(last[0])] + last[1:], attributes,
                 answer=lambda *_: [run("FusedConv", *inputs, **attributes).transpose(0, 2, 3, 1)])


def gemm():
    name, names = pick([("Relu", ""), ("Softplus", ""), ("Softsign", ""), ("Elu", "alpha"), ("LeakyRelu", "alpha"),
                        ("Selu", "alpha gamma"), ("HardSigmoid", "alpha beta"), ("ThresholdedRelu", "alpha"),
                        ("ScaledTanh", "alpha beta"), ("ParametricSoftplus", "alpha beta")])
    attributes = dict(activation=name, transA=pick([0, 1]), transB=pick([0, 1]), alpha=maybe(0.5), beta=maybe(2.0))
    attributes |= {"activation_" + key: random.uniform(0.2, 0.9) for key in names.split()}
    return Trial("FusedGemm", [Fed(reals(3, 3)), reals(3, 3), maybe(reals(3))], attributes)


def matmul():
    flags = {name: pick([0, 1]) for name in pick([["transA", "transB"], ["transA", "transBatchA", "transBatchB"]])}
    shapes = [(2, 2, 2, 2)] * 2 if len(flags) > 2 else pick([[(2, 3, 3), (3, 3)], [(3,), (2, 3, 3)]])
    return Trial("FusedMatMul" if len(flags) > 2 else pick(["FusedMatMul", "TransposeMatMul"]),
                 [Fed(reals(*shape)) for shape in shapes], flags | dict(alpha=maybe(0.25)))


def activation():
    x, bias = Fed(3 * reals(2, 3, 4), "BT"), reals(4)

    def softmax(x, bias):
        powers = np.exp(x + bias)
        return [powers / powers.sum((1, 2), keepdims=True)]

    return pick([
        Trial("Gelu", [x]), Trial("BiasGelu", [x, bias]), Trial("FastGelu", [x, maybe(bias)]),
        Trial("QuickGelu", [x], dict(alpha=maybe(1.0))),
        Trial("GemmFastGelu", [x, reals(4, 4), bias], answer=lambda x, w, b: [run("FastGelu", x @ w, b)]),
        Trial("BiasSplitGelu", [x, bias], answer=lambda x, b: [(x + b)[..., :2] * run("Gelu", (x + b)[..., 2:])]),
        Trial("BiasAdd", [x, bias, Fed(reals(2, 3, 4), "BT")], answer=lambda x, b, skip: [x + b + skip]),
        Trial("BiasDropout", [x, bias, Fed(reals(2, 3, 4), "BT")], answer=lambda x, b, skip: [x + b + skip]),
        Trial("BiasSoftmax", [x, Fed(reals(1, 3, 4), ".T")], dict(axis=1, is_inner_broadcast=0), answer=softmax)])


def layer_norm():
    x, epsilon = Fed(reals(2, 3, 4), "BT"), dict(epsilon=maybe(0.1))
    skip = pick([Fed(reals(2, 3, 4), "BT"), Fed(reals(1, 3, 4), ".T"), Fed(reals(3, 4), "T")])
    outputs = pick([(0,), (0, 3)])
    return pick([
        Trial("SimplifiedLayerNormalization", [x, reals(4)], epsilon, pick([(0,), (0, 1)]), domain=""),
        Trial("SimplifiedLayerNormalization", [x, reals(3, 4)], dict(axis=1), domain=""),
        Trial("LayerNormalization", [x, reals(4), maybe(reals(4))], epsilon, domain=""),
        Trial("SkipLayerNormalization", [x, skip, reals(4), maybe(reals(4)), maybe(reals(4))], epsilon, outputs),
        Trial("SkipSimplifiedLayerNormalization", [x, skip, reals(4), maybe(reals(4))], epsilon, outputs)])


def embedding():
    segments = maybe(Fed(integers(0, 2, 2, 3), "BT"))
    positions = pick([None, Fed(integers(0, 5, 2, 3), "BT"), Fed(integers(0, 5, 1, 3), ".T")])
    return Trial("EmbedLayerNormalization",
                 [Fed(integers(0, 7, 2, 3), "BT"), segments, reals(7, 4), reals(5, 4),
                  segments and reals(2, 4), reals(4),
                  reals(4), maybe(Fed(integers(0, 2, 2, 3), "BT")), positions],
                 dict(epsilon=maybe(0.1)), pick([(0, 1), (0, 1, 2)]))


def group_norm():
    skip = pick([None, Fed(reals(2, 2, 3, 4), "BHW"), Fed(reals(2, 1, 1, 4), "B"), Fed(reals(2, 4), "B")])
    silu, last = pick([0, 1]), 1 if skip else pick([0, 1])

    def answer(x, gamma, beta, skip=None, bias=None):
        x = x if last else x.transpose(0, 2, 3, 1)
        if skip is not None:
            x = x + (skip if skip.ndim == 4 else skip[:, None, None]) + (0 if bias is None else bias)
        groups = x.reshape(2, -1, 2, 2).astype(np.float32)
        centred = groups - groups.mean((1, 3), keepdims=True)
        y = (centred / np.sqrt(groups.var((1, 3), keepdims=True) + 1e-5)).reshape(x.shape) * gamma + beta
        y = (y * sigmoid(y) if silu else y).astype(x.dtype)
        return [y if last else y.transpose(0, 3, 1, 2)] + [x] * (skip is not None)

    x = Fed(reals(2, 2, 3, 4), "BHW") if last else Fed(reals(2, 4, 2, 3), "B.HW")
    return Trial("SkipGroupNorm" if skip else "GroupNorm",
                 [x, reals(4), reals(4)] + ([skip, maybe(reals(4))] if skip else []),
                 dict(groups=2, activation=silu, channels_last=last), (0, 1) if skip else (0,), answer)


def key_filters(steps, keys, symbol):
    """A mask in one of its forms, a bias of the scores, and the attributes that concern them."""
    ends, starts = integers(1, keys + 1, 2), integers(0, 2, 2)
    raw = [Fed(integers(0, 2, 2, keys), "B" + symbol), Fed(integers(0, 2, 2, steps, keys), "BT" + symbol)]
    bias = pick([Fed(reals(2, 2, steps, keys), "B.T" + symbol), Fed(reals(1, 1, steps, keys), "..T" + symbol)])
    # The default of -10000 leaves the scores of a row that is all padding only three digits.
    attributes = dict(num_heads=2, unidirectional=pick([0, 1]), scale=maybe(0.7), mask_filter_value=pick([-3.0, -50.0]))
    return [None, Fed(ends, "B")] + raw + [Fed(np.concatenate([ends, starts]), "M")], maybe(bias), attributes


def attention():
    steps, cached, sizes = pick([1, 3]), pick([0, 0, 2]), maybe([4, 4, 6])
    sizes = None if cached else sizes
    masks, bias, attributes = key_filters(steps, steps + cached, "S" if cached else "T")
    columns = sum(sizes or [12])
    past = Fed(reals(2, 2, 2, cached, 2), ".B.P") if cached else None
    return Trial("Attention",
                 [Fed(reals(2, steps, 5), "BT"), reals(5, columns), reals(columns), pick(masks), past,
                  None if cached else bias],
                 attributes | dict(qkv_hidden_sizes=sizes), (0, 1) if cached or (not sizes and maybe(1)) else (0,))


def attention_for_gpus():
    x, weights, bias, past = reals(2, 3, 5), reals(5, 24), reals(24), reals(2, 2, 2, 2, 4)
    square, turned = integers(0, 2, 2, 1, 6, 6) | np.eye(6, dtype=np.int32), pick([2, 4])

    def shared(x, weights, bias, _, buffer, *rest):
        y, present = Trial("Attention", [x, weights, bias, None, buffer[..., :2, :].copy()], causal, (0, 1)).results()
        return [y, np.concatenate([present, buffer[..., 5:, :]], 3)]

    def rotary(x, weights, bias):
        angles = np.arange(3)[:, None] / 10000 ** (np.arange(0, turned, 2) / turned)
        query, key, value = np.split(x @ weights + bias, 3, 2)
        query, key = (run("RotaryEmbedding", part, np.array([0]), np.cos(angles).astype(x.dtype),
                          np.sin(angles).astype(x.dtype), num_heads=2, rotary_embedding_dim=turned)
                      for part in (query, key))
        return [run("MultiHeadAttention", query, key, value, **causal)]

    def megatron(x, weights, bias, mask, past):
        return Trial("Attention", [x, weights, bias, mask[:, 0, 2:5, :5].copy(), past],
                     dict(num_heads=2), (0, 1)).results()

    causal, first = dict(num_heads=2, unidirectional=1), [Fed(x, "BT"), weights, bias]
    return pick([
        Trial("Attention", first + [None, Fed(reals(2, 2, 2, 7, 4), ".B.P"), None, np.array([2], np.int32)],
              causal | dict(past_present_share_buffer=1), (0, 1), shared),
        Trial("Attention", first, causal | dict(do_rotary=1, rotary_embedding_dim=turned), answer=rotary),
        Trial("Attention", first + [Fed(square, "B"), Fed(past, ".B.P")], dict(num_heads=2), (0, 1), megatron)])


def multi_head():
    form, steps = pick(["self", "past", "cross", "heads", "qkv", "kv"]), pick([1, 3])
    fresh, symbol = (steps, "T") if form in ("self", "past", "qkv") else (4, "L")
    cached = 2 if form == "past" else 0
    masks, score_bias, attributes = key_filters(steps, fresh + cached, "S" if cached else symbol)
    query = Fed(reals(2, steps, 4), "BT")
    key, value = Fed(reals(2, fresh, 4), "B" + symbol), Fed(reals(2, fresh, 4), "B" + symbol)
    rest = [maybe(reals(12)), pick(masks[:4]), score_bias]
    if form in ("qkv", "kv"):
        parts = [query, key, value][form == "kv":]
        packed = Fed(np.stack([x.array.reshape(2, -1, 2, 2) for x in parts], 3), "B" + symbol)
        return Trial("MultiHeadAttention", ([packed, None, None] if form == "qkv" else [query, packed, None]) + rest,
                     attributes,
                     answer=lambda *_: Trial("MultiHeadAttention", [query, key, value] + rest, attributes).results())
    if form == "heads":
        key, value = (Fed(reals(2, 2, fresh, 2), "B.L") for _ in "kv")
    rest += [Fed(reals(2, 2, cached, 2), "B.P") for _ in "kv" if cached]
    outputs = (0,) if form == "heads" else pick([(0, 1, 2), (0, 1, 2, 3)] + [(0,)] * (not cached))
    if 3 in outputs:
        attributes["unidirectional"] = 0
    return Trial("MultiHeadAttention", [query, key, value] + rest, attributes, outputs)


def group_query():
    batch, steps, cached, room = pick([(2, 3, [0, 0], None), (2, 3, [0, 0], 0), (2, 3, [0, 0], 6), (2, 1, [3, 1], 3),
                                       (2, 1, [2, 4], 6), (1, 3, [2], 2), (1, 2, [3], 6)])
    total, rotary, (heads, shared) = max(cached) + steps, pick([0, 1]), pick([(2, 1), (2, 2), (4, 2)])
    depth = 16 if rotary else 8
    given = [Fed(reals(batch, steps, count * depth), "BT") for count in (heads, shared, shared)]
    given = pick([given, [Fed(np.concatenate([x.array for x in given], 2), "BT"), None, None]])
    past = [None if room is None else Fed(reals(batch, shared, room, depth), "B.P") for _ in "kv"]
    lengths = [Fed(np.array(cached, np.int32) + steps - 1, "B"), np.array(total, np.int32)]
    tables = [reals(8, 8) if rotary else None for _ in "cs"]
    extras = [maybe(Fed(integers(0, 5, batch, steps).astype(np.int64), "BT")) if rotary else None,
              maybe(Fed(reals(1, heads, steps, total), "..TS")), maybe(reals(heads))]
    return Trial("GroupQueryAttention", given + past + lengths + tables + extras,
                 dict(num_heads=heads, kv_num_heads=shared, do_rotary=rotary, rotary_interleaved=pick([0, 1]),
                      scale=maybe(0.5), softcap=maybe(0.8), local_window_size=maybe(2), smooth_softmax=maybe(1)),
                 (0, 1, 2))


def rotary():
    x, part = pick([Fed(reals(2, 3, 12), "BT"), Fed(reals(2, 2, 3, 6), "B.T")]), maybe(4)
    positions = pick([Fed(np.array([2])), Fed(integers(0, 6, 2, 3).astype(np.int64), "BT")])
    return Trial("RotaryEmbedding", [x, positions] + [reals(6, (part or 6) // 2) for _ in "cs"],
                 dict(interleaved=pick([0, 1]), rotary_embedding_dim=part, num_heads=2 if part else maybe(2)))


def position_bias():
    both = pick([0, 1])

    def gemma(angles, *parts):
        return [parts[i] * np.cos(angles[:, None]) + parts[i + 1] * np.sin(angles[:, None]) for i in (0, 2)]

    def bucket(ahead):
        count, distance = (4, abs(ahead)) if both else (8, max(-ahead, 0))
        exact = count // 2
        if distance >= exact:
            distance = min(exact + int(math.log(distance / exact) / math.log(7 / exact) * exact), count - 1)
        return distance + count * (both and ahead > 0)

    def relative(table, *_):
        return [table.reshape(2, 8)[None, :, [[bucket(key - query) for key in range(9)] for query in range(9)]]]

    def gated(x, x_bias, positions, weight, bias, eco):
        query = (x + x_bias).reshape(2, 3, 2, 2).transpose(0, 2, 1, 3)
        gates = sigmoid((query @ weight + bias).reshape(2, 2, 3, 2, 3).sum(-1))
        return [(gates[..., :1] * (gates[..., 1:] * eco - 1) + 2) * positions]

    return pick([
        Trial("GemmaRotaryEmbedding", [Fed(reals(2, 3, 4), "BT")] + [Fed(reals(2, 2, 3, 4), "B.T") for _ in range(4)],
              outputs=(0, 1), answer=gemma),
        Trial("RelativePositionBias", [Fed(reals(8, 2)), np.array(9), np.array(9)],
              dict(max_distance=7, is_bidirectional=both), answer=relative),
        Trial("GatedRelativePositionBias", [Fed(reals(2, 3, 4), "BT"), reals(4), Fed(reals(1, 2, 3, 3), "..TT"),
                                            reals(2, 6), reals(6), reals(1, 2, 1, 1)], dict(num_heads=2),
              answer=gated)])


def experts():
    name = pick(["relu", "gelu", "silu", "identity", "swiglu"])
    inner = 12 if name == "swiglu" else 6
    attributes = dict(activation_type=name, k=pick([1, 2]), normalize_routing_weights=pick([0, 1]))
    if name == "swiglu":
        attributes |= dict(swiglu_fusion=1, swiglu_limit=maybe(0.7), activation_alpha=maybe(1.7),
                           activation_beta=maybe(1.0))
    return Trial("MoE", [pick([Fed(reals(2, 3, 4), "BT"), Fed(reals(6, 4), "R")]), Fed(reals(6, 3), "R"),
                         reals(3, inner, 4), maybe(reals(3, inner)), reals(3, 4, 6), maybe(reals(3, 4))], attributes)


def packed_tokens():
    x, counts, weights, bias = reals(2, 3, 4), np.array([1, 3], np.int32), reals(4, 12), reals(12)
    offsets, sums = np.array([[0, 3, 4], [5, 1, 2]], np.int32), np.array([0, 1, 4], np.int32)
    is_token = np.arange(3) < counts[:, None]
    tokens, layout = Fed(x[is_token], "N"), [Fed(offsets, "BT"), Fed(sums, "M")]
    return pick([
        Trial("RestorePadding", [tokens, layout[0]], answer=lambda *_: [x * is_token[..., None]]),
        Trial("PackedAttention", [tokens, weights, bias] + layout, dict(num_heads=2),
              answer=lambda *_: [run("Attention", x, weights, bias, counts, num_heads=2)[is_token]]),
        Trial("PackedMultiHeadAttention", [tokens, tokens, tokens, bias] + layout, dict(num_heads=2),
              answer=lambda *_: [run("MultiHeadAttention", x, x, x, bias, counts, num_heads=2)[is_token]])])


def forerunner():
    x = Fed(reals(2, 3, 4), "BT")
    return pick([Trial("Trilu", [x, maybe(np.array(1))], dict(upper=maybe(0))),
                 Trial("ExpandDims", [x, np.array(pick([-1, 1]), np.int32)]),
                 Trial("GatherND", [x, np.array([[1, 2], [0, 1]])]),
                 Trial("Range", [np.array(1, np.int32), np.array(6, np.int32), maybe(np.array(2, np.int32))])])


KINDS = [convolution, gemm, matmul, activation, layer_norm, embedding, group_norm, attention, attention_for_gpus,
         multi_head, group_query, rotary, position_bias, experts, packed_tokens, forerunner]
