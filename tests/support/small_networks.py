"""Small forms of well-known networks, as exporters write them."""

import itertools

import numpy as np
from differential import graph_model, ints, scalar
from onnx import helper, shape_inference


class Network:
    """Builds a graph from calls such as `net.Relu(x)`. Arrays become initializers."""

    def __init__(self, **feeds):
        self.feeds, self.nodes, self.constants = feeds, [], {}

    def name(self, value):
        if isinstance(value, str):
            return value
        name = f"w{len(self.constants)}"
        self.constants[name] = value
        return name

    def __getattr__(self, op_type):
        def add(*inputs, **attributes):
            name = f"v{len(self.nodes)}"
            inputs = list(map(self.name, inputs))
            self.nodes.append(helper.make_node(op_type, inputs, [name], name, **attributes))
            return name

        return add

    def model(self):
        model = graph_model(self.nodes, self.feeds, self.nodes[-1].output, self.constants, {"": 17})
        return shape_inference.infer_shapes(model)


def convolved(net, draw, x, channels, filters, size, stride=1, group=1):
    """With a BatchNormalization after it."""
    depth = channels // group * size * size
    weights = draw(filters, channels // group, size, size) * np.float32((3 / depth) ** 0.5)
    x = net.Conv(x, weights, pads=[size // 2] * 4, strides=[stride] * 2, group=group)
    scale, variance = draw(2, filters, low=0.5, high=1.5)
    return net.BatchNormalization(x, scale, draw(filters), draw(filters), variance)


def resnet(draw, shape, blocks):
    net = Network(x=draw(*shape))
    x = net.Relu(convolved(net, draw, "x", 3, blocks[0][0], 7, 2))
    x = net.MaxPool(x, kernel_shape=[3, 3], strides=[2, 2], pads=[1] * 4)
    for channels, filters, stride in blocks:
        y = net.Relu(convolved(net, draw, x, channels, filters, 3, stride))
        y = convolved(net, draw, y, filters, filters, 3)
        skip = x if stride == 1 else convolved(net, draw, x, channels, filters, 1, stride)
        x = net.Relu(net.Add(y, skip))
    net.Gemm(net.Flatten(net.GlobalAveragePool(x)), draw(10, filters), draw(10), transB=1)
    return net


def small_resnet(draw):
    return resnet(draw, (2, 3, 37, 33), [(16, 16, 1), (16, 40, 2), (40, 40, 1), (40, 72, 2)])


def resnet18(draw):
    """With all its layers, on a small image."""
    widths = [64, 64, 64, 128, 128, 256, 256, 512, 512]
    return resnet(draw, (1, 3, 64, 64), [(a, b, b // a) for a, b in itertools.pairwise(widths)])


def small_mobilenet(draw):
    net = Network(x=draw(1, 3, 32, 35))

    def relu6(x):
        return net.Clip(x, scalar(0, np.float32), scalar(6, np.float32))

    x = relu6(convolved(net, draw, "x", 3, 8, 3, 2))
    for channels, filters, stride in [(8, 12, 2), (12, 12, 1), (12, 20, 2), (20, 20, 1)]:
        wide = 6 * channels
        y = relu6(convolved(net, draw, x, channels, wide, 1))
        y = relu6(convolved(net, draw, y, wide, wide, 3, stride, group=wide))
        y = convolved(net, draw, y, wide, filters, 1)
        x = net.Add(x, y) if stride == 1 else y
    x = net.Reshape(net.ReduceMean(x, axes=[-1, -2]), ints(-1, 20))
    net.Gemm(x, draw(10, 20), draw(10), transB=1)
    return net


def small_minilm(draw):
    tokens, width, heads = 37, 48, 4
    mask = (np.arange(tokens) < np.array([[tokens], [20]])).astype(np.int64)
    net = Network(ids=draw.ints(2, tokens, high=99), mask=mask)

    def number(value):
        return scalar(value, np.float32)

    def linear(x, inputs, outputs):
        return net.Add(
            net.MatMul(x, draw(inputs, outputs) / np.float32(inputs**0.5)), draw(outputs)
        )

    def normal(x):
        return net.LayerNormalization(x, draw(width), draw(width), epsilon=1e-12)

    def split(x, *order):
        x = net.Reshape(linear(x, width, width), ints(0, 0, heads, -1))
        return net.Transpose(x, perm=order)

    hidden = net.Sub(number(1), net.Cast(net.Unsqueeze("mask", ints(1, 2)), to=1))
    hidden = net.Mul(hidden, number(np.finfo(np.float32).min))
    x = normal(net.Add(net.Gather(draw(99, width), "ids"), draw(tokens, width)))
    for _ in range(2):
        scores = net.Div(net.MatMul(split(x, 0, 2, 1, 3), split(x, 0, 2, 3, 1)), number(12**0.5))
        y = net.MatMul(net.Softmax(net.Add(scores, hidden)), split(x, 0, 2, 1, 3))
        y = net.Reshape(net.Transpose(y, perm=[0, 2, 1, 3]), ints(0, 0, width))
        x = normal(net.Add(linear(y, width, width), x))
        y = linear(x, width, 4 * width)
        y = net.Mul(
            net.Mul(y, net.Add(net.Erf(net.Div(y, number(2**0.5))), number(1))), number(0.5)
        )
        x = normal(net.Add(linear(y, 4 * width, width), x))
    return net
