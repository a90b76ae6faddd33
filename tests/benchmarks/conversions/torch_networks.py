"""Architectures of torchvision, timm and transformers, a few blocks deep and a few channels wide."""
import math
from collections import namedtuple

import timm.models as tm
import torch
import torchvision.models as tv
import transformers as hf
from timm.models._efficientnet_builder import decode_arch_def
from torch import nn

VOCABULARY = 120

# `draw(other_size)` gives random inputs by name, and `open_axes` names the extents that the export leaves open.
Inputs = namedtuple("Inputs", "draw open_axes")


def images(side=32, is_open=False):
    return Inputs(lambda other: {"image": torch.randn(3 if other else 2, 3, *[side + 16 * (other and is_open)] * 2)},
                  {0: "batch", 2: "height", 3: "width"} if is_open else {0: "batch"})


def draw_tokens(other):
    batch, length = (3, 29) if other else (2, 16)
    lengths = length - 3 * torch.arange(batch)
    return {"input_ids": torch.randint(VOCABULARY, (batch, length)),
            "attention_mask": (torch.arange(length) < lengths[:, None]).long()}


TOKENS = Inputs(draw_tokens, {0: "batch", 1: "length"})
WAVES = Inputs(lambda other: {"samples": torch.randn(*((3, 640) if other else (2, 400)))}, {0: "batch", 1: "length"})
SPECTRA = Inputs(lambda other: {"features": torch.randn(3 if other else 2, 16, 32)}, {0: "batch"})


def classifier(features, width):
    return nn.Sequential(*features, nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(width, 10))


def mobilenet_v2():
    settings = [[1, 8, 1, 1], [3, 16, 2, 2], [3, 24, 1, 2]]
    return classifier(tv.MobileNetV2(inverted_residual_setting=settings).features[:-1], 24)


def mobilenet_v3():
    block = tv.mobilenetv3.InvertedResidualConfig
    return tv.MobileNetV3([block(8, 3, 16, 16, True, "RE", 2, 1, 1), block(16, 5, 32, 16, True, "HS", 1, 1, 1)], 32, 10)


def efficientnet():
    blocks = [tv.efficientnet.FusedMBConvConfig(2, 3, 1, 8, 8, 1), tv.efficientnet.MBConvConfig(3, 3, 2, 8, 16, 2)]
    return tv.EfficientNet(blocks, 0, num_classes=10, last_channel=32)


def squeezenet():
    fire = tv.squeezenet.Fire
    return classifier([nn.Conv2d(3, 16, 3, 2), nn.ReLU(), nn.MaxPool2d(3, 2, ceil_mode=True), fire(16, 8, 16, 16),
                       nn.MaxPool2d(3, 2, ceil_mode=True), fire(32, 8, 16, 16)], 32)


def vgg():
    return nn.Sequential(*tv.vgg.make_layers([8, "M", 16, 16, "M", 16, "M"], batch_norm=True), nn.Flatten(),
                         nn.Linear(256, 32), nn.ReLU(), nn.Linear(32, 10))


def resnet_d():
    return tm.ResNet(tm.resnet.BasicBlock, (1, 1, 1, 1), 10, stem_width=4, stem_type="deep", avg_down=True,
                     channels=(8, 16, 16, 24))


def efficientnet_same():
    blocks = decode_arch_def([["ds_r1_k3_s1_e1_c8"], ["ir_r2_k5_s2_e3_c16"]])
    return tm.EfficientNet(blocks, 10, 32, stem_size=8, pad_type="same", act_layer=nn.ReLU6)


class FirstOutput(nn.Module):
    def __init__(self, model):
        super().__init__()
        self.model = model

    def forward(self, values, attention_mask=None):
        return (self.model(values) if attention_mask is None else self.model(values, attention_mask=attention_mask))[0]


def transformer(model, attention="eager", **settings):
    return lambda: FirstOutput(model(model.config_class(attn_implementation=attention, **settings)))


LAYERS = dict(hidden_size=32, num_hidden_layers=2, num_attention_heads=4, intermediate_size=48)
TEXT = dict(LAYERS, vocab_size=VOCABULARY, max_position_embeddings=128, pad_token_id=0, bos_token_id=1, eos_token_id=2)
DECODER = dict(TEXT, num_key_value_heads=2, head_dim=8, use_cache=False)
PATCHES = dict(img_size=32, patch_size=8, num_classes=10, embed_dim=32)

ARCHITECTURES = {
    ("torchvision", "mobilenet_v2"): (mobilenet_v2, images(is_open=True)),
    ("transformers", "bert"): (transformer(hf.BertModel, **TEXT), TOKENS),
    ("torchvision", "mobilenet_v3"): (mobilenet_v3, images(is_open=True)),
    ("timm", "resnet_d"): (resnet_d, images(64)),
    ("transformers", "llama"): (transformer(hf.LlamaForCausalLM, **DECODER), TOKENS),
    ("transformers", "qwen3"): (transformer(hf.Qwen3ForCausalLM, "sdpa", **DECODER), TOKENS),
    ("torchvision", "shufflenet_v2"): (lambda: tv.ShuffleNetV2([2, 1, 1], [8, 16, 24, 32, 32], 10), images(64)),
    ("torchvision", "vit"): (lambda: tv.VisionTransformer(32, 8, 2, 4, 32, 48, num_classes=10), images()),
    ("torchvision", "densenet"): (lambda: tv.DenseNet(8, (2, 2), 8, 2, num_classes=10), images(is_open=True)),
    ("transformers", "gpt2"): (transformer(hf.GPT2LMHeadModel, **TEXT, n_inner=48, use_cache=False), TOKENS),
    ("torchvision", "convnext"): (lambda: tv.ConvNeXt([tv.convnext.CNBlockConfig(16, 24, 1),
                                                       tv.convnext.CNBlockConfig(24, None, 1)], num_classes=10),
                                  images(is_open=True)),
    ("timm", "beit"): (lambda: tm.Beit(**PATCHES, depth=2, num_heads=4, mlp_ratio=1.5, init_values=1,
                                       use_rel_pos_bias=True), images()),
    ("timm", "poolformer"): (lambda: tm.MetaFormer(num_classes=10, depths=(1, 1), dims=(16, 24), mlp_act=nn.GELU,
                                                   norm_layers=tm.metaformer.GroupNorm1, use_mlp_head=False),
                             images()),
    ("transformers", "mistral"): (transformer(hf.MistralForCausalLM, "sdpa", **DECODER, sliding_window=10), TOKENS),
    ("transformers", "roberta"): (transformer(hf.RobertaModel, "sdpa", **TEXT), TOKENS),
    ("torchvision", "squeezenet"): (squeezenet, images(34)),
    ("transformers", "wav2vec2"): (transformer(hf.Wav2Vec2Model, **LAYERS, conv_dim=(16, 16), conv_kernel=(10, 3),
                                               conv_stride=(5, 2), num_conv_pos_embeddings=8,
                                               num_conv_pos_embedding_groups=4), WAVES),
    ("torchvision", "regnet"): (lambda: tv.RegNet(tv.regnet.BlockParams([1, 2], [16, 24], [8, 8], [1, 1], [2, 2], 0.25),
                                                  10, 8), images()),
    ("timm", "efficientnet_same"): (efficientnet_same, images()),
    ("transformers", "t5"): (transformer(hf.T5EncoderModel, vocab_size=VOCABULARY, d_model=32, d_kv=8, d_ff=48,
                                         num_layers=2, num_heads=4), TOKENS),
    ("transformers", "gemma2"): (transformer(hf.Gemma2ForCausalLM, **DECODER, sliding_window=10,
                                             query_pre_attn_scalar=8), TOKENS),
    ("torchvision", "vgg"): (vgg, images()),
    ("torchvision", "swin"): (lambda: tv.SwinTransformer([4, 4], 16, [2], [2], [4, 4], 2, num_classes=10), images()),
    ("transformers", "whisper"): (transformer(hf.models.whisper.modeling_whisper.WhisperEncoder, d_model=32,
                                              encoder_layers=2, encoder_attention_heads=4, encoder_ffn_dim=48,
                                              num_mel_bins=16, max_source_positions=16), SPECTRA),
    ("transformers", "segformer"): (transformer(hf.SegformerForSemanticSegmentation, num_encoder_blocks=2,
                                                depths=[1, 1], sr_ratios=[2, 1], hidden_sizes=[16, 24],
                                                patch_sizes=[7, 3], strides=[4, 2], num_attention_heads=[1, 2],
                                                mlp_ratios=[2, 2], decoder_hidden_size=16, num_labels=5), images()),
    ("timm", "mixer"): (lambda: tm.MlpMixer(**PATCHES, num_blocks=2, mlp_ratio=(0.5, 2)), images()),
    ("transformers", "gpt_neox"): (transformer(hf.GPTNeoXForCausalLM, **TEXT, rotary_pct=0.5, use_cache=False), TOKENS),
    ("torchvision", "efficientnet"): (efficientnet, images(is_open=True)),
    ("transformers", "distilbert"): (transformer(hf.DistilBertModel, "sdpa", vocab_size=VOCABULARY, dim=32, n_layers=2,
                                                 n_heads=4, hidden_dim=48, max_position_embeddings=128), TOKENS),
    ("timm", "pvt"): (lambda: tm.PyramidVisionTransformerV2(num_classes=10, depths=(1, 1), embed_dims=(16, 24),
                                                            num_heads=(1, 2), sr_ratios=(2, 1), mlp_ratios=(2, 2)),
                      images()),
}


@torch.no_grad()
def build(library, name):
    """Fresh networks have equal biases and lose their signal, so weights are drawn anew and statistics fitted."""
    make, inputs = ARCHITECTURES[library, name]
    torch.manual_seed(1)
    model = make().eval()
    for module in model.modules():
        for key, weight in module.named_parameters(recurse=False):
            if weight.dim() > 1 and key.endswith("weight") and not isinstance(module, nn.Embedding):
                weight.normal_(0, 1 / math.sqrt(weight[0].numel()))
            elif key == "weight" and weight.dim() == 1 or "scale" in key or "gamma" in key:
                weight.uniform_(0.6, 1.2)
            else:
                weight.normal_(0, 0.1 if weight.dim() == 1 else 0.3)
    for module in model.modules():
        if isinstance(module, nn.BatchNorm2d):
            module.momentum = None
            module.train()
    for _ in range(12):
        model(*inputs.draw(False).values())
    return model.eval(), inputs
