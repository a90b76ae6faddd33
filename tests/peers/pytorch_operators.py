"""Writes small programs that use PyTorch's operators, with eager PyTorch's answers.

    python pytorch_operators.py tests/data/torch [--program build/axiscope]

With the program, it also holds Axiscope against the answers, and checks that it knows all Core ATen operators.
"""

import argparse
import re
import subprocess
import sys
from pathlib import Path

import torch
import torch.nn.functional as F
import torchvision
from torch import nn
from torch.export import Dim
from torch.utils._pytree import tree_leaves

from pytorch_cases import check, write_case

aten = torch.ops.aten
INF, NAN = float("inf"), float("nan")


class Program(nn.Module):
    def __init__(self, function, **parts):
        super().__init__()
        self.function = function
        for name, part in parts.items():
            setattr(self, name, part)

    def forward(self, x, y):
        return tree_leaves(self.function(self, x, y))


def arithmetic(_, x, y):
    whole, other, flags = (x * 5).long(), (y * 3).int() * 2 + 1, x > 0
    unit, large = x.tanh(), x.abs() + 1
    odd = x.masked_fill(x > 1, INF).masked_fill(x < -1, float("nan"))
    names = "abs asinh atan ceil cos cosh erf erfc exp exp2 expm1 floor frac neg reciprocal round sigmoid sign sin sinh"
    return [
        *[getattr(x, name)() for name in names.split()], x.trunc(), x.square(), x.deg2rad(), unit.tan(), unit.acos(),
        unit.asin(), unit.atanh(), large.acosh(), large.log(), large.log2(), large.log10(),
        (2.0 ** (whole * 4)).log2().floor(), large.log1p(), large.sqrt(), large.rsqrt(), x.round(decimals=1),
        torch.add(x, y, alpha=2), x - whole, 2 - x, x * other, whole / other, whole // other, whole % other,
        whole.fmod(other), x // y, x % y, x.fmod(y), 2 ** x, large ** y, whole.div(other, rounding_mode="trunc"),
        x.div(y, rounding_mode="trunc"), whole ** 2, x.atan2(y), x.hypot(y), x.logaddexp(y), x.xlogy(large),
        x.maximum(y), torch.min(x, y), odd.fmax(y), whole & other, whole | 3, whole ^ other, ~whole, whole << 2,
        whole >> 1, ~flags, flags & (y > 0), flags + (y > 0), flags * (y > 0), x.logical_or(whole),
        flags.logical_xor(y > 0), whole < 0.5, whole == other, whole != 1, x >= y, x <= 0, flags > (y > 0), odd.isnan(),
        odd.isinf(), odd.isfinite(), odd.nan_to_num(1, 2), x.clamp(-0.5, 0.5), x.clamp(y, large), whole.clamp(min=0.5),
        torch.where(flags, x, 0.0), x.lerp(y, 0.3), x.addcmul(x, y, value=2), x.addcdiv(x, y), x.double() + y,
        (x.half() * 0.1).float(), F.relu6(x * 5), F.hardtanh(x), F.leaky_relu(x, 0.2), F.gelu(x),
        F.gelu(x, approximate="tanh"), F.elu(x, 0.5), F.selu(x), F.celu(x, 2), F.silu(x), F.mish(x), F.hardswish(x * 3),
        F.hardsigmoid(x * 3), F.softplus(x, 2, 1), F.logsigmoid(x), x.sigmoid().logit(0.2), F.threshold(x, 0.1, 3),
        F.hardshrink(x), F.softshrink(x), F.prelu(x, y[0]), F.glu(x), x.softmax(0), x.log_softmax(1),
        F.dropout(x, training=False)]


def reductions(_, x, y):
    return [
        x.sum(), x.sum((0, 2), keepdim=True), (x > 0).sum(1), x.mean(-1), x.prod(1), x.amax((0, 1)), x.amin(), x.max(),
        x.max(1), x.min(2, keepdim=True), x.aminmax(dim=1), x.argmax(), x.argmin(1, keepdim=True), (x > 1).any(1),
        (x > -1).all(), (x > 1).count_nonzero(0), x.logsumexp(1), x.var(1), x.std((0, 1), correction=0),
        torch.var_mean(x, 2), x.norm(), x.norm(3, 1), torch.linalg.vector_norm(x, INF, 2), F.normalize(x, 1, -1),
        x.histc(4, -1, 1), x.cumsum(1),  (x > 0).cumsum(2), x.cumprod(2), x.topk(2), x.topk(1, 1, largest=False),
        x.sort(1), x.argsort(descending=True), torch.cdist(x, y), torch.cdist(x, y, 1), F.pdist(x[0]),
        F.cosine_similarity(x, y)]


def arrays(_, x, y):
    rows, places = torch.tensor([2, 0, 2]), y.argsort(-1)[:, :2, :3]
    return [
        x.view(-1, 6), x.flatten(1), x.unflatten(2, (2, -1)), x[:1].squeeze(), x.unsqueeze(-1), x.permute(2, 0, -2),
        x.transpose(0, 2), x[0].t(), x.mT, x.movedim(0, 2), x[:, :1].expand(2, -1, 3, -1), x[:, 1:, ::2], x[-1, :, -3:],
        x.narrow(2, -3, 2), x.split(3, 2), x.split([1, 2], 1), x.chunk(2, 1), x.tensor_split(3, 2), x.unbind(0),
        x.tensor_split([1, 3], 2), x.unfold(2, 2, 1), x.diagonal(1, 1, 2), x.diagonal(-1, 2, 0), x.diag_embed(),
        x.as_strided((3, 2), (2, 5), 1), x.slice_scatter(y[:, :, :2], 2, 0, None, 2), x.select_scatter(y[:, 0], 1, -1),
        x.diagonal_scatter(y[:, :, 0], 0, 1, 2), torch.cat([x, y.long()], 1), torch.stack([x, y], -1),
        x.repeat(2, 1, 1, 2), x.repeat_interleave(2, 1), x.repeat_interleave(rows, 1, output_size=4),
        x.roll((1, -2), (1, 2)), x.roll(5), x.flip(0, 2), F.pad(x, (1, -1, 0, 2), value=3),
        F.pad(x, (2, -1), "reflect"), F.pad(x, (1, 2, 1, 0), "replicate"), F.pad(x, (1, 2), "circular"),
        F.pixel_shuffle(x.view(4, 3, 2), 2), F.pixel_unshuffle(x.view(1, 1, 6, 4), 2),
        F.channel_shuffle(x.view(1, 6, 2, 2), 2), x.tril(-1), x.triu(), x.diff(dim=1, prepend=y[:, :1]),
        torch.meshgrid(x[0, 0], y[0, :, 0], indexing="xy"), x[:, rows], x[:, rows, rows - 3],
        x[rows // 2, :, rows[:, None]], x.index_select(2, rows), x.gather(2, places),
        x.take_along_dim(places[:1, :1], 2), x.scatter(2, places, y), x.scatter(2, places, 2),
        x.scatter_add(2, places // 2, y), x.index_add(1, rows, y, alpha=2),
        *[x.scatter_reduce(2, places // 2, y, kind, include_self=False) for kind in ("prod", "amax", "mean")],
        x.index_fill(2, rows, -1), x.index_put((rows // 2, rows), y[0], accumulate=True), x.masked_scatter(y > 0, y),
        F.one_hot(rows, 4), torch.isin(places, rows), torch.bucketize(x, torch.tensor([-1.0, 0, 1])),
        F.embedding(places, x.view(6, 4)), *[F.embedding_bag(rows, x[0], torch.tensor([0, 1]), mode=kind)
                                             for kind in ("sum", "mean", "max")],
        torch.arange(1, 2, 0.3), torch.arange(5, 0, -2), torch.linspace(-1, 2, 4), torch.eye(2, 3), x.new_ones(2),
        torch.full_like(rows, 7), torch.zeros(2, dtype=torch.bool), torch.hann_window(5), x.to(torch.int32)]


def layers(m, x, y):
    heads, mask = x.view(1, 2, 3, 4), y[0, :, :3]
    attend = F.scaled_dot_product_attention
    return [
        m.linear(x), x @ y.mT, x[0] @ y[0, 0], torch.addmm(y[0, 0, :3], x[0], y[0].T, beta=2, alpha=3),
        torch.baddbmm(mask, x, y.mT, beta=0), torch.outer(x[0, 0], y[0, 0]), torch.einsum("b i j, b k j -> i k", x, y),
        torch.tensordot(x, y, ([0, 2], [0, 2])), attend(heads, heads, heads, is_causal=True),
        attend(heads, heads, heads, mask, scale=0.3), attend(heads, heads, heads, mask > 0.5),
        attend(heads, heads[:, :1], heads[:, 1:], enable_gqa=True), m.batch(x), m.group(x), m.layer(x), m.rms(x),
        F.layer_norm(x, (3, 4)), F.instance_norm(x), F.batch_norm(x, None, None, training=True), m.normed(x),
        F.local_response_norm(x, 2), m.lstm(x)[0], m.gru(x), m.rnn(x), m.cell(x[0]), m.attention(x, y, y)]


def windows(m, x, y):
    line, volume = x[:, :, 0], x[None]
    grid = y[:, :, :3, :4].permute(0, 2, 3, 1)
    boxes = torch.tensor([[0, 0.5, 1, 5, 4.5], [0, 1, 1, 6, 5]])
    pooled, places = F.max_pool2d(x, 2, return_indices=True)
    return [
        m.same(x), m.grouped(x), m.grouped(x[0]), m.back(x), m.line(line), m.volume(volume), pooled, places,
        F.max_pool2d(x, 3, 2, 1, ceil_mode=True), F.max_pool1d(line, 2, dilation=2), F.max_pool3d(volume, 2, 1),
        F.avg_pool2d(x, 3, 2, 1, True), F.avg_pool2d(x, 3, 2, 1, True, False), F.avg_pool2d(x, 2, 2, 1, True, True, 3),
        F.avg_pool1d(line, 2), F.avg_pool3d(volume, 2), F.adaptive_avg_pool2d(x, 1), F.adaptive_avg_pool2d(x, (4, 9)),
        F.adaptive_avg_pool2d(x, (3, 7)), F.adaptive_avg_pool1d(line, 3), F.adaptive_avg_pool3d(volume, 2),
        F.adaptive_max_pool2d(x, (4, 5), True), F.max_unpool2d(pooled, places, 2, output_size=(6, 7)),
        F.unfold(x, 2, 2, 1), F.fold(x.view(1, 4, 21), (4, 8), 2),
        *[F.interpolate(x, **size, mode=mode) for size in ({"size": (4, 9)}, {"scale_factor": (1.7, 0.6)})
          for mode in ("nearest", "nearest-exact", "bilinear", "bicubic")],
        *[F.interpolate(x, scale_factor=(1.1, 2.1), mode=mode) for mode in ("nearest", "bilinear", "bicubic")],
        F.interpolate(x, (9, 4), mode="bicubic", align_corners=True), F.interpolate(line, 9, mode="linear"),
        F.interpolate(x, (3, 4), mode="bilinear", antialias=True), F.interpolate(x, 4, mode="bicubic", antialias=True),
        F.interpolate(volume, scale_factor=2, mode="trilinear"), F.grid_sample(x, grid, align_corners=False),
        F.grid_sample(x, grid, "bicubic", "reflection", True), F.affine_grid(y[:, 0, :2, :3], (1, 1, 3, 4), False),
        torchvision.ops.roi_align(x, boxes, 2, 1.0, 2, True), torchvision.ops.roi_pool(x, boxes, 2),
        torchvision.ops.deform_conv2d(x, y[:, :, 1:, 1:].repeat(1, 4, 1, 1), m.same.weight[:, :, :2, :2])]


def in_place(m, x, y):
    a = x * 1
    before, row, flat = a[:, 1:], a[0], a.view(-1)
    copy = a.transpose(1, 2).reshape(-1)
    a.relu_()
    row[1:, ::2] += y[0, 1:, ::2]
    seen = before + 0
    a.permute(2, 0, 1)[1].mul_(3)
    a.transpose(0, 1).chunk(2, 2)[1].sub_(1)
    a.diagonal(0, 1, 2).zero_()
    a.contiguous().to(torch.float32).flatten(1)[:, -1] = 5
    copy.neg_()
    a.to(torch.float64).add_(1)
    a.unbind(1)[0].clamp_(max=0.5)
    a[a > 2] = -2
    with torch.no_grad():
        a.detach()[1, 1].copy_(y[0, 0])
    b = y.clone()
    b[:, torch.tensor([2, 0])] = x[:, :2]
    b.unsqueeze_(0).masked_fill_(x > 1, 0)
    m.count += 1
    return a, before, flat, copy, seen, b, m.count * 2


def dropout_in_place(_, x, y):
    """In eager PyTorch and in the default graph, a dropout that does nothing gives its input. Decomposing copies it."""
    a = x + y
    F.dropout(a, training=False)[0].relu_()
    return a


def sizes(m, x, y):
    batch, _, length = x.shape
    steps = torch.arange(length)
    hidden = x.clone()
    hidden[:, :, 1:] *= 2
    hidden[:, 0] = 1
    return [
        x.view(batch * 3, length), x.flatten(1), x[:, :, : length // 2], x[:, :, -1], x / length ** 0.5, hidden,
        (steps[:, None] >= steps).expand(batch, -1, -1), F.pad(x, (0, length % 4)), x.roll(length // 3, 2),
        torch.cat([x, y], 2), F.adaptive_avg_pool1d(x, 3), F.interpolate(x, scale_factor=2.0), m.line(x),
        F.interpolate(x, length + 3, mode="linear"), x.var(2), x.new_zeros(batch, 2), x[x > 0], (x > 1).nonzero(),
        x.sum() * (y > 0).sum().item(), x.split([2, length - 2], 2), x.numel()]


def branches(m, x, y):
    def choose(value):
        return torch.cond(value.sum() > 0, lambda a, b: m.linear(a) + 1, lambda a, b: m.linear(a * b), (x, y))
    return choose(x), choose(-x)


def signals(m, x, y):
    turned = torch.view_as_real(torch.view_as_complex(x.view(2, 3, 2, 2)) * m.angles[:3].view(1, 3, 2))
    spectrum = torch.fft.rfft2(x, norm="ortho")
    frames = torch.stft(x.flatten(1), 6, 2, window=torch.hann_window(6), return_complex=True)
    return [
        turned, spectrum, spectrum.abs(), torch.fft.irfft2(spectrum * torch.complex(x, y)[..., :3] + 1, (3, 4)),
        torch.fft.fft(x, 5, 1).imag, torch.fft.ifft(torch.polar(x.abs(), y), norm="forward"), frames.abs() ** 2]


def gradients(_, x, y):
    filters, wanted = y.flatten()[:12].view(2, 1, 2, 3), [True] * 3
    window = [2, 1], [1, 1], [1, 2]
    results = []
    for transposed in (False, True):
        gradient = aten.convolution(x, filters, None, *window, transposed, [0, 0], 2).sin()
        results += aten.convolution_backward(gradient, x, filters, [2], *window, transposed, [0, 0], 2, wanted)
    pooled, places = F.max_pool2d(x, 3, 2, return_indices=True)
    scale = y[0, 0, 0, :2]
    return [
        results, aten.max_pool2d_with_indices_backward(pooled, x, [3, 3], [2, 2], [0, 0], [1, 1], False, places),
        aten.avg_pool2d_backward(y[:, :, :4, :4], x, [3, 3], [2, 2], [1, 1], True, False, None),
        aten._adaptive_avg_pool2d_backward(y[:, :, :4, :3], x),
        aten.embedding_dense_backward(x[0, 0, :4], torch.tensor([1, 3, 1, 0]), 5, 3, True),
        aten.native_layer_norm_backward(y, x, [7], *aten.native_layer_norm(x, [7], y[0, 0, 0], None, 1e-5)[1:],
                                        y[0, 0, 0], y[0, 0, 1], wanted),
        aten.native_group_norm_backward(y, x, *aten.native_group_norm(x, scale, None, 1, 2, 42, 1, 1e-5)[1:], scale,
                                        1, 2, 42, 1, wanted)]


def corners(m, x, y):
    """Values and arguments that ordinary models rarely have."""
    whole, zeros = (x * 5).long(), -(x * 0).abs()
    odd = x.masked_fill(x > 1, float("nan"))
    rows = whole[0].abs() % 3
    states = y[:, :, :2].repeat(2, 1, 1), y.repeat(2, 1, 1)[:, :, :3]
    return [
        x // INF, whole >> 70, x.atan2(zeros), zeros.atan2(x), x.clamp(odd.max(), None), odd.argmin(2), odd.min(1),
        x.scatter_reduce(2, whole.abs() % 2, odd, "amax"), (x.half() % 0.1).float(), x.half().fmod(0.1).float(),
        whole.int().floor_divide_(whole.abs() + 2 ** 32), F.embedding_bag(rows, x[0], padding_idx=-1),
        torch.where(x > 0), m.projected(x, states)[0], m.unbiased(x)[0]]


def infinities(_, x, y):
    """An infinity or a NaN must reach the results that it reaches in PyTorch, and no others."""
    odd = torch.tensor([-INF, -2, -0.0, 0, 3, INF, NAN])
    table = torch.cat([x[0], torch.tensor([[INF, NAN, -INF, 1], [NAN, INF, 2, -INF]])])
    rows, starts = torch.tensor([0, 2, 3, 0, 1, 3, 4, 4, 2]), torch.tensor([0, 2, 2, 4, 6, 7])
    bags = [F.embedding_bag(rows, table, starts, mode=mode, padding_idx=4) for mode in ("sum", "mean", "max")]
    legs = torch.tensor([1e30, 1e-30])
    spoiled = table[None, :4]
    return [
        bags, F.embedding_bag(rows[:7], table, starts, mode="sum", per_sample_weights=y.flatten()[:7],
                              include_last_offset=True),
        aten.embedding_dense_backward(table, torch.tensor([1, 3, 1, 0, 2]), 5, 2, False),
        aten.avg_pool2d_backward(spoiled, y.new_zeros(1, 8, 8), [2, 2], [2, 2], [0, 0], False, True, 3),
        aten._adaptive_avg_pool2d_backward(spoiled, y.new_zeros(1, 6, 5)),
        odd[:, None].atan2(odd), odd[:, None].hypot(odd), legs.hypot(legs * 2) / legs,
        odd.pow(0.5), odd.pow(-0.5), odd.half().pow(-0.5)[[0, 2]].float(), odd.pow(torch.tensor(0.5)),
        torch.cat([x.sigmoid().flatten(), odd]).logit(0.7), (x * 5).long() >> torch.tensor([-1, 1, 63, 64]),
        torch.addmm(table[2:], x[0, :, :3], y[0], beta=0), torch.baddbmm(table[2:], x[..., :3], y, beta=0, alpha=2)]


def hidden_writes(m, x, y):
    """Views and writes that the operators' names don't announce."""
    a = x * 1
    views = [torch.broadcast_tensors(y, a[0])[1], torch.meshgrid(a[0, 0], a[1, 1], indexing="ij")[1],
             torch.einsum("ijk->kji", a), torch.einsum("ii->i", a[0, :, :3]), torch.einsum("ijk->ji", a),
             a.unsafe_chunk(2, 1)[0], a.unsafe_split(2, 1)[1]]
    a.add_(1)
    torch.broadcast_tensors(y[0], a)[1].mul_(2)
    return [view * 1 for view in views], a * 1, m.batch(x), m.batch.running_mean * 1, m.batch.running_var * 1


def write(folder):
    def case(function, shape, forms=("default", "decomposed"), **parts):
        program = Program(function, **parts).eval()
        for name, values in program.state_dict().items():
            if re.match("batch|group\\.|layer|rms", name) and values.is_floating_point():
                values.uniform_(0.5, 1.5)
        write_case(folder / function.__name__, program, (torch.randn(shape), torch.randn(shape)), forms=forms)

    torch.manual_seed(0)
    small, image = (2, 3, 4), (1, 2, 6, 7)
    case(arithmetic, (3, 4))
    case(reductions, small)
    case(arrays, small)
    case(layers, small, linear=nn.Linear(4, 2), batch=nn.BatchNorm1d(3), group=nn.GroupNorm(1, 3),
         layer=nn.LayerNorm(4), rms=nn.RMSNorm(4), normed=nn.utils.parametrizations.weight_norm(nn.Linear(4, 2)),
         lstm=nn.LSTM(4, 2, 2, bidirectional=True), gru=nn.GRU(4, 3, batch_first=True), cell=nn.LSTMCell(4, 2),
         rnn=nn.RNN(4, 2, nonlinearity="relu", bias=False), attention=nn.MultiheadAttention(4, 2))
    case(windows, image, same=nn.Conv2d(2, 3, (2, 3), padding="same", dilation=(1, 2)),
         grouped=nn.Conv2d(2, 4, 3, 2, 1, groups=2, bias=False), back=nn.ConvTranspose2d(2, 2, 3, 2, 1, 1, groups=2),
         line=nn.Conv1d(2, 2, 3, padding=2, padding_mode="circular"), volume=nn.Conv3d(1, 2, 2))
    case(in_place, small, count=nn.Buffer(torch.ones(2)))
    case(dropout_in_place, small, forms=["default"])
    case(branches, small, linear=nn.Linear(4, 2))
    case(signals, small, angles=nn.Buffer(torch.polar(torch.ones(4, 2), torch.randn(4, 2))))
    case(gradients, image, forms=["default"])
    batch = Dim("batch", max=8)
    write_case(folder / "sizes", Program(sizes, line=nn.Conv1d(3, 2, 3)), (torch.randn(2, 3, 9), torch.randn(2, 3, 2)),
               ({0: batch, 2: Dim.DYNAMIC(min=6, max=50)}, {0: batch}), (torch.randn(3, 3, 14), torch.randn(3, 3, 2)))
    case(corners, small, forms=["default"], projected=nn.LSTM(4, 3, 2, bidirectional=True, proj_size=2),
         unbiased=nn.LSTM(4, 3, bias=False, batch_first=True, proj_size=1))
    write_case(folder / "hidden_writes", Program(hidden_writes, batch=nn.BatchNorm1d(3)),
               (torch.randn(small), torch.randn(small)), forms=["default"])
    case(infinities, small, forms=["default"])


def unknown_core_operators(axiscope):
    page = subprocess.run([axiscope, "operators"], capture_output=True, text=True, check=True).stdout
    known = set(re.findall(r"[\w.]+", page.split("## PyTorch")[1].split("## ")[0]))
    names = (name[6:].partition(".") for name in torch._C._dispatch_get_all_op_names() if name.startswith("aten::"))
    core = {name for name, _, form in names if torch.Tag.core in getattr(getattr(aten, name), form or "default").tags}
    print(f"{len(core & known)} of {len(core)} Core ATen operators are known.", *sorted(core - known))
    return core - known


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("folder", type=Path)
    parser.add_argument("--program")
    arguments = parser.parse_args()
    write(arguments.folder)
    if arguments.program:
        unknown = unknown_core_operators(arguments.program)
        sys.exit(1 if check(arguments.program, sorted(arguments.folder.iterdir())) or unknown else 0)
