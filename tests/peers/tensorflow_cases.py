"""Writes TensorFlow models with the answers that TensorFlow gives.

    python tensorflow_cases.py tests/data/tensorflow     the test suite's files: a NAME.npz beside each model
    python tensorflow_cases.py --apart FOLDER            a case for each operator, as the corpus has them; also with
                                                         open shapes, and larger models
"""

import json
import pathlib
import shutil
import sys

import numpy as np
import tensorflow as tf
import tf_keras
from tensorflow.python.framework.convert_to_constants import convert_variables_to_constants_v2

from tensorflow_operators import FAMILIES, empty, integers, patches, weights

v1 = tf.compat.v1
APART = "--apart" in sys.argv
FOLDER = pathlib.Path(sys.argv[-1])


def record(model, inputs, outputs):
    """`model` has been written under FOLDER; both dictionaries hold arrays by name."""
    if not APART:
        np.savez_compressed(model.with_suffix(".npz"), **inputs, **outputs)
        return
    case = model.with_name(model.stem + "-case")
    shutil.rmtree(case, ignore_errors=True)
    case.mkdir()
    spec = {"model": model.rename(case / model.name).name, "rtol": 1e-4, "atol": 2e-5}
    for side, arrays in {"input": inputs, "output": outputs}.items():
        spec[side + "s"] = [{"name": name, "file": f"{side}_{i}.npy"} for i, name in enumerate(arrays)]
        for i, array in enumerate(arrays.values()):
            np.save(case / f"{side}_{i}.npy", np.asarray(array, order="C"))
    (case / "case.json").write_text(json.dumps(spec))


def write_graph(name, cases, open_axes=()):
    """One GraphDef of all the cases, each in a scope of its name. They must be consumed one at a time."""
    inputs, outputs = {}, []
    with tf.Graph().as_default() as graph:
        for case, function, arguments in cases:
            with tf.name_scope(case):
                placeholders = []
                for argument in arguments:
                    array = weights(*argument) * 2 if isinstance(argument, tuple) else argument
                    shape = [None if i in open_axes and i < array.ndim - 1 else n for i, n in enumerate(array.shape)]
                    placeholders.append(v1.placeholder(array.dtype, shape, "x"))
                    inputs[placeholders[-1].op.name] = array
                outputs += [tf.identity(y, "y") for y in tf.nest.flatten(function(*placeholders))]
        with v1.Session() as session:
            values = session.run(outputs, {key + ":0": array for key, array in inputs.items()})
    kept = v1.graph_util.extract_sub_graph(graph.as_graph_def(), [y.op.name for y in outputs] + list(inputs))
    kept.node.sort(key=lambda node: graph.get_operation_by_name(node.name)._id)
    tf.io.write_graph(kept, str(FOLDER), name, as_text=name.endswith("txt"))
    record(FOLDER / name, inputs, {y.op.name: value for y, value in zip(outputs, values)})


def write_family(family, suffix=""):
    if not APART:
        return write_graph(f"{family.__name__}{suffix}.pb", family())
    for case in family():
        for name, open_axes in {case[0] + suffix: (), case[0] + suffix + "-open": (0, 1, 2)}.items():
            try:
                write_graph(name + ".pb", [case], open_axes)
            except (ValueError, tf.errors.OpError) as error:
                print(f"TensorFlow refuses {name}: {str(error)[:200]}")


def record_saved(name, inputs):
    folder = FOLDER / name
    for unneeded in ["fingerprint.pb", "keras_metadata.pb"]:
        (folder / unneeded).unlink(missing_ok=True)
    loaded = tf.saved_model.load(str(folder))
    outputs = loaded.signatures["serving_default"](**{key: tf.constant(array) for key, array in inputs.items()})
    record(folder, inputs, {key: outputs[key].numpy() for key in sorted(outputs)})


def write_module():
    """Nested functions, variables of one name, a captured constant, a loop that reads variables, two signatures."""
    class Block(tf.Module):
        def __init__(self):
            self.kernel = tf.Variable(weights(3, 3, 4, 4), name="w")

        @tf.function
        def block(self, x):
            return tf.nn.relu(tf.nn.conv2d(x, self.kernel, 2, "SAME", name="conv"))

    module = tf.Module()
    module.blocks = [Block(), Block()]
    module.table = tf.Variable(weights(5, 4), name="w")
    module.recurrence = tf.Variable(weights(4, 4), name="w")
    offset = tf.constant(weights(4))

    @tf.function(input_signature=[tf.TensorSpec([None, 6, 6, 4], name="image"),
                                  tf.TensorSpec([None, None], tf.int32, "words")])
    def serve(image, words):
        features = tf.reduce_mean(module.blocks[1].block(module.blocks[0].block(image)), [1, 2]) + offset
        states = tf.scan(lambda state, word: tf.tanh(state @ module.recurrence + tf.gather(module.table, word)),
                         tf.transpose(words), features)
        features = tf.cond(words[0, 0] > 9, lambda: features, lambda: features @ module.recurrence)
        return {"states": states, "features": features}

    embed = tf.function(lambda words: tf.gather(module.table, words), input_signature=[tf.TensorSpec([None], tf.int32)])
    tf.saved_model.save(module, str(FOLDER / "module"), {"serving_default": serve, "embed": embed})
    record_saved("module", {"image": weights(2, 6, 6, 4), "words": integers(0, 5, 2, 3)})


def write_calls():
    """A GraphDef that calls one function twice, and notes every shape."""
    kernel = weights(3, 3, 2, 2)

    @tf.function(input_signature=[tf.TensorSpec([1, None, None, 2])])
    def block(x):
        return tf.nn.conv2d(x, kernel, 2, "SAME", name="conv")

    image = weights(1, 6, 6, 2)
    function = tf.function(lambda x: block(block(x)) + 1).get_concrete_function(tf.TensorSpec(image.shape))
    tf.io.write_graph(function.graph.as_graph_def(add_shapes=True), str(FOLDER), "calls.pb", as_text=False)
    record(FOLDER / "calls.pb", {"x": image}, {"Identity": function(tf.constant(image)).numpy()})


def write_session_model(name, as_text):
    """As TensorFlow 1 saved: variables of both kinds, and a switch for training that has a default."""
    image = weights(2, 4, 4, 2)
    shutil.rmtree(FOLDER / name, ignore_errors=True)
    with tf.Graph().as_default(), v1.Session() as session:
        x = v1.placeholder(tf.float32, [None, 4, 4, 2], "pixels")
        kernel = v1.get_variable("kernel", initializer=weights(2, 2, 2, 3), use_resource=False)
        bias = v1.get_variable("bias", initializer=weights(3), use_resource=True)
        y = tf.nn.bias_add(tf.nn.conv2d(x, kernel, 1, "SAME", name="conv"), bias)
        if as_text:
            training = v1.placeholder_with_default(False, [], "training")
            y = tf.cond(training, lambda: tf.nn.dropout(y, 0.5), lambda: y * 2)
        session.run(v1.global_variables_initializer())
        builder = v1.saved_model.Builder(str(FOLDER / name))
        signature = v1.saved_model.predict_signature_def({"image": x}, {"scores": y})
        builder.add_meta_graph_and_variables(session, ["serve"], {"serving_default": signature}, saver=v1.train.Saver({
            "renamed": kernel, "kernel": bias}, sharded=not as_text))
        builder.save(as_text)
        record(FOLDER / name, {"image": image}, {"scores": session.run(y, {x: image})})


def write_partitioned():
    """Variables in parts, along either axis; one part starts where a key needs two bytes."""
    words = integers(0, 140, 2, 3)
    shutil.rmtree(FOLDER / "partitioned", ignore_errors=True)
    with tf.Graph().as_default(), v1.Session() as session:
        v1.set_random_seed(1)
        x = v1.placeholder(tf.int32, [None, 3], "words")
        table = v1.get_variable("table", [140, 3], partitioner=v1.fixed_size_partitioner(2))
        kernel = v1.get_variable("kernel", [3, 5], partitioner=v1.fixed_size_partitioner(3, 1))
        y = tf.gather(tf.convert_to_tensor(table), x) @ tf.convert_to_tensor(kernel)
        session.run(v1.global_variables_initializer())
        v1.saved_model.simple_save(session, str(FOLDER / "partitioned"), {"words": x}, {"scores": y})
        record(FOLDER / "partitioned", {"words": words}, {"scores": session.run(y, {x: words})})


def write_training_checkpoint():
    """What a training script of TensorFlow 1 leaves: the whole graph as a .meta file, and the variables beside it."""
    folder = FOLDER / "training"
    shutil.rmtree(folder, ignore_errors=True)
    given = {"image": weights(2, 4, 4, 2), "labels": integers(0, 3, 2)}
    with tf.Graph().as_default(), v1.Session() as session:
        x = v1.placeholder(tf.float32, [None, 4, 4, 2], "image")
        labels = v1.placeholder(tf.int32, [None], "labels")
        kernel = v1.get_variable("kernel", initializer=weights(2, 2, 2, 3), use_resource=False)
        bias = v1.get_variable("bias", initializer=weights(3), use_resource=True)
        training = v1.placeholder_with_default(False, [], "training")
        features = tf.nn.conv2d(x, kernel, 1, "SAME", name="conv")
        scale, mean = np.float32([1, 2, 3]), weights(3)
        normal = tf.cond(training, lambda: v1.nn.fused_batch_norm(features, scale, mean)[0],
                         lambda: v1.nn.fused_batch_norm(features, scale, mean, mean, scale, is_training=False)[0])
        logits = tf.reduce_mean(normal, [1, 2]) + bias
        scores = tf.nn.softmax(tf.reduce_max(features, [1, 2]) + bias, name="scores")
        hard = tf.raw_ops.SparseSoftmaxCrossEntropyWithLogits(features=logits, labels=labels)
        soft = tf.raw_ops.SoftmaxCrossEntropyWithLogits(features=logits, labels=tf.one_hot(labels, 3, 0.8, 0.1))
        loss = tf.reduce_mean(hard.loss + soft.loss, name="loss")
        slope = tf.multiply(hard.backprop, soft.backprop, "slope")
        v1.summary.scalar("cost", loss)
        step = v1.train.MomentumOptimizer(0.5, 0.9).minimize(loss)
        session.run(v1.global_variables_initializer())
        feeds = {x: given["image"], labels: given["labels"]}
        session.run(step, feeds)
        saver = v1.train.Saver()
        saver.save(session, str(folder / "model.ckpt"), 1, write_state=False)
        saver.export_meta_graph(str(folder / "text.meta"), as_text=True, strip_default_attrs=True)
        results = session.run({"scores": scores, "loss": loss, "slope": slope}, feeds)
        np.savez_compressed(folder / "answers.npz", **given, **results)


def write_frozen(name, model, array, lower_control_flow):
    spec = tf.TensorSpec([None, *array.shape[1:]], array.dtype)
    function = tf.function(lambda x: model(x)).get_concrete_function(spec)
    frozen = convert_variables_to_constants_v2(function, lower_control_flow)
    tf.io.write_graph(frozen.graph.as_graph_def(), str(FOLDER), name, as_text=False)
    record(FOLDER / name, {"x": array}, {"Identity": model(array).numpy()})


def sequence_models(keras):
    layers = keras.layers
    words = np.int32([[1, 4, 2, 0, 0], [3, 3, 1, 2, 4]])
    yield "lstm", keras.Sequential([
        keras.Input([5, 3], name="x"), layers.LSTM(2, return_sequences=True)]), weights(2, 5, 3)
    if not APART:
        return
    yield "masked", keras.Sequential([
        keras.Input([None], dtype="int32", name="x"), layers.Embedding(5, 3, mask_zero=True),
        layers.Bidirectional(layers.GRU(2, return_sequences=True)), layers.Bidirectional(layers.LSTM(3)),
        layers.Dense(2)]), words
    yield "simple", keras.Sequential([
        keras.Input([5, 3], name="x"), layers.Conv1D(3, 2, padding="causal", dilation_rate=2),
        layers.SimpleRNN(4, go_backwards=True)]), weights(2, 5, 3)
    yield "conv-lstm", keras.Sequential([
        keras.Input([3, 4, 4, 2], name="x"), layers.ConvLSTM2D(2, 3)]), weights(2, 3, 4, 4, 2)
    x = keras.Input([None], dtype="int32", name="x")
    y = layers.Embedding(5, 8, mask_zero=True)(x)
    y = layers.LayerNormalization()(y + layers.MultiHeadAttention(2, 4)(y, y, use_causal_mask=True))
    y = layers.GroupNormalization(2)(layers.Dense(4, "gelu")(layers.Dropout(0.5)(y)))
    yield "transformer", keras.Model(x, layers.GlobalAveragePooling1D()(y)), words
    yield "decoder", keras.Sequential([
        keras.Input([2, 3, 2], name="x"), layers.Conv2DTranspose(2, 3, 2, "same"), layers.UpSampling2D(),
        layers.Conv2DTranspose(2, 2, 3), layers.SeparableConv2D(2, 3, dilation_rate=2),
        layers.PReLU(shared_axes=[1, 2]), layers.UpSampling2D(interpolation="bilinear"), layers.Cropping2D(1),
        layers.LayerNormalization(epsilon=0.1)]), weights(1, 2, 3, 2)


def write_keras_models(keras, prefix):
    for name, model, array in sequence_models(keras):
        write_frozen(f"{prefix}-{name}-frames.pb", model, array, True)
        if APART:
            write_frozen(f"{prefix}-{name}-functions.pb", model, array, False)
            model.export(str(FOLDER / f"{prefix}-{name}"))
            record_saved(f"{prefix}-{name}", {"x": array})


def main():
    FOLDER.mkdir(parents=True, exist_ok=True)
    tf_keras.utils.set_random_seed(1)
    for family in FAMILIES:
        write_family(family)
    write_module()
    write_calls()
    write_keras_models(tf_keras, "keras2")
    if APART:
        write_keras_models(tf.keras, "keras3")
    v1.disable_control_flow_v2()
    write_family(FAMILIES[-1], "-frames")
    write_session_model("session", False)
    write_session_model("session-text", True)
    write_partitioned()
    if not APART:
        write_training_checkpoint()
    write_family(patches)
    write_graph("patches-open.pb", patches(), (0, 1, 2))
    write_graph("empty.pb", empty(), (0, 1))


if __name__ == "__main__":
    main()
