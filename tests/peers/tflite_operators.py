"""TensorFlow Lite graphs for tflite_cases.py that the converter doesn't write, or not on request."""
import struct

import numpy as np

from tflite_files import Subgraph, schema

random = np.random.default_rng(7)
SAME, VALID = 0, 1
RELU, RELU_N1_TO_1, RELU6, TANH = 1, 2, 3, 4


def reals(*shape):
    return random.normal(0, 0.5, shape).astype("float32")


def stored(dtype, *shape):
    return random.integers(max(np.iinfo(dtype).min, -127), min(np.iinfo(dtype).max, 255), shape).astype(dtype)


def rare():
    graph = Subgraph()
    x = graph.input(reals(2, 5, 6, 2) * 3)
    window = {"stride_h": 2, "stride_w": 1, "filter_height": 2, "filter_width": 3}
    ids = graph.input(np.int32([3, 0, 1]))
    for name, y in {
        "l2-pool": graph.add("L2_POOL_2D", x, padding=SAME, **window),
        "max-pool": graph.add("MAX_POOL_2D", x, padding=VALID, fused_activation_function=RELU_N1_TO_1, **window),
        "l2-norm": graph.add("L2_NORMALIZATION", x, fused_activation_function=0),
        "relu-0-1": graph.add("RELU_0_TO_1", x),
        "relu-1-1": graph.add("RELU_N1_TO_1", x),
        "softmax": graph.add("SOFTMAX", x, beta=0.5),
        "reshape": graph.add("RESHAPE", x, new_shape=[3, -1]),
        "rows": graph.add("FULLY_CONNECTED", x, reals(3, 12), None, fused_activation_function=RELU6),
        "lookup": graph.add("EMBEDDING_LOOKUP", ids, reals(4, 3)),
        "int8-lookup": graph.add("EMBEDDING_LOOKUP", ids, graph.constant(stored("int8", 4, 3), scale=0.1)),
        "update": graph.add("DYNAMIC_UPDATE_SLICE", x, reals(1, 2, 3, 2), graph.input(np.int32([1, 9, -1, 0]))),
        "diagonal": graph.add("MATRIX_DIAG", graph.input(reals(2, 3))),
    }.items():
        graph.output(y, name)
    kept = graph.tensor("int32")
    graph.add("NON_MAX_SUPPRESSION_V4", graph.input(reals(30, 4)), graph.input(reals(30)), 12, 0.2, 0.1, result=kept)
    graph.table.operators[-1].outputs.append(graph.tensor("int32"))
    graph.output(kept, "suppression")
    return graph


def mediapipe():
    graph = Subgraph()
    custom = ("Convolution2DTransposeBias", struct.pack("<3i", 1, 2, 2))
    graph.output(graph.add("CUSTOM", graph.input(reals(1, 4, 6, 2)), reals(3, 2, 2, 2), reals(3), custom=custom,
                           result=graph.tensor(shape=(1, 8, 12, 3))), "y")
    return graph


def recurrent():
    graph = Subgraph()
    x = graph.input(reals(2, 14, 3))

    def state(batch):
        return graph.tensor(shape=(batch, 4), isVariable=True)

    def lstm(has_input_gate=True, has_peepholes=False, bias=0, time_major=False, activation=TANH, cell_clip=0,
             first=None):
        def gates(*shape, count=4, shift=0):
            return [reals(*shape) + shift if i > 0 or has_input_gate else None for i in range(count)]
        batch = 14 if time_major else 2
        return graph.add("UNIDIRECTIONAL_SEQUENCE_LSTM", x, *gates(4, 3), *gates(4, 4),
                         *(gates(4, count=3) if has_peepholes else [None] * 3), *gates(4, shift=bias), None, None,
                         *(first() if first else state(batch) for _ in range(2)), cell_clip=cell_clip,
                         fused_activation_function=activation, time_major=time_major)

    for name, y in {
        "clipped": lstm(bias=2, cell_clip=1.5),
        "peepholes": lstm(has_peepholes=True, time_major=True),
        "coupled": lstm(has_input_gate=False, has_peepholes=True),
        "relu": lstm(activation=RELU),
        "given-state": lstm(first=lambda: graph.add("DEQUANTIZE", reals(2, 4).astype("float16"), result=state(2))),
        "plain": graph.add("UNIDIRECTIONAL_SEQUENCE_RNN", x, reals(4, 3), reals(4, 4), reals(4), state(2),
                           fused_activation_function=TANH),
    }.items():
        graph.output(y, name)
    return graph


def sparse_constant(graph, dense, block, index_type):
    """Compresses the columns of a matrix, in blocks of `block` rows and columns."""
    rows, columns = dense.shape[0] // block[0], dense.shape[1] // block[1]
    blocks = dense.reshape(rows, block[0], columns, block[1]).swapaxes(1, 2)
    is_kept = blocks.any(axis=(2, 3))
    blocked = [axis for axis in (0, 1) if block[axis] > 1]
    levels = [schema.DimensionMetadataT() for _ in range(2 + len(blocked))]
    for level, size in zip(levels, [rows, 0, *(block[axis] for axis in blocked)]):
        level.denseSize = size
    levels[1].format = schema.DimensionType.SPARSE_CSR
    for field, values in {"arraySegments": [0, *is_kept.sum(1).cumsum()], "arrayIndices": is_kept.nonzero()[1]}.items():
        vector = getattr(schema, index_type + "T")()
        vector.values = [int(value) for value in values]
        vars(levels[1]).update({field: vector, field + "Type": getattr(schema.SparseIndexVector, index_type)})
    sparsity = schema.SparsityParametersT()
    sparsity.traversalOrder, sparsity.blockMap, sparsity.dimMetadata = list(range(len(levels))), blocked, levels
    return graph.tensor(dense.dtype, dense.shape, data=blocks[is_kept], sparsity=sparsity)


def sparse():
    graph = Subgraph()
    x = graph.input(reals(6, 8))
    for block, index_type in {(1, 1): "Uint8Vector", (1, 4): "Uint16Vector", (2, 2): "Int32Vector"}.items():
        dense = reals(6, 8) * np.kron(random.random((6 // block[0], 8 // block[1])) < 0.5, np.ones(block, "float32"))
        weights = graph.add("DENSIFY", sparse_constant(graph, dense, block, index_type))
        graph.output(graph.add("ADD", x, weights), f"blocks-{block[0]}x{block[1]}")
    return graph


def branches():
    graph = Subgraph()
    x = graph.input(reals(2, 3))
    sides = [Subgraph(graph.model), Subgraph(graph.model)]
    for side, builtin in zip(sides, ["MUL", "SUB"]):
        side.output(side.add(builtin, side.input(reals(2, 3)), reals(3), result=side.tensor(shape=(2, 3))))
    for truth in (True, False):
        graph.output(graph.add("IF", graph.input(np.array([truth])), x, then_subgraph_index=1, else_subgraph_index=2),
                     str(truth).lower())
    graph.output(graph.add("STABLEHLO_COMPOSITE", x, result=graph.tensor(shape=(2, 3))), "composite")
    options = schema.StableHLOCompositeOptionsT()
    vars(options).update(name="scaled", decompositionSubgraphIndex=1, compositeAttributes=[0])
    vars(graph.table.operators[-1]).update(builtinOptions2=options,
                                           builtinOptions2Type=schema.BuiltinOptions2.StableHLOCompositeOptions)
    return graph


def dynamic_range():
    """Rows of very different sizes show whether each is rounded on its own."""
    graph = Subgraph()
    x = graph.input(reals(2, 3, 4, 8) * np.float32([1, 20]).reshape(2, 1, 1, 1) + 0.3)

    def weights(*shape, scales=1, axis=0):
        return graph.constant(stored("int8", *shape), scale=random.uniform(0.002, 0.01, scales), axis=axis)

    window = {"padding": SAME, "stride_h": 1, "stride_w": 2}
    for name, y in {
        "symmetric": graph.add("FULLY_CONNECTED", x, weights(3, 8), reals(3), keep_num_dims=True),
        "asymmetric": graph.add("FULLY_CONNECTED", x, weights(3, 8, scales=3), None, asymmetric_quantize_inputs=True),
        "conv": graph.add("CONV_2D", x, weights(3, 2, 2, 8, scales=3), reals(3), **window),
        "conv-one-scale": graph.add("CONV_2D", x, weights(3, 2, 2, 8), reals(3), **window),
        "depthwise": graph.add("DEPTHWISE_CONV_2D", x, weights(1, 2, 2, 8, scales=8, axis=3), reals(8), **window,
                               depth_multiplier=1),
        "deconv": graph.add("TRANSPOSE_CONV", [2, 3, 8, 3], weights(3, 2, 2, 8, scales=3), x, **window),
        # With two batch axes, the interpreter's kernel takes the wrong rows' scales.
        "product": graph.add("BATCH_MATMUL", graph.input(reals(2, 4, 8)), weights(8, 3),
                             asymmetric_quantize_inputs=True),
    }.items():
        graph.output(y, name)
    return graph


def integers():
    """Each result is one rounding away from the inputs."""
    graph = Subgraph()
    window = {"padding": SAME, "stride_h": 2, "stride_w": 1}
    for dtype, zero in {"uint8": 120, "int8": -9}.items():
        def result(scale):
            return graph.tensor(dtype, scale=scale, zero=zero)

        def bias(count):
            return graph.constant(random.integers(-999, 999, count), scale=0.02 * 0.01)

        x = graph.input(stored(dtype, 1, 4, 5, 4), scale=0.02, zero=zero)
        weights = graph.constant(stored(dtype, 3, 2, 2, 4), scale=0.01, zero=max(zero, 0))
        cases = {
            "conv": graph.add("CONV_2D", x, weights, bias(3), result=result(0.05), fused_activation_function=RELU,
                              **window),
            "pad": graph.add("PAD", x, [[0, 0], [1, 0], [0, 2], [0, 0]], result=result(0.02)),
            "concat": graph.add("CONCATENATION", x, x, axis=2, result=result(0.02)),
            "blocks": graph.add("SPACE_TO_BATCH_ND", x, [2, 2], [[0, 0], [1, 0]], result=result(0.02)),
            "requantize": graph.add("QUANTIZE", x, result=result(0.033)),
        }
        if dtype == "uint8":
            other = graph.input(stored(dtype, 1, 4, 5, 4), scale=0.01317, zero=7)
            cases["rescaling-concat"] = graph.add("CONCATENATION", x, other, axis=3, result=result(0.02))
        else:
            cases["rescaling-copy"] = graph.add("RESHAPE", x, [4, 20], result=result(0.04))
            cases["other-bias-scale"] = graph.add(
                "CONV_2D", x, graph.constant(stored(dtype, 3, 1, 1, 4), scale=[0.01, 0.02, 0.007]),
                graph.constant([900, -700, 500], scale=[0.001] * 3), result=result(0.05), **window)
            nibbles = graph.tensor("int4", (3, 2, 2, 4), data=stored("uint8", 24), scale=[0.01] * 3)
            cases["int4"] = graph.add("CONV_2D", x, nibbles, bias(3), result=result(0.005), **window)
        for name, y in cases.items():
            graph.output(y, f"{dtype}/{name}")
    return graph


def lstm_variants():
    graph = Subgraph()
    x = graph.input(reals(2, 6, 3))

    def lstm(width=None, has_input_gate=True, has_peepholes=False, has_shift=False, normalizes=False, **options):
        def gates(*shape, count=4):
            return [reals(*shape) if i > 0 or has_input_gate else None for i in range(count)]
        batch = 6 if options.get("time_major") else 2
        return graph.add("UNIDIRECTIONAL_SEQUENCE_LSTM", x, *gates(4, 3), *gates(4, width or 4),
                         *(gates(4, count=3) if has_peepholes else [None] * 3), *gates(4),
                         reals(width, 4) if width else None, reals(width) if has_shift else None,
                         *(graph.tensor(shape=(batch, size), isVariable=True) for size in (width or 4, 4)),
                         *(gates(4) if normalizes else []), **{"fused_activation_function": TANH, **options})

    for name, y in {
        "projected": lstm(width=2),
        "clipped": lstm(width=5, has_shift=True, proj_clip=0.3, cell_clip=0.4, time_major=True),
        "normalized": lstm(normalizes=True, has_peepholes=True, proj_clip=0.01),
        "coupled": lstm(width=3, normalizes=True, has_input_gate=False, has_peepholes=True),
        "relu": lstm(width=2, fused_activation_function=RELU),
    }.items():
        graph.output(y, name)
    return graph


def stored_numbers():
    """Kernels that read stored numbers otherwise than their tensors say."""
    graph = Subgraph()
    x = graph.input(reals(1, 2, 2, 4))
    image = graph.input(stored("int8", 1, 4, 4, 1) // 4 * 4, scale=0.02, zero=-9)
    window = {"padding": VALID, "stride_h": 2, "stride_w": 2}

    def unsigned(*shape):
        return graph.constant(stored("int8", *shape).view("uint8"), scale=0.01)

    def rescaled(builtin, *inputs, **options):
        return graph.add(builtin, image, *inputs, result=graph.tensor("int8", scale=0.05, zero=3), **options)

    for name, y in {
        "lookup": graph.add("EMBEDDING_LOOKUP", graph.input(np.int32([3, 0])), unsigned(4, 3)),
        "dense": graph.add("FULLY_CONNECTED", x, unsigned(3, 4), None, keep_num_dims=True),
        "conv": graph.add("CONV_2D", x, unsigned(3, 2, 2, 4), reals(3), **window),
        "max": rescaled("MAX_POOL_2D", filter_height=2, filter_width=2, **window),
        "average": rescaled("AVERAGE_POOL_2D", filter_height=2, filter_width=2, **window),
        "bilinear": rescaled("RESIZE_BILINEAR", [8, 8], align_corners=False),
    }.items():
        graph.output(y, name)
    return graph


def blockwise():
    """TensorFlow 2.19 can't run weights with a scale for each block. So it runs `stand_in`, with a layer for each."""
    graph, stand_in = Subgraph(), Subgraph()
    rows, ids = reals(2, 64) + 0.3, np.int32([2, 0])
    values, scales = random.integers(-8, 8, (3, 64)), random.uniform(0.01, 0.1, (3, 2)).astype("float16")

    packed = (values[:, ::2] & 15 | values[:, 1::2] << 4).astype("uint8")
    weights = graph.tensor("int4", values.shape, data=packed)
    quantization = graph.table.tensors[weights].quantization = schema.QuantizationParametersT()
    quantization.detailsType = schema.QuantizationDetails.BlockwiseQuantization
    quantization.details = schema.BlockwiseQuantizationT()
    vars(quantization.details).update(scales=int(graph.constant(scales)), zeroPoints=-1, blockSize=32)
    graph.output(graph.add("FULLY_CONNECTED", graph.input(rows, name="x"), weights, None), "dense")
    graph.output(graph.add("EMBEDDING_LOOKUP", graph.input(ids, name="ids"), weights), "lookup")

    x, wanted = stand_in.input(rows, name="x"), stand_in.input(ids, name="ids")
    blocks = [stand_in.constant((values * (np.arange(64) // 32 == i)).astype("int8"), scale=scales[:, i])
              for i in range(2)]
    products = [stand_in.add("FULLY_CONNECTED", x, block, None, asymmetric_quantize_inputs=True) for block in blocks]
    stand_in.output(stand_in.add("ADD", *products), "dense")
    stand_in.output(stand_in.add("ADD", *(stand_in.add("EMBEDDING_LOOKUP", wanted, block) for block in blocks)),
                    "lookup")
    graph.stand_in = stand_in
    return graph


def vast_state():
    """No memory holds its state, which takes no byte of the file."""
    graph = Subgraph()
    x = graph.tensor(shape=(2 ** 31 - 1, 1, 3), name="x")
    state = graph.tensor(shape=(2 ** 31 - 1, 64), isVariable=True)
    graph.output(graph.add("UNIDIRECTIONAL_SEQUENCE_RNN", x, reals(64, 3), reals(64, 64), reals(64), state,
                           fused_activation_function=TANH), "y")
    graph.table.inputs.append(x)
    return graph


def unknown():
    """No interpreter runs this one."""
    graph = Subgraph()
    x = graph.input(reals(1, 4, 4, 2))
    for name, y in {
        "custom": graph.add("CUSTOM", x, custom=("RELU", b"abc"), result=graph.tensor(shape=(1, 7))),
        "flex": graph.add("CUSTOM", x, custom=("FlexErf", b"")),
        "tanh": graph.add("ADD", x, x, fused_activation_function=TANH),
        "shuffled": graph.add("FULLY_CONNECTED", x, reals(3, 2), None, weights_format=1),
        "table": graph.add("LOG", graph.input(stored("int16", 3), scale=0.1), result=graph.tensor("int16", scale=0.1)),
        "known": graph.add("NEG", x),
    }.items():
        graph.output(y, name)
    return graph


def far():
    """Only the tables of a model that adds three weights, which lie at 3 GiB, to its input."""
    graph = Subgraph()
    graph.output(graph.add("ADD", graph.input(reals(3), name="x"), reals(3)), "y")
    vars(graph.model.buffers[1]).update(data=None, offset=3 << 30, size=12)
    return graph


def nested(levels, branches_of):
    graph = level = Subgraph()
    for depth in range(levels):
        truth, inner = level.input(np.array([True])), branches_of(depth)
        for _ in range(0 if inner is None else 8):
            truth = level.add("IF", truth, truth, then_subgraph_index=inner, else_subgraph_index=inner)
        level.output(truth)
        level = Subgraph(graph.model)
    return graph


def recursive():
    return nested(1, lambda depth: 0)


def exploding():
    """Its subgraphs expand to 16⁶ nodes."""
    return nested(7, lambda depth: depth + 1 if depth < 6 else None)


WITHOUT_ANSWERS = [unknown, far, recursive, exploding, vast_state]
GRAPHS = [rare, mediapipe, recurrent, sparse, branches, dynamic_range, integers, lstm_variants, stored_numbers,
          blockwise]
