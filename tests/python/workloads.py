# SPDX-License-Identifier: LGPL-2.1-or-later
"""PyTorch models with random weights, on the GPU, for the tests and the benchmarks."""

import gc
import importlib
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import torch
from torch import nn
from torch.nn import functional


@dataclass
class Workload:
    """The function's result depends on its input alone, so calls can be compared in any order."""

    function: Callable[[torch.Tensor], torch.Tensor]
    make_input: Callable[..., torch.Tensor]
    model: nn.Module | None = None  # if the function only calls that


class MissingPackage(Exception):
    pass


def require(package):
    try:
        return importlib.import_module(package)
    except ModuleNotFoundError as error:
        if error.name != package:
            raise
        raise MissingPackage(f"The package {package} is not installed") from None


def normal(*shape, dtype=torch.float32):
    return partial(torch.randn, shape, dtype=dtype, device="cuda")


def infer(model):
    def step(x):
        with torch.no_grad():
            return model(x)

    return step


def differentiate(loss, model):
    gradients = torch.autograd.grad(loss, list(model.parameters()))
    return torch.cat([gradient.flatten() for gradient in gradients])


def classifier(name, side=224, **options):
    def make_input(batch=1):
        images = torch.randn(batch, 3, side, side, dtype=torch.half, device="cuda")
        return images.contiguous(memory_format=torch.channels_last)

    make_model = getattr(require("torchvision").models, name)
    with torch.device("cuda"):
        model = make_model(**options).to(dtype=torch.half, memory_format=torch.channels_last)

    # With its initial statistics, a deep network loses its input on the way to the last layer.
    for layer in model.modules():
        if isinstance(layer, nn.BatchNorm2d):
            layer.momentum = 1.0
    infer(model.train())(make_input())
    return Workload(infer(model.eval()), make_input, model)


class RootMeanSquareNorm(nn.Module):
    def __init__(self, width):
        super().__init__()
        self.gain = nn.Parameter(1 + torch.randn(width) / width**0.5)

    def forward(self, x):
        exact = x.float()
        scale = torch.rsqrt(exact.pow(2).mean(-1, keepdim=True) + 1e-6)
        return self.gain * (exact * scale).to(x.dtype)


class DecoderLayer(nn.Module):
    """A layer of SmolLM2-135M's shape, which decodes one token into a cache of fixed length."""

    WIDTH, INNER, HEAD, GROUPS, LENGTH = 576, 1536, 64, 3, 256

    def __init__(self):
        super().__init__()
        linear = partial(nn.Linear, bias=False)
        self.attention_norm = RootMeanSquareNorm(self.WIDTH)
        self.query, self.out = (linear(self.WIDTH, self.WIDTH) for _ in range(2))
        self.key, self.value = (linear(self.WIDTH, self.GROUPS * self.HEAD) for _ in range(2))
        self.feed_norm = RootMeanSquareNorm(self.WIDTH)
        self.gate, self.up = (linear(self.WIDTH, self.INNER) for _ in range(2))
        self.down = linear(self.INNER, self.WIDTH)
        for cache in "keys", "values":
            self.register_buffer(cache, torch.randn(1, self.GROUPS, self.LENGTH, self.HEAD) / 8)

    def split_heads(self, x):
        return x.view(1, 1, -1, self.HEAD).transpose(1, 2)

    def rotate(self, x, cosines, sines):
        middle = self.HEAD // 2
        return x * cosines + torch.cat((-x[..., middle:], x[..., :middle]), -1) * sines

    def forward(self, x, position, cosines, sines):
        normed = self.attention_norm(x)
        query = self.split_heads(self.query(normed))
        key = self.split_heads(self.key(normed))
        value = self.split_heads(self.value(normed))
        query, key = self.rotate(query, cosines, sines), self.rotate(key, cosines, sines)
        self.keys.index_copy_(2, position, key)
        self.values.index_copy_(2, position, value)
        heads = functional.scaled_dot_product_attention(
            query, self.keys, self.values, enable_gqa=True
        )
        x = x + self.out(heads.transpose(1, 2).reshape(1, 1, -1))

        normed = self.feed_norm(x)
        return x + self.down(functional.silu(self.gate(normed)) * self.up(normed))


class Decoder(nn.Module):
    def __init__(self, depth):
        super().__init__()
        self.layers = nn.ModuleList(DecoderLayer() for _ in range(depth))
        self.head = nn.Linear(DecoderLayer.WIDTH, 49152, bias=False)
        angles = torch.randn(DecoderLayer.HEAD)
        self.register_buffer("position", torch.tensor([17]))
        self.register_buffer("cosines", angles.cos())
        self.register_buffer("sines", angles.sin())

    def forward(self, x):
        for layer in self.layers:
            x = layer(x, self.position, self.cosines, self.sines)
        return self.head(x)


def llama(depth=30):
    """One decoding step: about 1,200 small kernels."""
    with torch.device("cuda"):
        model = Decoder(depth).bfloat16().requires_grad_(False)
    return Workload(infer(model), normal(1, 1, DecoderLayer.WIDTH, dtype=torch.bfloat16), model)


def compiled():
    """Triton kernels from torch.compile."""
    plain = llama(depth=2)
    return Workload(torch.compile(plain.function, dynamic=False), plain.make_input)


def encoder(width, heads, depth, **options):
    layer = nn.TransformerEncoderLayer(
        width, heads, 4 * width, batch_first=True, device="cuda", **options
    )
    return nn.TransformerEncoder(layer, depth)


def attention():
    model = encoder(768, 12, 6).half().eval()
    return Workload(infer(model), normal(1, 197, 768, dtype=torch.half))


def gradients():
    """A transformer, forward and back."""
    model = encoder(256, 4, 4, dropout=0.0)
    return Workload(lambda x: differentiate(model(x).pow(3).mean(), model), normal(4, 32, 256))


def pinn():
    """The gradients of a Helmholtz residual, which itself holds second derivatives."""
    layers = []
    for inputs in 128, 64, 64, 64:
        layers += [nn.Linear(inputs, 64), nn.Tanh()]
    model = nn.Sequential(*layers, nn.Linear(64, 2)).to("cuda")
    frequencies = torch.randn(1, 64, device="cuda")

    def find_gradients(x):
        points = x.detach().requires_grad_()

        def slope(values):
            return torch.autograd.grad(values.sum(), points, create_graph=True)[0]

        waves = [wave(6.283 * points @ frequencies) for wave in (torch.sin, torch.cos)]
        field = model(torch.cat(waves, 1))
        loss = sum(
            (slope(slope(field[:, part])) + 9 * field[:, part:part + 1]).pow(2).mean()
            for part in range(2)
        )
        return differentiate(loss, model)

    # Autograd adds gradients up in the order of its nodes' numbers, which each thread counts for
    # itself. With derivatives made on another thread, eager's bits would depend on earlier work.
    def step(x):
        with torch.autograd.set_multithreading_enabled(False):
            return find_gradients(x)

    return Workload(step, partial(torch.rand, 200, 1, device="cuda"))


def product():
    """One large product, whose kernel takes tensor maps on Hopper."""
    make_matrix = normal(2048, 2048, dtype=torch.bfloat16)
    weights = make_matrix()
    return Workload(lambda x: x @ weights, make_matrix)


def fft():
    return Workload(lambda x: torch.fft.rfft(x).abs(), normal(2048, 2048))


def bert():
    transformers = require("transformers")
    config = transformers.BertConfig()
    with torch.device("cuda"):
        model = transformers.BertModel(config).half().eval()

    # The model's own forward() reads its mask on the host, which no CUDA graph can do.
    return Workload(
        infer(lambda tokens: model.encoder(model.embeddings(input_ids=tokens))[0]),
        partial(torch.randint, config.vocab_size, (1, 128), device="cuda"),
    )


MAKERS = {
    "pinn": pinn,
    "inception": partial(classifier, "inception_v3", 299, aux_logits=False, init_weights=False),
    "llama": llama,
    "gradients": gradients,
    "resnet18": partial(classifier, "resnet18"),
    "attention": attention,
    "product": product,
    "fft": fft,
    "compiled": compiled,
    "mobilenet": partial(classifier, "mobilenet_v3_large"),
    "swin": partial(classifier, "swin_t"),
    "bert": bert,
}


def make(name):
    torch.manual_seed(0)
    return MAKERS[name]()


def have_same_bits(first, second):
    """Unlike torch.equal(), this tells the two zeros apart, and finds a NaN equal to itself."""
    def as_bytes(tensor):
        packed = tensor.detach().clone(memory_format=torch.contiguous_format)
        return packed.view(-1).view(torch.uint8)

    if (first.dtype, first.shape) != (second.dtype, second.shape):
        return False
    return first.numel() == 0 or torch.equal(as_bytes(first), as_bytes(second))


def measure_error(actual, expected):
    return ((actual.double() - expected.double()).norm() / expected.double().norm()).item()


def check_result(function, x, actual):
    """The bits must be those of function(x), unless that does not repeat its own."""
    expected = function(x)
    if have_same_bits(actual, expected):
        return

    error = measure_error(actual, expected)
    noise = max(measure_error(function(x), expected) for _ in range(20))
    if not (noise > 0 and error <= 4 * noise):
        raise AssertionError(f"wrong result: off by {error:.1e}, and eager by {noise:.1e}")


def list_storages():
    """The size of each block on the GPU that Python's tensors use, by its address."""
    gc.collect()
    tensors = (item for item in gc.get_objects() if type(item) in (torch.Tensor, nn.Parameter))
    storages = (tensor.untyped_storage() for tensor in tensors if tensor.is_cuda)
    return {storage.data_ptr(): storage.nbytes() for storage in storages}


def make_and_weigh(name):
    """Also gives the bytes of the workload's weights, as PyTorch counts them."""
    others = list_storages()
    workload = make(name)
    storages = list_storages()
    return workload, sum(storages[address] for address in storages.keys() - others.keys())
