"""A tiny model of each common family: exported, decomposed and traced, with what its runs give."""

import recording
import torch
import transformers as hf
from torch import nn
from torchvision import models


class Text(nn.Module):
    def __init__(self, model, **options):
        super().__init__()
        self.model, self.options = model, options

    def forward(self, ids, mask):
        decoder = {"decoder_input_ids": ids[:, 1:]} if self.model.config.is_encoder_decoder else {}
        return self.model(input_ids=ids, attention_mask=mask, **decoder, **self.options)[0]


class First(nn.Module):
    def __init__(self, model):
        super().__init__()
        self.model = model

    def forward(self, x):
        return self.model(x)[0]


class UNet(nn.Module):
    def __init__(self):
        super().__init__()
        self.stem = nn.Sequential(nn.Conv2d(3, 4, 3, padding=1, padding_mode="reflect"), nn.GroupNorm(2, 4))
        self.down = nn.Sequential(nn.MaxPool2d(2), nn.Conv2d(4, 8, 3, padding="same"), nn.InstanceNorm2d(8))
        self.up = nn.Sequential(nn.ConvTranspose2d(8, 4, 2, stride=2), nn.SiLU())
        self.head = nn.Sequential(nn.Conv2d(8, 2, 1), nn.Upsample(scale_factor=2, mode="bilinear"))

    def forward(self, x):
        skip = self.stem(x)
        up = nn.functional.interpolate(self.up(self.down(skip)), size=skip.shape[2:])
        return self.head(torch.cat([skip, up], 1))


class Recurrent(nn.Module):
    def __init__(self):
        super().__init__()
        self.lstm = nn.LSTM(8, 6, num_layers=2, bidirectional=True, batch_first=True, proj_size=4)
        self.gru = nn.GRU(8, 5)
        self.cell = nn.LSTMCell(5, 3)

    def forward(self, x):
        return self.cell(self.gru(self.lstm(x)[0].transpose(0, 1))[1][0])[0]


class Encoder(nn.Module):
    def __init__(self):
        super().__init__()
        self.attention = nn.MultiheadAttention(8, 2, batch_first=True)
        self.encoder = nn.TransformerEncoder(nn.TransformerEncoderLayer(8, 2, 16, batch_first=True), 1)

    def forward(self, x):
        return self.encoder(self.attention(x, x, x)[0])


SMALL = {"hidden_size": 16, "num_hidden_layers": 1, "num_attention_heads": 4, "intermediate_size": 24}
TOKENS = {"ids": ("int64", ["b", "n"]), "mask": ("int64", ["b", "n"])}
IMAGE = {"x": ("float32", ["b", 3, "h", "w"])}
FIXED_IMAGE = {"x": ("float32", ["b", 3, 32, 32])}
FEATURES = {"x": ("float32", ["b", "n", 8])}
SIZES = [{"b": 2, "n": 7, "h": 40, "w": 56, "t": 200}, {"b": 3, "n": 12, "h": 67, "w": 49, "t": 333}]

gpt2 = hf.GPT2Config(
    vocab_size=9,
    n_embd=16,
    n_layer=1,
    n_head=4,
    n_positions=64,
    bos_token_id=0,
    eos_token_id=0,
    attn_implementation="eager",
)
t5 = hf.T5Config(vocab_size=9, d_model=16, d_kv=4, d_ff=24, num_layers=1, num_heads=4)
wav2vec2 = hf.Wav2Vec2Config(
    conv_dim=(8, 8),
    conv_stride=(5, 2),
    conv_kernel=(10, 3),
    num_conv_pos_embeddings=4,
    num_conv_pos_embedding_groups=2,
    **SMALL,
)
blocks = [
    models.mobilenetv3.InvertedResidualConfig(8, 3, 16, 8, True, "HS", stride, 1, 1.0) for stride in (1, 2)
]
stages = [models.convnext.CNBlockConfig(8, 16, 1), models.convnext.CNBlockConfig(16, None, 1)]
FAMILIES = {
    "bert": (Text(hf.BertModel(hf.BertConfig(vocab_size=9, max_position_embeddings=64, **SMALL))), TOKENS),
    "gpt2": (Text(hf.GPT2LMHeadModel(gpt2), use_cache=False), TOKENS),
    "llama": (
        Text(hf.LlamaModel(hf.LlamaConfig(vocab_size=9, num_key_value_heads=2, **SMALL)), use_cache=False),
        TOKENS,
    ),
    "t5": (Text(hf.T5Model(t5), use_cache=False), TOKENS),
    "vit": (models.VisionTransformer(32, 8, 1, 2, 8, 16, num_classes=3), FIXED_IMAGE),
    "swin": (models.SwinTransformer([2, 2], 8, [2], [2], [4, 4], num_classes=3), FIXED_IMAGE),
    "convnext": (models.ConvNeXt(stages, num_classes=3), IMAGE),
    "mobilenet": (models.MobileNetV3(blocks, 8, num_classes=3), IMAGE),
    "unet": (UNet(), IMAGE),
    "wav2vec2": (First(hf.Wav2Vec2Model(wav2vec2)), {"x": ("float32", ["b", "t"])}),
    "recurrent": (Recurrent(), {"x": ("float32", ["b", 5, 8])}),
    "encoder": (Encoder(), FEATURES),
}


def save(name, model, inputs):
    data = recording.sample(inputs, SIZES[0])
    traced = torch.jit.trace(model.eval(), data, check_trace=False)
    traced.save(f"{name}.pt")
    torch.backends.mha.set_fastpath_enabled(False)
    run = {
        "sizes": SIZES[0],
        "output": recording.describe(traced(*data)),
        "macs": recording.count_macs(model, *data),
    }
    torch.backends.mha.set_fastpath_enabled(True)
    recording.write(f"{name}.traced", inputs, [run])
    program = recording.export(model, inputs, SIZES[0])
    recording.record(name, program, inputs, SIZES)
    if name != "recurrent":  # whose loops would be unrolled
        recording.record(f"{name}.core", program.run_decompositions(), inputs, SIZES)


if __name__ == "__main__":
    for name, family in FAMILIES.items():
        save(name, *family)
