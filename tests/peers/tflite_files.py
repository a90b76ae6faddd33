"""Writes .tflite files operator by operator, and runs any in the TensorFlow Lite interpreter."""
import flatbuffers
import numpy as np
import tensorflow as tf
from tensorflow.lite.python import schema_py_generated as schema

Resolver = tf.lite.experimental.OpResolverType
KERNELS = {"reference": Resolver.BUILTIN_REF, "optimized": Resolver.BUILTIN_WITHOUT_DEFAULT_DELEGATES,
           "xnnpack": Resolver.AUTO}
OPTION_TABLES = {"CONV_2D": "Conv2D", "DEPTHWISE_CONV_2D": "DepthwiseConv2D", "CONV_3D": "Conv3D",
                 "CONV_3D_TRANSPOSE": "Conv3D", "MAX_POOL_2D": "Pool2D", "AVERAGE_POOL_2D": "Pool2D",
                 "L2_POOL_2D": "Pool2D", "L2_NORMALIZATION": "L2Norm", "BATCH_MATMUL": "BatchMatMul",
                 "UNIDIRECTIONAL_SEQUENCE_LSTM": "UnidirectionalSequenceLSTM",
                 "UNIDIRECTIONAL_SEQUENCE_RNN": "SequenceRNN"}


def capitalized(name):
    return name.title().replace("_", "")


class Tensor(int):
    """A position among a subgraph's tensors."""


class Subgraph:
    """The first one makes the model. Results have no shapes, since the interpreter works those out."""

    stand_in = None  # A graph with the same results, where the interpreter can't run this one.

    def __init__(self, model=None):
        if model is None:
            model = schema.ModelT()
            model.version, model.operatorCodes, model.subgraphs, model.buffers = 3, [], [], [schema.BufferT()]
        self.model, self.index, self.table, self.feeds = model, len(model.subgraphs), schema.SubGraphT(), {}
        self.table.tensors, self.table.inputs, self.table.outputs, self.table.operators = [], [], [], []
        model.subgraphs.append(self.table)

    def tensor(self, dtype="float32", shape=(), name=None, data=None, scale=None, zero=0, axis=0, **fields):
        tensor = schema.TensorT()
        tensor.name, tensor.shape = name or f"t{len(self.table.tensors)}", list(shape)
        tensor.type = getattr(schema.TensorType, str(dtype).upper())
        vars(tensor).update(fields)
        if data is not None:
            tensor.buffer = len(self.model.buffers)
            self.model.buffers.append(schema.BufferT())
            self.model.buffers[-1].data = np.frombuffer(data.tobytes(), np.uint8)
        if scale is not None:
            tensor.quantization = schema.QuantizationParametersT()
            vars(tensor.quantization).update(scale=np.ravel(scale).tolist(), zeroPoint=[zero] * np.size(scale),
                                             quantizedDimension=axis)
        self.table.tensors.append(tensor)
        return Tensor(len(self.table.tensors) - 1)

    def constant(self, values, **fields):
        values = np.asarray(values)
        values = values.astype({"float64": "float32", "int64": "int32"}.get(values.dtype.name, values.dtype))
        return self.tensor(values.dtype, values.shape, data=values, **fields)

    def input(self, values, **fields):
        self.table.inputs.append(self.tensor(values.dtype, values.shape, **fields))
        self.feeds[self.table.tensors[-1].name] = values
        return self.table.inputs[-1]

    def output(self, tensor, name=None):
        self.table.tensors[tensor].name = name or self.table.tensors[tensor].name
        self.table.outputs.append(tensor)

    def add(self, builtin, *inputs, result=None, custom=None, **options):
        """An input is a tensor, None, or the values of a constant. `custom` is the name and the options' bytes."""
        code, operator = schema.OperatorCodeT(), schema.OperatorT()
        code.builtinCode = getattr(schema.BuiltinOperator, builtin)
        code.deprecatedBuiltinCode = min(code.builtinCode, 127)
        operator.opcodeIndex = len(self.model.operatorCodes)
        operator.inputs = [-1 if x is None else x if isinstance(x, Tensor) else self.constant(x) for x in inputs]
        operator.outputs = [self.tensor() if result is None else result]
        if custom:
            code.customCode, operator.customOptions = custom[0], np.frombuffer(custom[1], np.uint8)
        if options:
            table = OPTION_TABLES.get(builtin, capitalized(builtin)) + "Options"
            operator.builtinOptionsType = getattr(schema.BuiltinOptions, table)
            operator.builtinOptions = getattr(schema, table + "T")()
            for name, value in options.items():
                field = name[0] + capitalized(name)[1:]
                assert hasattr(operator.builtinOptions, field), name
                setattr(operator.builtinOptions, field, value)
        self.model.operatorCodes.append(code)
        self.table.operators.append(operator)
        return operator.outputs[0]

    def bytes(self):
        builder = flatbuffers.Builder()
        builder.Finish(self.model.Pack(builder), b"TFL3")
        return bytes(builder.Output())


def run(content, feeds, kernels="optimized"):
    """The outputs of a first run, by name."""
    interpreter = tf.lite.Interpreter(model_content=content, num_threads=1,
                                      experimental_op_resolver_type=KERNELS[kernels])
    for tensor in interpreter.get_input_details():
        if tuple(tensor["shape"]) != feeds[tensor["name"]].shape:
            interpreter.resize_tensor_input(tensor["index"], feeds[tensor["name"]].shape)
    interpreter.allocate_tensors()
    for tensor in interpreter.get_input_details():
        interpreter.set_tensor(tensor["index"], feeds[tensor["name"]])
    interpreter.invoke()
    return {tensor["name"]: interpreter.get_tensor(tensor["index"]) for tensor in interpreter.get_output_details()}


def run_builtin(builtin, *inputs, **options):
    """One operator on arrays."""
    graph = Subgraph()
    if builtin in ("CONV_2D", "DEPTHWISE_CONV_2D"):
        inputs = [*inputs, np.zeros(inputs[1].shape[0 if builtin == "CONV_2D" else 3])]
    inputs = [graph.input(x) if isinstance(x, np.ndarray) and x.dtype == np.float32 else x for x in inputs]
    if builtin == "SHAPE":
        options["out_type"] = schema.TensorType.INT32
    result = graph.tensor("int32" if builtin == "SHAPE" else "float32")
    graph.output(graph.add(builtin, *inputs, result=result, **options), "y")
    return run(graph.bytes(), graph.feeds)["y"]
