"""Single TensorFlow operators for tensorflow_cases.py: families of (name, function, inputs).

An input is a shape, for random reals, or an array.
"""

import itertools

import numpy as np
import tensorflow as tf

raw = tf.raw_ops
random = np.random.default_rng(5)
IMAGE = (2, 5, 6, 2)
CUBE = (1, 3, 4, 5, 2)
BOX = (2, 3, 4)


def weights(*shape):
    return random.normal(0, 0.5, shape).astype("float32")


def integers(low, high, *shape):
    return random.integers(low, high, shape).astype("int32")


def windows():
    explicit = [[0, 0], [0, 1], [2, 1], [0, 0]]
    for padding, stride in itertools.product(["SAME", "VALID", explicit], [1, 2]):
        tag = f"{'explicit' if padding is explicit else padding.lower()}-{stride}"
        steps = [1, stride, stride, 1]
        yield f"conv-{tag}", lambda x: tf.nn.conv2d(x, weights(2, 3, 2, 3), steps, padding), [IMAGE]
        yield f"depthwise-{tag}", lambda x: tf.nn.depthwise_conv2d(x, weights(2, 3, 2, stride), steps, padding), [IMAGE]
        yield f"maxpool-{tag}", lambda x: tf.nn.max_pool2d(x, [2, 3], steps, padding), [IMAGE]

        def transposed(x):
            y = tf.nn.conv2d(x, weights(2, 3, 2, 3), steps, padding)
            return tf.nn.conv2d_transpose(y, weights(2, 3, 2, 3), tf.shape(x), steps, padding)
        yield f"deconv-{tag}", transposed, [IMAGE]
        if padding is explicit:
            continue
        yield f"avgpool-{tag}", lambda x: tf.nn.avg_pool2d(x, [3, 2], steps, padding), [IMAGE]
        yield f"pool1d-{tag}", lambda x: tf.nn.max_pool1d(x, 2, stride, padding), [(2, 7, 2)]
        yield f"conv3d-{tag}", lambda x: tf.nn.conv3d(x, weights(2, 3, 2, 2, 2), [1, 1, stride, 2, 1], padding), [CUBE]
        yield f"avgpool3d-{tag}", lambda x: tf.nn.avg_pool3d(x, [2, 3, 2], stride, padding), [CUBE]
        yield f"maxpool3d-{tag}", lambda x: tf.nn.max_pool3d(x, [2, 3, 2], stride, padding), [CUBE]
        yield f"argmax-{tag}", lambda x: tuple(tf.nn.max_pool_with_argmax(
            x, 2, stride, padding, include_batch_in_index=stride == 2)), [IMAGE]
        yield f"patches-{tag}", lambda x: tf.image.extract_patches(
            x, [1, 2, 3, 1], steps, [1, 3 - stride, 1, 1], padding), [IMAGE]
        yield f"atrous-{tag}", lambda x: tf.nn.atrous_conv2d(x, weights(2, 2, 2, 2), stride + 1, padding), [IMAGE]
    yield "pool-dilated", lambda x: tf.nn.pool(x, [2, 2], "MAX", dilations=[2, 3]), [IMAGE]
    yield "conv-dilated", lambda x: tf.nn.conv2d(x, weights(2, 2, 2, 2), 1, "SAME", dilations=[2, 3]), [IMAGE]
    yield "conv-groups", lambda x: tf.nn.conv2d(x, weights(2, 2, 2, 6), 1, "SAME"), [(1, 4, 4, 4)]
    yield "deconv-narrow-kernel", lambda x: tf.nn.conv2d_transpose(
        x, weights(1, 2, 1, 2), [2, 14, 18, 1], 3, "SAME"), [IMAGE]
    yield "deconv3d", lambda x: tf.nn.conv3d_transpose(x, weights(2, 3, 2, 1, 2), [1, 6, 7, 9, 1], 2, "SAME"), [CUBE]
    yield "deconv-depthwise", lambda x: tf.nn.depthwise_conv2d_backprop_input(
        [1, 5, 6, 2], weights(3, 3, 2, 2), x, [1, 2, 2, 1], "SAME"), [(1, 3, 3, 4)]


def images():
    kinds = {"nearest": raw.ResizeNearestNeighbor, "bilinear": raw.ResizeBilinear, "bicubic": raw.ResizeBicubic}
    modes = {"legacy": {}, "corners": {"align_corners": True}, "centres": {"half_pixel_centers": True}}
    for kind, mode, size in itertools.product(kinds, modes, [(10, 3), (7, 11)]):
        yield f"{kind}-{mode}-{size[0]}", lambda x: kinds[kind](images=x, size=size, **modes[mode]), [(1, 5, 6, 1)]
    for mode in modes:
        yield f"nearest-{mode}-rounded", lambda x: kinds["nearest"](
            images=x, size=(41, 3), **modes[mode]), [(1, 2, 2, 1)]
        yield f"nearest-{mode}-rounded-down", lambda x: kinds["nearest"](
            images=x, size=(22, 1), **modes[mode]), [(1, 26, 2, 1)]
    yield "resize-computed", lambda x: tf.image.resize(x, tf.shape(x)[1:3] * 2), [IMAGE]
    yield "depth-to-space", lambda x: tf.nn.depth_to_space(x, 2), [(1, 2, 3, 8)]
    yield "space-to-depth", lambda x: tf.nn.space_to_depth(x, 2), [(1, 4, 6, 2)]
    yield "space-to-batch", lambda x: tf.space_to_batch(x, [2, 3], [[1, 0], [2, 1]]), [IMAGE]
    yield "batch-to-space", lambda x: tf.batch_to_space(x, [2], [[1, 2]]), [IMAGE]
    for mode in ["CONSTANT", "REFLECT", "SYMMETRIC"]:
        yield f"pad-{mode.lower()}", lambda x: tf.pad(x, [[1, 0], [2, 1], [0, 3]], mode, 1.5), [BOX]
    yield "pad-computed", lambda x: tf.pad(x, [[0, 0], [0, tf.shape(x)[1] % 2], [1, 0]]), [BOX]


def layers():
    for training, order in itertools.product([False, True], ["NHWC", "NCHW"]):
        yield f"batch-norm-{order.lower()}-{'training' if training else 'stored'}", lambda x: raw.FusedBatchNormV3(
            x=x, scale=weights(3), offset=weights(3), mean=weights(3), variance=abs(weights(3)), data_format=order,
            is_training=training).y, [(2, 3, 2, 3)]
    yield "lrn", lambda x: tf.nn.local_response_normalization(x, 2, 1.5, 0.3, 0.75), [(1, 2, 2, 7)]
    yield "matmul", lambda a, b: tf.matmul(a, b, True, True), [(3, 2), (4, 3)]
    yield "batch-matmul", lambda a, b: tf.matmul(a, b, adjoint_b=True), [BOX, (1, 5, 4)]
    yield "einsum", lambda a: tf.einsum("...c,cde->...de", a, weights(4, 2, 3)), [BOX]
    yield "tensordot", lambda a: tf.tensordot(a, weights(4, 5), 1), [BOX]
    yield "softmax", lambda x: (tf.nn.softmax(x, 1), tf.nn.log_softmax(x)), [BOX]
    yield "gelu", lambda x: (tf.nn.gelu(x), tf.nn.gelu(x, True), tf.nn.silu(x)), [BOX]
    yield "l2-normalize", lambda x: tf.math.l2_normalize(x, 1), [BOX]
    yield "moments", lambda x: tf.nn.moments(x, [0, 2]), [BOX]
    yield "fake-quant", lambda x: (
        tf.quantization.fake_quant_with_min_max_args(x, -0.7, 1.1, 4),
        tf.quantization.fake_quant_with_min_max_vars_per_channel(x, [-1, -2, 0.1, -1], [1, 1, 2, -0.2], 3, True)), [BOX]
    yield "rfft", lambda x: (lambda z: (tf.math.real(z), tf.math.imag(z)))(tf.signal.rfft(x, [6])), [(2, 9)]

    def mfcc(x):
        spectrum = tf.abs(tf.signal.stft(x, 12, 5, 16, pad_end=True))
        mel = tf.tensordot(spectrum, tf.signal.linear_to_mel_weight_matrix(4, 9, 8000, 100, 3800), 1)
        return tf.math.log(mel + 1e-3)
    yield "mel-spectrogram", mfcc, [(2, 40)]


def arithmetic():
    for name in ("Abs Neg Sign Relu Relu6 Elu Selu Ceil Floor Round Exp Expm1 Erf Erfc Sin Cos Atan Sinh Cosh Asinh "
                 "Tanh Sigmoid Softplus Softsign Square Reciprocal").split():
        argument = "features" if name in "Relu6 Elu Selu Softplus Softsign" else "x"
        yield name.lower(), lambda x: getattr(raw, name)(**{argument: x * 4}), [(7,)]
    for name in "Log Log1p Sqrt Rsqrt Asin Acos Atanh Tan".split():
        yield name.lower(), lambda x: getattr(raw, name)(x=x), [np.float32([0.1, 0.5, 0.9])]
    for name in "AddV2 Sub Mul RealDiv Maximum Minimum FloorDiv FloorMod SquaredDifference Less GreaterEqual".split():
        yield name.lower(), lambda x, y: getattr(raw, name)(x=x, y=y), [(2, 3), (3,)]
    whole = [np.int32([7, -7, 7, -7, 6, 2]), np.int32([2, 2, -2, -2, 3, 2])]
    for name in "FloorDiv FloorMod TruncateMod Div NotEqual Equal".split():
        yield name.lower() + "-whole", lambda x, y: getattr(raw, name)(x=x, y=y), whole
    zeros = [np.float32([0, 0, 2, 3]), np.float32([0, 1, 0, 2])]
    yield "no-nan", lambda x, y: (tf.math.divide_no_nan(x, y), tf.math.multiply_no_nan(1 / x, y),
                                  tf.math.xlogy(x, y), tf.math.xdivy(x, y), tf.math.is_finite(x / y)), zeros
    yield "leaky-relu", lambda x: (raw.LeakyRelu(features=x), tf.nn.leaky_relu(x, 0.05)), [(7,)]
    yield "add-n", lambda x, y: tf.add_n([x, y, x]), [(3,), (3,)]
    yield "clip", lambda x: (raw.ClipByValue(t=x, clip_value_min=-0.2, clip_value_max=0.3),
                             tf.clip_by_value(x, [-1, 0, 0], 0.5)), [(2, 3)]
    yield "select", lambda x: (raw.Select(condition=x[:, 0] > 0, x=x, y=-x), tf.where(x > 0, x, 2.)), [(3, 3)]
    yield "cast", lambda x: (tf.cast(x * 5, tf.int32), tf.cast(tf.cast(x, tf.float16), tf.float32)), [(5,)]
    for name in "sum mean prod min max".split():
        reduce = getattr(tf, "reduce_" + name)
        yield "reduce-" + name, lambda x: (reduce(x, -1), reduce(x, [0, 2], True), reduce(x), reduce(x, [])), [BOX]
    yield "all-any", lambda x: (tf.reduce_all(x > -1, 1), tf.reduce_any(x > 1, [0, 1], True)), [BOX]
    yield "arg-extreme", lambda x: (tf.argmax(x, 1), tf.argmin(x, -1, tf.int32)), [BOX]
    yield "cumsum", lambda x: (tf.cumsum(x, 1), tf.cumsum(x, -1, True, True)), [BOX]
    yield "top-k", lambda x: tuple(tf.math.top_k(x, 2)), [BOX]


def movement():
    subscripts = [np.s_[1], np.s_[-1, ::-1], np.s_[..., 1:3], np.s_[:, None, -2:, None], np.s_[None, ..., 0, None],
                  np.s_[::-1, 2:0:-1, ::2], np.s_[0, 1, -1], np.s_[:, -9:9, 9::-3], np.s_[0, ..., None, 1:],
                  np.s_[:, -9::-1]]
    for index, subscript in enumerate(subscripts):
        yield f"subscript-{index}", lambda x: x[subscript], [BOX]
    yield "subscript-computed", lambda x, i: (x[:, i], x[i, :tf.shape(x)[1] - 1, i]), [BOX, np.int32(-1)]
    yield "slice", lambda x: (tf.slice(x, [0, 1, 1], [-1, 2, -1]), tf.slice(x, [0, 1, 0], tf.shape(x) - 1)), [BOX]
    yield "reshape", lambda x: (tf.reshape(x, [tf.shape(x)[0], -1]), tf.reshape(x, [-1])), [BOX]
    yield "squeeze", lambda x: (tf.squeeze(x, -1), tf.expand_dims(x, -2)), [(2, 3, 1)]
    yield "transpose", lambda x: (tf.transpose(x), tf.transpose(x, [0, 2, 1])), [BOX]
    yield "stack", lambda x: (tf.stack([x, -x], -1), tf.concat([x, x * 2], -2), *tf.unstack(x, 3, 1)), [BOX]
    yield "split", lambda x: (*tf.split(x, 2, -1), *tf.split(x, [1, -1], 1)), [BOX]
    yield "tile", lambda x: (tf.tile(x, [2, 1, 2]), tf.broadcast_to(x[:, :1], tf.shape(x))), [BOX]
    yield "measures", lambda x: (tf.shape(x, tf.int64), raw.Size(input=x), raw.Rank(input=x),
                                 tf.broadcast_dynamic_shape(tf.shape(x[:, :1]), [5, 1])), [BOX]
    yield "fills", lambda x: (tf.fill(tf.shape(x), 2.), raw.ZerosLike(x=x), raw.OnesLike(x=x),
                              tf.range(1, tf.shape(x)[2] * 2, 3)), [BOX]
    yield "reverse", lambda x: (tf.reverse(x, [0, -1]), tf.roll(x, [1, -5], [1, 2])), [BOX]
    yield "reverse-sequence", lambda x, n: (tf.reverse_sequence(x, n, 1), tf.reverse_sequence(
        tf.transpose(x), n, 0, 2)), [BOX, np.int32([2, 3])]
    yield "gather", lambda x, i: (tf.gather(x, i, axis=2), tf.gather(x, i, axis=1, batch_dims=1),
                                  tf.gather(x, i, axis=2, batch_dims=1),
                                  tf.gather_nd(x, i)), [BOX, integers(0, 2, 2, 2, 2)]
    yield "one-hot", lambda i: (tf.one_hot(i, 3), tf.one_hot(i, 4, 2., -1., 0)), [np.int32([[0, 2], [-1, 5]])]
    yield "band", lambda x: (tf.linalg.band_part(x, -1, 0), tf.linalg.band_part(x, 1, 1)), [BOX]
    yield "scatter", lambda x: (tf.tensor_scatter_nd_update(x, [[1, 2]], [[1., 2, 3, 4]]),
                                tf.scatter_nd([[2], [2]], x, [3, 3, 4])), [BOX]
    yield "sequence-mask", lambda n: tf.sequence_mask(n, 4), [np.int32([1, 3])]
    yield "repeat", lambda x: tf.repeat(x, 2, 1), [BOX]


def control():
    def repeated(x):
        def inner(v):
            return tf.while_loop(lambda j, w: j < 2, lambda j, w: (j + 1, tf.tanh(w @ kernel)), (0, v))[1]
        kernel = tf.constant(weights(3, 3))
        return tf.while_loop(lambda i, v: i < 3, lambda i, v: (i + 1, inner(v) + x), (0, x))[1]
    yield "nested-loops", repeated, [(2, 3)]
    yield "no-trip", lambda x: tf.while_loop(lambda v: tf.reduce_sum(v) > 99, lambda v: [v * 2], [x])[0], [(3,)]
    yield "scan", lambda x: tf.scan(lambda total, item: total * 0.5 + item, x), [BOX]
    yield "map", lambda x: tf.map_fn(lambda item: item @ weights(4, 2), x), [BOX]
    for sign in [1, -1]:
        yield f"condition-{'true' if sign > 0 else 'false'}", lambda x: tf.cond(x[0] * sign > 0, lambda: tf.cond(
            x[1] > 0, lambda: x + 1, lambda: x * 3), lambda: tf.exp(x) - weights(2)), [np.float32([1, -2])]


def boxes(*shape):
    """Two corners each, partly outside the unit square, and in either sequence."""
    return random.uniform(-0.1, 1.1, (*shape, 4)).astype("float32")


def detection():
    regions = np.concatenate([boxes(4), np.float32([[0, 0, 1, 1]])])
    for method, size in [("bilinear", [3, 4]), ("bilinear", [1, 2]), ("nearest", [4, 3])]:
        yield (f"crop-{method}-{size[0]}", lambda x, b, i: tf.image.crop_and_resize(x, b, i, size, method, 0.25),
               [IMAGE, regions, integers(0, 2, 5)])
    found = [boxes(30), random.uniform(0, 1, 30).round(1).astype("float32")]
    common = {"max_output_size": 25, "iou_threshold": 0.2}
    yield "suppress-1", lambda b, s: raw.NonMaxSuppression(boxes=b, scores=s, **common), found
    yield "suppress-2", lambda b, s: raw.NonMaxSuppressionV2(boxes=b, scores=s, **common), found
    yield "suppress-3", lambda b, s: tf.gather(b, tf.image.non_max_suppression(b, s, 6, 0.3, 0.4)), found
    yield "suppress-none", lambda b, s: tf.image.non_max_suppression(b, s, 6, 0.3, 2.0), found
    for pads in [False, True]:
        settings = {**common, "score_threshold": 0.3, "pad_to_max_output_size": pads}
        yield f"suppress-4-{pads}", lambda b, s: raw.NonMaxSuppressionV4(boxes=b, scores=s, **settings), found
        yield (f"suppress-5-{pads}",
               lambda b, s: raw.NonMaxSuppressionV5(boxes=b, scores=s, soft_nms_sigma=0.25 * pads, **settings), found)
    for shared, most, pads in [(1, 5, False), (3, 40, False), (1, 40, True)]:
        yield (f"combined-{shared}-{most}", lambda b, s: tuple(tf.image.combined_non_max_suppression(
            b, s, 3, most, 0.2, -0.2, pad_per_class=pads, clip_boxes=not pads)), [boxes(2, 8, shared), (2, 8, 3)])


def audio():
    def features(x, rate):
        power = raw.AudioSpectrogram(input=x, window_size=50, stride=20, magnitude_squared=True)
        return power, raw.Mfcc(spectrogram=power, sample_rate=rate, lower_frequency_limit=90,
                               filterbank_channel_count=8, dct_coefficient_count=5)
    yield "features", features, [(130, 2), np.array(16000, "int32")]
    yield "fixed-rate", lambda x: features(x, 8000)[1], [(90, 1)]
    yield "magnitudes", lambda x: raw.AudioSpectrogram(input=x, window_size=16, stride=7), [(40, 1)]
    yield "cepstrum", lambda x: tf.signal.mfccs_from_log_mel_spectrograms(x)[..., :4], [(2, 3, 6)]
    yield "phase", lambda x: tf.math.angle(tf.signal.stft(x, 8, 4)[..., 1:-1]), [(2, 20)]
    yield "inverse", lambda x: tf.signal.inverse_stft(tf.signal.stft(x, 8, 4), 8, 4), [(2, 24)]
    yield "inverse-odd", lambda x: tf.signal.irfft(tf.complex(x, x * x), [7]), [(2, 5)]
    yield "atan2", tf.atan2, [np.float32([0, 0, 0, 1, -1, 2, -2]), np.float32([0, 1, -1, 0, 0, -3, -3])]


def preprocessing():
    for method in ["area", "bilinear", "bicubic", "lanczos3", "lanczos5", "gaussian", "mitchellcubic"]:
        yield f"filter-{method}", lambda x: tf.image.resize(x, (7, 4), method, antialias=True), [(1, 5, 9, 1)]
    for kernel in ["box", "lanczos1"]:
        yield f"translate-{kernel}", lambda x: raw.ScaleAndTranslate(
            images=x, size=[4, 6], scale=[0.7, 1.3], translation=[1.1, -0.3], kernel_type=kernel,
            antialias=False), [IMAGE]
    ids = integers(0, 5, 2, 4)
    yield "buckets", lambda x: raw.Bucketize(input=x, boundaries=[-0.5, 0.0, 1.0]), [np.float32([-1, 0, 0.3, 1, 2])]
    for binary in [False, True]:
        yield f"counts-{binary}", lambda i: raw.DenseBincount(
            input=i, size=4, weights=np.float32([]), binary_output=binary), [ids]
    yield "weighted-counts", lambda i, w: raw.DenseBincount(input=i, size=5, weights=w), [ids[0], (4,)]
    yield "segments", lambda x, i: tf.math.unsorted_segment_sum(x, i - 1, 5), [(2, 4, 3), ids]
    yield "embedding-parts", lambda i: tf.nn.embedding_lookup([weights(3, 2), weights(2, 2)], i), [ids]
    yield "diagonal", lambda x: tf.linalg.diag(x) + tf.eye(tf.shape(x)[1]), [(2, 3)]


def edges():
    """Where a formula would cancel or overflow, or a count depends on rounding."""
    small = np.float32([1e-12, 3e-8, 1e-5, 0.02])
    yield "small", lambda x: (tf.math.log(tf.math.expm1(x)), tf.math.log(tf.math.log1p(x))), [small]
    yield "tail", lambda x: tf.math.log(tf.math.erfc(x)), [np.float32([-2, 0.5, 3, 5, 8.5])]
    for dtype in [np.int8, np.int32, np.int64]:
        low, high = np.iinfo(dtype).min, np.iinfo(dtype).max
        yield f"floordiv-{dtype.__name__}", lambda x, y: raw.FloorDiv(x=x, y=y), [
            np.array([low, low + 1, high, high, low, -7], dtype), np.array([3, 100, -3, -100, -3, 7], dtype)]
    yield "shifts", lambda x, n: (raw.LeftShift(x=x, y=n), raw.RightShift(x=x, y=n)), [
        np.int8([5, -5, 5, -5, -128]), np.int8([1, 2, 9, 100, -1])]
    yield "clip-crossed", lambda x: raw.ClipByValue(t=x, clip_value_min=0.5, clip_value_max=-0.5), [(4,)]
    yield "range", lambda x: (tf.range(0.0, 1.0, 0.02) + x, tf.range(0.7, -0.2, -0.3) + x), [(1,)]
    yield "range-computed", lambda x: tf.range(x[0], x[1], x[2]), [np.float32([0, 1, 0.02])]

    def none_passes(x):
        kept = tf.boolean_mask(x, x[:, 0, 0] > 99)
        return tf.reshape(kept, [4, tf.shape(kept)[0], 3]), tf.reshape(kept, [tf.shape(kept)[0], -1])
    yield "reshape-empty", none_passes, [BOX]
    places = np.int32([[1, 2], [-1, 0], [0, 3], [2, 0], [0, 1], [1, -2]])
    ignoring = {"bad_indices_policy": "IGNORE"}
    yield "bad-indices", lambda x, i, u: (
        raw.GatherNd(params=x, indices=i, **ignoring), raw.ScatterNd(indices=i, updates=u, shape=BOX, **ignoring),
        raw.TensorScatterMax(tensor=x, indices=i, updates=u, **ignoring)), [BOX, places, (6, 4)]

    def resized(x, method):
        return tf.image.resize(x, tf.cast(tf.reduce_max(x) * 0, tf.int32) + [41, 7], method)
    yield "resize-open", lambda x: (resized(x, "nearest"), resized(x, "bicubic")), [(1, 2, 6, 1)]


def patches():
    """A value that is not finite stays in its own place of a patch."""
    image, cube = weights(*IMAGE), weights(*CUBE)
    image[0, 1, 2, 1], image[1, 3, 3, 0], cube[0, 1, 1, 2, 1] = np.inf, np.nan, -np.inf
    for padding in ["SAME", "VALID"]:
        yield f"image-{padding.lower()}", lambda x: tf.image.extract_patches(
            x, [1, 2, 3, 1], [1, 2, 1, 1], [1, 1, 2, 1], padding), [image]
        yield f"volume-{padding.lower()}", lambda x: tf.extract_volume_patches(
            x, [1, 2, 3, 2, 1], [1, 1, 2, 2, 1], padding), [cube]
    yield "integers", lambda x: tf.image.extract_patches(
        x, [1, 2, 2, 1], [1, 2, 2, 1], [1, 1, 1, 1], "SAME"), [integers(2**30, 2**31 - 1, *IMAGE)]


def empty():
    """A batch or a sequence without items, and for comparison with some. The first two axes are to be open."""
    def reshaped(x):
        n, t = tf.shape(x)[0], tf.shape(x)[1]
        targets = [[n, -1], [n, t, -1], [n, -1, 2, 2], [t, n, -1], [-1, n, 2], [n * t, -1], [-1, 4]]
        return [tf.reshape(x, target) for target in targets] + [tf.reshape(tf.reshape(x, [-1, 4]), [-1, t, 4])]

    def blocks(x):
        batched = tf.space_to_batch_nd(x, [2], [[0, 0]])
        return batched, tf.batch_to_space(batched, [2], [[0, 0]])

    for tag, shape in {"batch": (0, 4, 4), "sequence": (3, 0, 4), "neither": (3, 2, 4)}.items():
        yield f"reshape-{tag}", reshaped, [shape]
        yield f"blocks-{tag}", blocks, [shape]
        yield f"backwards-{tag}", lambda x: (x[:, -3::-1], x[:, ::-1]), [shape]
    yield "reshape-both", reshaped, [(0, 0, 4)]
    yield "patches", lambda x: tf.image.extract_patches(
        x, [1, 2, 2, 1], [1, 1, 1, 1], [1, 1, 1, 1], "VALID"), [(0, 3, 3, 2)]


FAMILIES = [windows, images, layers, arithmetic, movement, detection, audio, preprocessing, edges, control]
