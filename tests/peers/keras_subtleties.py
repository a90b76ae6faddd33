"""Models for keras_cases.py on which a plausible reading of a layer differs from what Keras computes: mixed precision,
the types of results, the ways of masks, nested models, and weights beyond the usual."""
from typing import Any

import numpy as np

from keras_models import branches, is_3, model

Arrays = list[np.ndarray]


def beyond_16_bits(built: Any, inputs: Arrays) -> Arrays:
    """Identifiers that 16 bits would round, values whose spread they would, and variances that overflow them."""
    for weight in built.weights:
        if "moving_variance" in weight.name:
            weight.assign(np.asarray(weight.numpy() * 1e6))
    ids, x = inputs
    return [np.float32(2049 + 2 * np.arange(ids.size).reshape(ids.shape)), x + 3000]


@model(adjust=beyond_16_bits)
def mixed_precision(k: Any) -> Any:
    L = k.layers
    ids, x = k.Input((4,), name="ids"), k.Input((3, 4), name="x")
    outputs = []
    for policy in ("mixed_float16", "mixed_bfloat16"):
        results = [L.Embedding(2080, 1, dtype=policy)(ids), L.BatchNormalization(dtype=policy)(x)]
        if is_3(k):
            centred = L.Rescaling(1, -2900)(x)
            results += [L.LayerNormalization(dtype=policy)(centred), L.GroupNormalization(2, dtype=policy)(centred),
                        L.Discretization([2999.5, 3000.25], dtype=policy)(x),
                        L.CategoryEncoding(3, "count", dtype=policy)(k.ops.cast(ids, "int32") % 3),
                        k.ops.var(k.ops.cast(centred * 100, policy[6:]) - 1e4, 1) / 1e4]
        outputs += [L.Identity()(result) for result in results]
    return k.Model([ids, x], outputs + [L.Identity(dtype="mixed_float16")(x)])


def extreme_integers(built: Any, inputs: Arrays) -> Arrays:
    return [np.uint8([[200, 255, 7, 0], [101, 130, 1, 99]]), np.int8([[-128, 127, -7, 3], [100, 90, -1, 5]]),
            np.int32([[1, 2, 4, 4], [-3, -4, 0, 2]]), np.float16([[0.1, 2, -3.5, 0], [1, 0.5, 8, -2]])]


def typed_inputs(k: Any) -> list[Any]:
    return [k.Input((4,), dtype=dtype, name=dtype) for dtype in ("uint8", "int8", "int32", "float16")]


@model(3, adjust=extreme_integers)
def promotions(k: Any) -> Any:
    o, L = k.ops, k.layers
    inputs = u, s, i, h = typed_inputs(k)
    flags = i > 0
    return k.Model(inputs, [
        100 - u, u + 100, u * 0.5, u / 300, u + s, s * i, u > 300, u % 7, s // 3, h * 2.0, h + i, o.equal(h, 0.1),
        u * np.arange(4), o.where(flags, u, 1), o.where(flags, 1, 0.5), flags * 2, o.clip(u, 5, 120),
        o.sum(u, 1), o.sum(flags, 1), o.prod(s, 1), o.mean(i, 1), o.max(flags, 1), o.cumsum(flags, 1), o.cumsum(u, 1),
        o.cumsum(u, 1, "int32"), o.square(flags), o.relu(i), o.round(i), o.floor(i), o.concatenate([u, s], 1),
        o.stack([h, i], 1), o.matmul(s[:, None], s[:, :, None]), L.Add()([u, s]), L.Average()([i, i * i]),
        L.Concatenate()([u, i]), L.Dot(1)([s, s]), o.where(flags, False, True), L.MaxPooling1D()(u[:, :, None])])


@model(2, adjust=extreme_integers)
def tensorflow_types(k: Any) -> Any:
    import tensorflow as tf
    inputs = u, s, i, h = typed_inputs(k)
    return k.Model(inputs, [
        u - 100, u / 3, i / 3, s // 3, h * 2.0, tf.reduce_mean(i, 1), tf.reduce_sum(u, 1), tf.cumsum(i), tf.argmax(i),
        tf.round(i), tf.nn.relu(i), tf.where(i > 0, 1, 0), k.layers.Average()([i, i * i]),
        k.layers.GlobalAveragePooling1D()(i[:, :, None])])


@model(adjust=lambda built, inputs: [inputs[0] * 1e-8])
def small_values(k: Any) -> Any:
    import tensorflow as tf
    x = k.Input((4,), name="x")
    functions = k.ops if is_3(k) else tf.math
    unit = ([k.ops.normalize(x), k.ops.normalize(x, epsilon=1e-12)] if is_3(k)
            else [tf.math.l2_normalize(x, 1), tf.math.l2_normalize(x, 1, 1e-20)])
    return k.Model(x, [k.layers.UnitNormalization()(x), k.layers.Dot(1, normalize=True)([x, x]), *unit,
                       functions.expm1(x) * 1e8, functions.log1p(x) * 1e8, functions.erfc(x + 5) * 1e12])


@model(tokens=True)
def mask_paths(k: Any) -> Any:
    import tensorflow as tf
    L = k.layers
    cast = k.ops.cast if is_3(k) else tf.cast
    a, b = k.Input((5,), dtype="int32", name="a"), k.Input((5,), dtype="int32", name="b")
    x, y = L.Embedding(5, 3, mask_zero=True)(a), L.Embedding(5, 3, mask_zero=True)(b[:, ::-1])
    plain = L.Embedding(5, 3)(b)
    wider = k.Sequential([k.Input((5, 3), dtype="float64"), L.Dropout(0.1)])
    paths = [L.Identity()(x), cast(x, "float32"), cast(x, "float64"), wider(x), L.Maximum()([x, y]),
             L.Minimum()([x, plain]), L.Maximum()([plain, x, y]), L.TimeDistributed(L.BatchNormalization())(x),
             L.Attention()([x, y], mask=[None, None]), L.Attention()([x, plain])]
    return k.Model([a, b], [L.GlobalAveragePooling1D()(path) for path in paths])


@model(adjust=lambda built, inputs: [inputs[0] * 8, np.abs(inputs[1]), np.arange(9).reshape(3, 3) % 4 > 1])
def stated_masks(k: Any) -> Any:
    L = k.layers
    x, shares = k.Input((3, 3), name="x"), k.Input((3, 3), name="shares")
    flags = k.Input((3,), dtype="bool", name="flags")
    return k.Model([x, shares, flags], [
        L.Softmax()(x, mask=shares), L.Softmax()(x, shares), L.GlobalAveragePooling1D()(x, mask=shares[:, 0]),
        L.MultiHeadAttention(1, 2)(x, x, attention_mask=shares),
        L.Attention()([x, x], mask=[None, flags], use_causal_mask=True)])


def with_empty_words(built: Any, inputs: Arrays) -> Arrays:
    inputs[0][:, 2, 1:] = inputs[0][:, 3, 0] = 0
    return inputs


@model(tokens=True, adjust=with_empty_words)
def masked_steps(k: Any) -> Any:
    L = k.layers
    x = k.Input((5, 3), dtype="int32", name="x")
    words = L.TimeDistributed(L.GRU(2))(L.Embedding(5, 3, mask_zero=True)(x))
    pooled = L.TimeDistributed(L.GRU(2))(L.TimeDistributed(L.Embedding(5, 3, mask_zero=True))(x))
    # Keras 3 hands on the mask of the letters, which the outer layer can't take.
    return k.Model(x, [words if is_3(k) else L.GRU(2)(words), L.GRU(2)(pooled)])


@model()
def nested_inputs(k: Any) -> Any:
    L = k.layers
    x, y = k.Input((4,), name="x"), k.Input((4,), name="y")
    whole, column, row = k.Input((4,), dtype="int32"), k.Input((4, 1)), k.Input((4,))
    second, first = k.Input((4,), name="second"), k.Input((4,), name="first")
    return k.Model([x, y], [
        k.Model(whole, L.Dense(2)(whole))(x * 3), k.Model(column, L.Dense(2)(column))(x),
        k.Model(row, L.Dense(2)(row))(x[:, :, None]), k.Sequential([k.Input((4,), dtype="int32"), L.Dense(2)])(x * 3),
        k.Model([second, first], L.Subtract()([first, second]))({"first": x, "second": y}),
        L.TimeDistributed(L.Conv1D(2, 1, input_shape=(2, 1)))(L.Reshape((2, 2, 1))(x)),
        L.TimeDistributed(L.Dense(3, activation=L.Softmax(1)))(L.Reshape((2, 2, 1))(x))])


@model()
def stored_weights(k: Any) -> Any:
    L = k.layers

    def half_frozen() -> Any:
        layer = L.Bidirectional(L.SimpleRNN(2))
        layer.forward_layer.trainable = not is_3(k)  # Keras 2 doesn't save it.
        return layer

    def nested(*layers: Any) -> Any:
        return k.Sequential([k.Input((3, 4)), *layers])

    more = ([L.LayerNormalization(rms_scaling=True), L.LayerNormalization([1, -1])] if is_3(k) else
            [L.BatchNormalization([1, 2])])
    return branches(k, (3, 4), L.BatchNormalization(renorm=True), L.LayerNormalization([2, 1]), half_frozen(),
                    nested(L.BatchNormalization(renorm=True), half_frozen(), L.Dense(2)), *more)


@model(3)
def lora(k: Any) -> Any:
    L = k.layers
    frozen = L.Dense(2, lora_rank=2)
    built = branches(
        k, (4,), [L.Embedding(5, 3, lora_rank=2), L.Conv1D(2, 2, lora_rank=2, lora_alpha=6), frozen,
                  L.EinsumDense("abc,cde->abde", (None, 2, 3), bias_axes="e", lora_rank=1, lora_alpha=2),
                  k.Sequential([k.Input((3, 2, 3)), L.Dense(3, use_bias=False, lora_rank=3), L.Dense(2, lora_rank=2)])],
        dtype="int32")
    frozen.trainable = False
    return built


@model(3)
def resizing(k: Any) -> Any:
    """At these sizes, float32 picks other cells than exact arithmetic, and bicubic positions miss the 1/1024 grid."""
    x = k.Input((26, 2, 1), name="x")
    return k.Model(x, [k.layers.Resizing(22, 41, "nearest")(x), k.layers.Resizing(7, 3, "bicubic")(x),
                       k.layers.Resizing(7, 3, "bicubic", antialias=True)(x),
                       k.layers.UpSampling2D((1, 3), interpolation="bicubic")(x)])


def beyond_32_bits(built: Any, inputs: Arrays) -> Arrays:
    return [np.uint64([[3, 2 ** 32 + 1, 100, 2 ** 32], [0, 0, 0, 0]]), np.int8([[2, -5, 3, 1], [2, 2, 2, 2]]),
            np.bool_([[1, 0, 1, 1], [0, 0, 0, 0]])]


@model(3, adjust=beyond_32_bits)
def rare_types(k: Any) -> Any:
    o, L = k.ops, k.layers
    inputs = u, s, flags = [k.Input((4,), dtype=dtype, name=dtype) for dtype in ("uint64", "int8", "bool")]
    return k.Model(inputs, [
        o.matmul(flags[:, None], s[:, :, None]), o.matmul(s, s[0]), o.einsum("ab,ab->a", flags, s), L.Masking()(flags),
        L.Masking(2.5)(s), L.Masking()(u), u + 1, o.maximum(u, u), o.equal(u, flags), o.logical_and(u, u), o.sum(u, 1),
        o.prod(u, 1), o.where(flags, u, 1), o.concatenate([u, u], 1), o.concatenate([u, flags], 1), L.Add()([u, u]),
        L.Concatenate()([u, u]), o.mod(flags, o.logical_or(flags, True))])


@model(adjust=lambda built, inputs: [inputs[0][:0]])
def empty_batch(k: Any) -> Any:
    L = k.layers
    x = k.Input((None, 4, 2), name="x")
    repeated = [k.ops.repeat(x, 2, 1)] if is_3(k) else []
    return k.Model(x, [L.TimeDistributed(L.Conv1D(3, 2))(x), L.TimeDistributed(L.Reshape((-1, 4)))(x), *repeated])


@model(adjust=lambda built, inputs: [inputs[0][:0]])
def open_reshapes(k: Any) -> Any:
    """A -1 beside an empty batch."""
    import tensorflow as tf
    x = k.Input((None, 4), name="x")
    bare = ([k.ops.reshape(x, (-1, 2))] if is_3(k) else
            [tf.reshape(x, (tf.shape(x)[0], -1)), tf.reshape(x, (tf.shape(x)[0], -1, 2))])
    return k.Model(x, [k.layers.Reshape((-1, 2))(x), k.layers.Reshape((-1,))(x), *bare])


@model(adjust=extreme_integers)
def bitwise(k: Any) -> Any:
    import tensorflow as tf
    o = k.ops if is_3(k) else tf.bitwise
    inputs = u, s, i, h = typed_inputs(k)
    results = [o.bitwise_and(u, u * u), o.bitwise_or(s, s * s), o.bitwise_xor(i, i * i), o.left_shift(u, 3),
               o.right_shift(s, 2), o.left_shift(i, i), o.right_shift(u, u), o.left_shift(s, 9), h * 2.0]
    more = ([o.bitwise_not(u), o.bitwise_invert(s), o.bitwise_xor(u, s), o.bitwise_left_shift(u, i),
             o.bitwise_right_shift(s, 1)] if is_3(k) else [o.invert(u)])
    return k.Model(inputs, results + more)


@model(2, adjust=lambda built, inputs: [inputs[0][:, :0]])
def empty_steps(k: Any) -> Any:
    """Keras 3's TimeDistributed fails without steps."""
    import tensorflow as tf
    x = k.Input((None, 4, 2), name="x")
    return k.Model(x, [k.layers.TimeDistributed(k.layers.Conv1D(3, 2))(x), tf.reduce_any(x > 0, 1),
                       tf.reduce_all(x > 0, 1)])


@model(3, tokens=True)
def releases(k: Any) -> Any:
    """What has changed between releases of Keras 3."""
    L = k.layers
    a, b = k.Input((5,), 3, dtype="int32", name="a"), k.Input((5,), 3, dtype="int32", name="b")
    x, y, z = (L.Embedding(5, 2, mask_zero=True)(tokens) for tokens in (a, b[:, ::-1], a))
    plain = L.Embedding(5, 2)(b)
    shares = k.ops.sigmoid(plain) * k.ops.cast(b[:, :, None] > 1, "float32")
    pooled = [L.Add()([x, y]), L.Multiply()([x, y]), L.Maximum()([x, plain]), L.Concatenate()([x, plain]),
              L.Add()([z, L.MultiHeadAttention(1, 2)(z, z)])]
    return k.Model([a, b], [
        *(L.GlobalAveragePooling1D()(value) for value in pooled), L.UnitNormalization()(plain * 1e-8),
        L.Softmax()(plain, mask=shares), L.GlobalAveragePooling1D()(plain, mask=k.ops.sigmoid(plain[:, :, 0])),
        *(L.MultiHeadAttention(1, 2, dropout=dropout)(plain, plain, attention_mask=k.ops.tile(b[:, :, None], (1, 1, 5)))
          for dropout in (0, 0.1))])
