"""Mistakes in a PyTorch model's source. Each changes a `Port`, and returns the `Site` at which it first acts."""
import contextlib
import copy
import sys
from collections import namedtuple
from unittest import mock

import torch
import torch.nn.functional as F
from pairs import Unfit
from torch import nn

# `stack` has the names of the modules that are running, from the outermost.
Call = namedtuple("Call", "module stack")
# `part` is "all" of the modules' nodes, their "own" without those of submodules, or the "exit": the nodes on both sides
# of the place where an operation is missing. The `later` calls have the same fault, and count as well where rounding to
# a lower precision may drown the first.
Site = namedtuple("Site", "calls part later", defaults=["all", []])
Fault = namedtuple("Fault", "plant causes is_common")
FAULTS = {}


class Port(contextlib.ExitStack):
    """A copy of a model, with its modules in the sequence of their calls. Patched functions are restored on exit."""

    def __init__(self, model, example, random):
        super().__init__()
        self.model, self.example, self.random = copy.deepcopy(model), example, random
        self.calls, self.running = [], []
        self.trace()

    def trace(self):
        names = {module: name for name, module in self.model.named_modules()}

        def enter(module, _):
            stack = [*self.running[-1].stack, names[module]] if self.running else []
            self.running.append(Call(module, stack))
            self.calls.append(self.running[-1])

        def leave(*_):
            self.running.pop()

        self.calls.clear()
        with contextlib.ExitStack() as hooks, torch.no_grad():
            for module in names:
                hooks.enter_context(module.register_forward_pre_hook(enter))
                hooks.enter_context(module.register_forward_hook(leave))
            self.model(*self.example.values())

    def all(self, kind=nn.Module, where=lambda module: True):
        calls = [call for call in self.calls if isinstance(call.module, kind) and where(call.module)]
        if not calls:
            raise Unfit("no such module")
        return calls

    def any(self, kind=nn.Module, where=lambda module: True):
        module = self.random.choice(self.all(kind, where)).module
        return self.all(where=lambda other: other is module)[0]

    def before(self, call):
        """The last layer with weights that runs before this call."""
        earlier = self.calls[:self.calls.index(call)]
        return next(other for other in reversed(earlier) if list(other.module.parameters(False)))

    def patch(self, name, replace, owner=None):
        """Replaces a function of `owner`, or of the source file of one of the modules, by `replace(function)`."""
        owner = owner or source_of(self.all(where=lambda module: hasattr(source_of(module), name))[0].module)
        function, callers = getattr(owner, name), []
        with mock.patch.object(owner, name, lambda *a, **k: callers.append(self.running[-1]) or function(*a, **k)):
            self.trace()
        if not callers:
            raise Unfit("no such module")
        self.enter_context(mock.patch.object(owner, name, replace(function)))
        return Site(callers[:1], "own")


def source_of(module):
    return sys.modules[type(module).__module__]


def prepend(module, step):
    forward = module.forward
    module.forward = lambda x: forward(step(x))


def is_named(*words):
    return lambda module: any(word in type(module).__name__ for word in words)


def is_padded(conv):
    return conv.padding == (1, 1) and conv.kernel_size == (3, 3)


def fault(*causes, is_common=False):
    """A common fault fits most networks, so the others are tried first."""
    def register(plant):
        FAULTS[plant.__name__] = Fault(plant, causes, is_common)
    return register


@fault("padding-side")
def same_padding(port):
    call = port.any(nn.Conv2d, lambda conv: is_padded(conv) and conv.stride == (2, 2))
    call.module.padding = (0, 0)
    prepend(call.module, lambda x: F.pad(x, (0, 2, 0, 2)))
    return Site([call])


@fault("padding-amount")
def no_padding(port):
    call = port.all(nn.Conv2d, is_padded)[0]
    call.module.padding = (0, 0)
    return Site([call])


@fault("padding-value")
def reflected_border(port):
    call = port.any(nn.Conv2d, is_padded)
    call.module.padding_mode = "reflect"
    return Site([call])


@fault("dilation")
def dilated(port):
    call = port.any(nn.Conv2d, is_padded)
    call.module.dilation = call.module.padding = (2, 2)
    return Site([call])


@fault("stride")
def no_stride(port):
    call = port.all(nn.Conv2d, lambda conv: conv.stride == (2, 2))[0]
    call.module.stride = (1, 1)
    return Site([call])


@fault("rounding")
def ceil_mode(port):
    call = port.all(nn.MaxPool2d)[-1]
    call.module.ceil_mode = not call.module.ceil_mode
    return Site([call])


@fault("average-divisor")
def counted_padding(port):
    call = port.any(nn.AvgPool2d, lambda pool: pool.padding)
    call.module.count_include_pad = not call.module.count_include_pad
    return Site([call])


@fault("operator")
def average_for_maximum(port):
    call = port.any(nn.MaxPool2d)
    pool = call.module
    pool.forward = lambda x: F.avg_pool2d(x, pool.kernel_size, pool.stride, pool.padding, pool.ceil_mode)
    return Site([call])


@fault("attribute")
def layer_norm_epsilon(port):
    calls = port.all((nn.LayerNorm, nn.GroupNorm))
    for call in calls:
        call.module.eps = 1e-3
    return Site(calls[:1], later=calls)


@fault("attribute", "weights")
def rms_norm_epsilon(port):
    calls = port.all(where=is_named("RMSNorm", "T5LayerNorm"))
    for call in calls:
        call.module.eps = call.module.variance_epsilon = 1e-3
    return Site(calls[:1], later=calls)


@fault("weights", "attribute")
def batch_norm_epsilon(port):
    calls = port.all(nn.BatchNorm2d)
    for call in calls:
        call.module.eps = 1e-5 if call.module.eps == 1e-3 else 1e-3
    return Site([calls[0], port.before(calls[0])], later=[*calls, *map(port.before, calls)])


@fault("attribute", "operator")
def training_mode(port):
    call = port.any(nn.BatchNorm2d)
    norm = call.module
    norm.forward = lambda x: F.batch_norm(x, None, None, norm.weight, norm.bias, True, 0.0, norm.eps)
    return Site([call, port.before(call)])


@fault("operator", is_common=True)
def other_activation(port):
    call = port.any(where=is_named("ReLU", "GELU", "SiLU", "Hardswish"))
    call.module.forward = F.hardswish if is_named("SiLU")(call.module) else F.silu
    return Site([call])


@fault("operator", "attribute")
def relu_for_relu6(port):
    call = port.any(nn.ReLU6)
    call.module.forward = F.relu
    return Site([call])


@fault("operator", "attribute")
def approximate_gelu(port):
    calls = port.all(where=lambda module: type(module).__name__ in ("GELU", "GELUActivation"))
    for call in calls:
        call.module.forward = lambda x: x * torch.sigmoid(1.702 * x)
    return Site(calls[:1])


@fault("operator", is_common=True)
def no_activation(port):
    call = port.any(where=is_named("ReLU", "GELU", "SiLU", "Hardswish"))
    call.module.forward = lambda x: x
    last = port.before(call)
    return Site([last, port.before(last)] if isinstance(last.module, nn.BatchNorm2d) else [last], "exit")


@fault("operator")
def no_shortcut(port):
    call = port.any(where=lambda block: getattr(block, "use_res_connect", False) or getattr(block, "has_skip", False))
    call.module.use_res_connect = call.module.has_skip = False
    return Site([call], "exit")


@fault("weights", is_common=True)
def flipped_kernel(port):
    call = port.any(nn.Conv2d, lambda conv: conv.kernel_size[0] > 1)
    call.module.weight.data = call.module.weight.data.flip(2, 3)
    return Site([call])


@fault("weights", is_common=True)
def transposed_matrix(port):
    call = port.any(nn.Linear, lambda linear: linear.in_features == linear.out_features)
    call.module.weight.data = call.module.weight.data.T.contiguous()
    return Site([call])


@fault("weights", "operator", is_common=True)
def lost_bias(port):
    call = port.any((nn.Linear, nn.Conv1d, nn.Conv2d), lambda layer: layer.bias is not None)
    call.module.bias.data.zero_()
    return Site([call])


@fault("weights")
def added_tokens(port):
    call = port.all(nn.Embedding, lambda table: table.num_embeddings > 100)[0]
    call.module.weight = nn.Parameter(torch.cat([call.module.weight[:-4], call.module.weight[:4]]))
    return Site([call])


@fault("preprocessing", is_common=True)
def blue_first(port):
    call = port.all(nn.Conv2d, lambda conv: conv.in_channels == 3)[0]
    prepend(call.module, lambda x: x[:, [2, 1, 0]])
    return Site([call])


@fault("preprocessing", is_common=True)
def normalized_twice(port):
    call = port.all(nn.Conv2d, lambda conv: conv.in_channels == 3)[0]
    prepend(call.module, lambda x: (x - 0.45) / 0.225)
    return Site([call])


@fault("axis-order")
def flattened_channels_last(port):
    call = port.any(nn.Flatten)
    prepend(call.module, lambda x: x.permute(0, 2, 3, 1))
    return Site([call, port.calls[port.calls.index(call) + 1]])


@fault("axis-order")
def shuffle_groups(port):
    return port.patch("channel_shuffle", lambda shuffle: lambda x, groups: shuffle(x, 2 * groups))


@fault("attribute")
def aligned_corners(port):
    return port.patch("interpolate", lambda resize: lambda *a, **k: resize(*a, **{**k, "align_corners": True}), F)


@fault("attribute")
def softmax_axis(port):
    return port.patch("softmax", lambda softmax: lambda x, dim, **k: softmax(x, -2, **k), F)


@fault("attribute", "weights")
def attention_scale(port):
    calls = port.all(where=lambda module: isinstance(getattr(module, "scaling", None), float))
    for call in calls:
        call.module.scaling /= 2
    return Site(calls[:1], "own")


@fault("operator", "axis-order")
def interleaved_rotation(port):
    return port.patch("rotate_half", lambda _: lambda x: torch.stack((-x[..., 1::2], x[..., ::2]), -1).flatten(-2))


@fault("weights", "attribute")
def rotary_base(port):
    call = port.any(where=lambda module: hasattr(module, "inv_freq"))
    call.module.inv_freq = call.module.inv_freq ** 1.5
    return Site([call])


@fault("axis-order", "operator")
def tiled_heads(port):
    return port.patch("repeat_kv", lambda _: lambda x, count: x.repeat(1, count, 1, 1))


@fault("weights", "attribute")
def wider_window(port):
    config = port.any(where=lambda module: getattr(getattr(module, "config", 0), "sliding_window", 0)).module.config
    config.sliding_window *= 2
    return port.patch("create_sliding_window_causal_mask", lambda create: create)


@fault("operator")
def ignored_mask(port):
    call = port.any(where=lambda module: hasattr(module, "scaling") and "attention_mask" in port.example)
    forward = call.module.forward
    call.module.forward = lambda *a, **k: forward(*a[:1], **{**k, "attention_mask": None})
    return Site([call], "own")


@fault("operator", "weights")
def swapped_gate(port):
    call = port.any(where=lambda module: hasattr(module, "gate_proj"))
    mlp = call.module
    mlp.forward = lambda x: mlp.down_proj(mlp.act_fn(mlp.up_proj(x)) * mlp.gate_proj(x))
    return Site([call])


@fault("baked-shape")
def traced_area(port):
    call = port.all(nn.AdaptiveAvgPool2d)[-1]
    call.module.forward = lambda x: x.sum((2, 3), keepdim=True) / (int(x.shape[2]) * int(x.shape[3]))
    return Site([call])


@fault("baked-shape", is_common=True)
def traced_batch(port):
    call = port.all(nn.Linear)[-1]
    prepend(call.module, lambda x: x.reshape(len(x), -1, *map(int, x.shape[2:][-1:])))
    return Site([call])
