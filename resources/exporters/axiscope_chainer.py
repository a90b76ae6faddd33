"""Saves a Chainer network as a trace that Axiscope opens.

    import axiscope_chainer                      # before the forward pass

    x = chainer.Variable(pixels)
    with chainer.using_config("train", False):
        y = model(x)
    axiscope_chainer.save("model.chainer", {"x": x}, {"y": y})

The file is a zip of JSON and raw arrays. It holds no code.
"""
import itertools
import json
import math
import os
import sys
import threading
import warnings
import weakref
import zipfile
from typing import Any, Dict, Iterable, List, Mapping, Optional, Tuple, Union

import chainer
import numpy

__all__ = ["save"]

_VERSION = 1
_INDEX_NAME = "axiscope_chainer.json"

# Chainer keeps an argument for each of two axes in two fields.
_PAIRS = {"ksize": ("kh", "kw"), "stride": ("sy", "sx"), "pad": ("ph", "pw"), "dilate": ("dy", "dx"),
          "outsize": ("outh", "outw"), "output_shape": ("out_H", "out_W")}
_RENAMED = {"outs": "outsize", "_shape": "shape"}
# Fields that concern training or speed, or follow from the others.
_IMMATERIAL = {"inputs", "outputs", "rank", "stack", "lazy_grad_sum", "ndim", "return_indices", "cudnn_fast", "len",
               "multiplier", "beta_inv", "decay", "key_axis", "expander", "pad_bw", "indexes"}
# Arrays that are arguments. Any other array on a function is a result that it keeps for backpropagation.
_ARRAY_ARGUMENTS = {"Where": "condition", "Upsampling2D": "indexes", "Permutate": "indices",
                    **dict.fromkeys(["AddConstant", "SubFromConstant", "MulConstant", "DivFromConstant",
                                     "PowVarConst", "PowConstVar"], "value")}


# What may be asked of a variable's array without making a trace depend on its values.
_SHAPE_FIELDS = {"shape", "dtype", "ndim", "size", "itemsize", "nbytes", "strides", "flags", "fill", "__class__"}
_SHAPE_FUNCTIONS = {numpy.shape, numpy.ndim, numpy.size, numpy.empty_like, numpy.zeros_like, numpy.ones_like,
                    numpy.array2string}

_clock = itertools.count(1)
_thread = threading.local()


def _is_inside() -> bool:
    """Whether a function node or this module is running, whose use of arrays is part of the graph."""
    return getattr(_thread, "is_inside", False)


def _inside(function: Any, *arguments: Any) -> Any:
    before, _thread.is_inside = _is_inside(), True
    try:
        return function(*arguments)
    finally:
        _thread.is_inside = before


def _is_library(frame: Any) -> bool:
    module = frame.f_globals.get("__name__", "")
    return module == __name__ or module.partition(".")[0] in ("chainer", "numpy")


def _users_line() -> str:
    frame = sys._getframe()
    while frame.f_back is not None and _is_library(frame):
        frame = frame.f_back
    return f"{frame.f_code.co_filename}, line {frame.f_lineno}"


class _Lineage:
    """What a variable was computed from. Chainer's own graph forgets that under no_backprop_mode."""

    def __init__(self, sources: Iterable["_Lineage"] = ()) -> None:
        self.sources = list(sources)
        self.line = _users_line()
        # When and where values that depend on this variable first left the graph.
        self.escape: Optional[Tuple[int, str]] = None

    @staticmethod
    def of(variable: Any) -> "_Lineage":
        if not hasattr(variable.node, "_axiscope_lineage"):
            variable.node._axiscope_lineage = _Lineage()
        lineage: _Lineage = variable.node._axiscope_lineage
        return lineage

    def note_escape(self, time: int, line: str) -> None:
        stack = [self]
        while stack:
            lineage = stack.pop()
            if lineage.escape is None or time < lineage.escape[0]:
                lineage.escape = (time, line)
                stack.extend(lineage.sources)


class _Read:
    """One read of `variable.array`. NumPy can take values without notice, as in `table[x.array]`. So a read in the
    user's code counts as a use of the values, unless that line only asks for the shape and then drops the array."""

    undropped: "weakref.WeakSet[_Read]" = weakref.WeakSet()

    def __init__(self, variable: Any, array: Any, is_users: bool) -> None:
        self.lineage = _Lineage.of(variable)
        self.array = array
        self.time = next(_clock)
        self.line = _users_line()
        self.is_users = is_users
        self.is_explained = False
        self.undropped.add(self)

    def plain(self, takes_values: bool) -> Any:
        self.is_explained = True
        if takes_values and not _is_inside():
            self.lineage.note_escape(next(_clock), _users_line())
        return self.array

    def count_as_used(self) -> None:
        if self.is_users:
            self.lineage.note_escape(self.time, self.line)

    def __del__(self) -> None:
        if not self.is_explained or _users_line() != self.line:
            self.count_as_used()


def _unwatched(value: Any, takes_values: bool) -> Any:
    if type(value) in (list, tuple):
        return type(value)(_unwatched(item, takes_values) for item in value)
    if type(value) is dict:
        return {key: _unwatched(item, takes_values) for key, item in value.items()}
    if not isinstance(value, _WatchedArray):
        return value
    return value._axiscope_read.plain(takes_values) if value._axiscope_read else numpy.asarray(value)


class _WatchedArray(numpy.ndarray):
    """A view of a variable's array that notes when its values are taken. It hands all work to the array itself."""

    _axiscope_read: Optional[_Read] = None

    def __getattribute__(self, name: str) -> Any:
        if name.startswith("_") and name not in _SHAPE_FIELDS:
            return super().__getattribute__(name)
        return getattr(_unwatched(self, name not in _SHAPE_FIELDS), name)

    def __array_ufunc__(self, ufunc: Any, method: str, *arguments: Any, **keywords: Any) -> Any:
        return getattr(ufunc, method)(*_unwatched(arguments, True), **_unwatched(keywords, True))

    def __array_function__(self, function: Any, _types: Any, arguments: Any, keywords: Any) -> Any:
        takes_values = function not in _SHAPE_FUNCTIONS
        return function(*_unwatched(arguments, takes_values), **_unwatched(keywords, takes_values))


def _delegate(name: str, takes_values: bool) -> None:
    def method(self: Any, *arguments: Any) -> Any:
        return getattr(_unwatched(self, takes_values), f"__{name}__")(*_unwatched(arguments, True))

    setattr(_WatchedArray, f"__{name}__", method)


def _watch_arrays(name: str) -> None:
    original = getattr(chainer.Variable, name)

    def read(variable: Any) -> Any:
        array = _inside(original.fget, variable)
        if _is_inside() or array is None or isinstance(variable, chainer.Parameter):
            return array
        reading = _Read(variable, array, not _is_library(sys._getframe(1)))
        if not isinstance(array, numpy.ndarray):
            return array  # An array on a GPU can't be watched, so the read is dropped unexplained.
        view = numpy.ndarray.view(array, _WatchedArray)
        view._axiscope_read = reading
        return view

    setattr(chainer.Variable, name, original.getter(read))


def _pass_unwatched(name: str) -> None:
    """For Chainer's functions that only ask where an array lies."""
    original = getattr(chainer.backend, name)
    setattr(chainer.backend, name, lambda *arrays: original(*_unwatched(arrays, False)))


def _watch_functions() -> None:
    original = chainer.FunctionNode.apply

    def apply(function: Any, inputs: Any) -> Any:
        outputs = _inside(original, function, inputs)
        function._axiscope_time = next(_clock)
        sources = [_Lineage.of(given) for given in inputs if isinstance(given, chainer.Variable)]
        sources += [given._axiscope_read.lineage for given in inputs if getattr(given, "_axiscope_read", None)]
        for output in outputs:
            output.node._axiscope_lineage = _Lineage(sources)
        if function.inputs is not None:
            # Chainer's graph keeps only the arrays that backpropagation needs, which a bias, for one, is not.
            function._axiscope_leaves = {index: _inside(getattr, given, "array", given)
                                         for index, given in enumerate(inputs)
                                         if getattr(given, "creator_node", None) is None}
        return outputs

    chainer.FunctionNode.apply = apply


def _record_step_function(name: str) -> None:
    """Chainer computes functions without a gradient, such as floor, outside its graph. A trace would hold their results
    as constants, so each is replaced by a function node that passes no gradient on."""
    module = getattr(chainer.functions.math, name)
    original = getattr(module, name)
    node = type(name.capitalize(), (chainer.FunctionNode,), {
        "__module__": module.__name__,
        "forward": lambda _, inputs: (original(inputs[0]).array,),
        "backward": lambda _, indexes, gradients: (None,)})

    def recorded(x: Any) -> Any:
        return node().apply((x,))[0]

    setattr(module, name, recorded)
    setattr(chainer.functions, name, recorded)


_watch_functions()
for _name in ["array", "data"]:
    _watch_arrays(_name)
for _name in ["get_array_module", "get_device_from_array"]:
    _pass_unwatched(_name)
for _name in ["len", "repr", "str", "format", "setitem"]:
    _delegate(_name, False)
for _name in ["getitem", "iter", "contains", "bool", "int", "index", "float", "copy", "deepcopy", "reduce_ex"]:
    _delegate(_name, True)
for _name in ["floor", "ceil", "fix", "sign"]:
    _record_step_function(_name)


def _plain(value: Any) -> Any:
    """A number, a word or a flat list of numbers; None for what is none of these."""
    if isinstance(value, (numpy.generic, numpy.ndarray)):
        value = value.tolist()
    if isinstance(value, float) and not math.isfinite(value):
        return str(value)
    if isinstance(value, (bool, int, float, str)):
        return value
    if isinstance(value, (list, tuple, range)):
        parts = [_plain(part) for part in value]
        flat = [item for part in parts for item in (part if isinstance(part, list) else [part])]
        return flat if all(isinstance(item, (int, float)) for item in flat) else None
    return None


def _is_array(value: Any) -> bool:
    return isinstance(value, chainer.get_array_types()) and value.ndim > 0


def _on_host(array: Any) -> Any:
    return numpy.asarray(chainer.backend.CpuDevice().send(array))


def _natural_outsize(attributes: Dict[str, Any], extents: Iterable[int], ksize: Iterable[int]) -> List[int]:
    dilate = attributes.get("dilate", [1] * len(attributes["stride"]))
    return [chainer.utils.conv.get_deconv_outsize(extent, k, s, p, attributes.get("cover_all", False), d)
            for extent, k, s, p, d in zip(extents, ksize, attributes["stride"], attributes["pad"], dilate)]


class _Trace:
    def __init__(self) -> None:
        self.variables: List[Dict[str, Any]] = []
        self.functions: List[Dict[str, Any]] = []
        self.arrays: Dict[str, Any] = {}
        self._numbers: Dict[int, int] = {}
        self._counts: Dict[str, int] = {}
        self._poolings: List[Any] = []

    def variable(self, node: Any, name: Optional[str] = None) -> int:
        if id(node) not in self._numbers:
            self._numbers[id(node)] = self._describe(name or node.name or "", node)
        return self._numbers[id(node)]

    def knows(self, node: Any) -> bool:
        return id(node) in self._numbers

    def constant(self, array: Any, name: str) -> int:
        viewed = array
        while viewed is not None and not isinstance(viewed, _WatchedArray):
            viewed = getattr(viewed, "base", None)
        if viewed is not None and viewed._axiscope_read:
            viewed._axiscope_read.lineage.note_escape(0, viewed._axiscope_read.line)
        if id(array) not in self._numbers:
            values = _on_host(array)
            self._numbers[id(array)] = self._describe(name, values)
            location = f"arrays/{len(self.arrays)}.bin"
            self.variables[-1]["data"] = location
            # The array itself is held too, so that no other object comes to have its id.
            self.arrays[location] = (values, array)
        return self._numbers[id(array)]

    def add(self, node: Any) -> None:
        function = getattr(node, "function", node)
        kind = type(function).__name__
        if not type(function).__module__.startswith("chainer."):
            kind = f"{type(function).__module__}.{kind}"
        self._counts[kind] = self._counts.get(kind, 0) + 1
        name = f"{type(function).__name__}_{self._counts[kind]}"
        inputs = [self._input(node, index, name) for index in range(len(node.inputs))]
        entry: Dict[str, Any] = {"name": name, "type": kind, "inputs": inputs}
        entry["attributes"] = self._attributes(function, node, name, inputs)
        entry["outputs"] = [None if output() is None else
                            self.variable(output(), output().name or (f"{name}:{index}" if index else name))
                            for index, output in enumerate(node.outputs)]
        self.functions.append(entry)
        if kind.startswith("MaxPooling"):
            self._poolings.append((function.indexes, entry))

    def _describe(self, name: str, like: Any) -> int:
        self.variables.append({"name": name, "type": numpy.dtype(like.dtype).name, "shape": list(like.shape)})
        return len(self.variables) - 1

    def _input(self, node: Any, index: int, owner: str) -> int:
        given = node.inputs[index]
        if self.knows(given):
            return self.variable(given)
        if hasattr(given, "_axiscope_lineage"):
            given._axiscope_lineage.note_escape(0, given._axiscope_lineage.line)
        array = getattr(node, "_axiscope_leaves", {}).get(index, given.data)
        if array is None and given.get_variable_or_none() is not None:
            array = given.get_variable_or_none().array
        if array is None:
            raise ValueError(f"Chainer has dropped the values of input {index} of {owner}. "
                             "Import axiscope_chainer before the forward pass.")
        return self.constant(array, f"{owner}/{given.name or index}")

    def _array_argument(self, array: Any, name: str) -> int:
        """The indices that a max pooling gave become its second output. Any other array is a constant."""
        array = getattr(array, "array", array)
        for indexes, entry in self._poolings:
            if indexes is _unwatched(array, False):
                if len(entry["outputs"]) == 1:
                    entry["outputs"].append(self._describe(entry["name"] + ":indexes", indexes))
                return int(entry["outputs"][1])
        return self.constant(array, name)

    def _attributes(self, function: Any, node: Any, name: str, inputs: List[int]) -> Dict[str, Any]:
        kind = type(function).__name__
        fields = {**vars(function), **getattr(function, "keywords", {})}
        argument = _ARRAY_ARGUMENTS.get(kind, "")
        if _is_array(getattr(fields.get(argument), "array", fields.get(argument))):
            inputs.append(self._array_argument(fields.pop(argument), f"{name}/{argument}"))
        for joined, parts in _PAIRS.items():
            if all(part in fields for part in parts):
                fields[joined] = [fields.pop(part) for part in parts]
        if kind == "GetItem":
            fields["slices"] = ", ".join(self._subscript(item, name, inputs) for item in function.slices)
        elif kind == "AveragePoolingND" and function.pad_value is None:
            fields["pad_value"] = "None"
        elif kind == "Cast":
            fields["type"] = numpy.dtype(function.type).name
        elif kind == "TensorDot":
            fields = {"a_axes": function.a_axes[1], "b_axes": function.b_axes[0]}
        elif kind == "Pad":
            fields["pad_width"] = numpy.broadcast_to(function.pad_width, (len(node.inputs[0].shape), 2)).tolist()
            fields["constant_values"] = _plain(fields.get("constant_values"))
        elif kind == "SplitAxis":
            fields["indices"] = _plain(function.indices)
        elif kind == "Separate":
            del fields["_shape"]
        attributes = {_RENAMED.get(key, key): _plain(value) for key, value in fields.items()
                      if key not in _IMMATERIAL and not _is_array(value)}
        attributes = {key: value for key, value in attributes.items() if value is not None and key[0] != "_"}
        if "outsize" in attributes:
            # Chainer fills it in. Without it, the network can be given inputs of other sizes.
            if "ksize" not in attributes:
                attributes.pop("cover_all", None)
            ksize = attributes.get("ksize") or node.inputs[1].shape[2:]
            if attributes["outsize"] == _natural_outsize(attributes, node.inputs[0].shape[2:], ksize):
                del attributes["outsize"]
        return attributes

    def _subscript(self, item: Any, owner: str, inputs: List[int]) -> str:
        if item is None or item is Ellipsis:
            return "None" if item is None else "..."
        if isinstance(item, slice):
            return ":".join("" if bound is None else str(int(bound)) for bound in (item.start, item.stop, item.step))
        if isinstance(item, (int, numpy.integer)) and not isinstance(item, bool):
            return str(int(item))
        inputs.append(self.constant(item if _is_array(item) else numpy.asarray(item), f"{owner}/indices"))
        return "array"


def _functions_between(inputs: Iterable[Any], outputs: Iterable[Any]) -> List[Any]:
    """Producers before their readers. The search is no recursion, since unrolled networks are deep."""
    given = {id(variable.node) for variable in inputs}
    seen = set()
    ordered = []
    stack = [(variable.node, False) for variable in reversed(list(outputs))]
    while stack:
        node, finished = stack.pop()
        function = node.creator_node
        if finished:
            ordered.append(function)
        elif function is not None and id(node) not in given and id(function) not in seen:
            seen.add(id(function))
            stack.append((node, True))
            stack.extend((source, False) for source in reversed(function.inputs))
    return ordered


def _write(path: str, index: Dict[str, Any], arrays: Dict[str, Any]) -> None:
    partial = f"{path}.{os.getpid()}.partial"
    try:
        with zipfile.ZipFile(partial, "w") as archive:
            archive.writestr(zipfile.ZipInfo(_INDEX_NAME), json.dumps(index, allow_nan=False))
            for location, (values, _) in arrays.items():
                archive.writestr(zipfile.ZipInfo(location), values.astype(values.dtype.newbyteorder("<")).tobytes())
        os.replace(partial, path)
    finally:
        if os.path.exists(partial):
            os.remove(partial)


def _refuse_escapes(inputs: Mapping[str, Any], functions: List[Any]) -> None:
    """Values that left the graph after its last function can have changed nothing in it."""
    end = max((getattr(function, "_axiscope_time", 0) for function in functions), default=0)
    for reading in list(_Read.undropped):
        reading.count_as_used()
    for name, variable in inputs.items():
        time, line = _Lineage.of(variable).escape or (end, "")
        if time < end:
            raise ValueError(f"Values that depend on the input {name!r} leave Chainer's graph in {line}. A trace would "
                             "hold what is made of them as constants, and be wrong for other inputs. Compute with "
                             "chainer.functions on the Variable rather than on its array, and outside "
                             "no_backprop_mode. If the values are only logged, read them after the forward pass. If "
                             "they are the same for every input, pass allow_constants=True.")


def save(path: Union[str, "os.PathLike[str]"], inputs: Mapping[str, Any], outputs: Mapping[str, Any],
         allow_constants: bool = False) -> None:
    """Writes what computed `outputs` from `inputs`. Both map names to the variables of one forward pass.

    A pass that took values of the inputs out of Chainer's graph is refused, unless `allow_constants` is set.
    """
    for name, variable in [*inputs.items(), *outputs.items()]:
        if not isinstance(variable, chainer.Variable):
            raise TypeError(f"{name!r} is a {type(variable).__name__}, not a chainer.Variable. "
                            "Wrap each input in a Variable before the forward pass.")
    trace = _Trace()
    numbers = [trace.variable(variable.node, name) for name, variable in inputs.items()]
    if len(set(numbers)) < len(numbers):
        raise ValueError("One variable is given as two inputs. Wrap the array in a Variable for each.")
    functions = _functions_between(inputs.values(), outputs.values())
    for function in functions:
        _inside(trace.add, function)
    results = []
    for name, variable in outputs.items():
        if not trace.knows(variable.node):
            raise ValueError(f"Chainer has not recorded how {name!r} was computed. Run the forward pass outside "
                             "no_backprop_mode, and end it in a differentiable function.")
        results.append({"name": name, "variable": trace.variable(variable.node)})
    if not allow_constants:
        _refuse_escapes(inputs, functions)
    used = {number for function in trace.functions for number in function["inputs"]}
    used.update(trace.variable(variable.node) for variable in outputs.values())
    for name, number in zip(inputs, numbers):
        if number not in used:
            warnings.warn(f"No output depends on the input {name!r}.", stacklevel=2)
    _write(os.fspath(path), {"version": _VERSION, "chainer": chainer.__version__, "variables": trace.variables,
                             "functions": trace.functions, "inputs": numbers, "outputs": results}, trace.arrays)
