"""Small random graphs, rich in the neighbours that passes fold and fuse."""

import numpy as np
from differential import graph_model, ints, reference, scalar
from onnx import helper

STEPS = """activation activation arithmetic arithmetic arithmetic clip gate choose conv conv conv
    batch_norm pool pad dense dense attention softmax layer_norm reduce transpose transpose reshape
    slice concat expand scatter einsum running_sum"""


class RandomGraph:
    """Every value is a float32 tensor of rank 4, kept small by the choice of steps."""

    def __init__(self, draw, steps):
        self.draw = draw
        self.nodes, self.constants = [], {}
        self.feeds = {"x": draw(*(draw.one_of([1, 2, 3, 4, 8]) for _ in range(4)))}
        self.values = dict(self.feeds)
        results = ["x"]
        for _ in range(steps):
            x = draw.one_of(results[-1:] * 3 + results)
            y = getattr(self, draw.one_of(STEPS.split()))(x, self.values[x].shape)
            if 0 < self.values[y].size < 3000 and np.abs(self.values[y]).max() < 30:
                results.append(y)
        self.outputs = sorted({results[-1], draw.one_of(results)})

    def model(self):
        return graph_model(self.nodes, self.feeds, self.outputs, self.constants)

    def add(self, op_type, *inputs, **attributes):
        """An input is a name or an array. Now and then a float array is fed and not constant."""
        names = [one if isinstance(one, str) else self.given(one) for one in inputs]
        name = f"v{len(self.values)}"
        self.nodes.append(helper.make_node(op_type, names, [name], **attributes))
        feeds = {one: self.values[one] for one in names if one}
        (self.values[name],) = reference(graph_model(self.nodes[-1:], feeds, [name]), feeds)
        return name

    def given(self, value):
        name = f"c{len(self.values)}"
        is_fed = value.dtype == np.float32 and self.draw.one_of(range(6)) == 0
        self.values[name] = (self.feeds if is_fed else self.constants)[name] = value
        return name

    def operand(self, shape):
        alike = [
            name
            for name, value in self.values.items()
            if (value.shape, value.dtype) == (shape, np.float32)
        ]
        if self.draw.one_of(range(3)) == 0:
            return self.draw.one_of(alike)
        return self.draw(
            *(self.draw.one_of([size, 1]) for size in shape[self.draw.one_of(range(5)) :])
        )

    def activation(self, x, shape):
        names = (
            "Relu Sigmoid Tanh Neg Abs Elu HardSwish Softsign Gelu Identity LeakyRelu Sin Dropout"
        )
        return self.add(self.draw.one_of(names.split()), x)

    def arithmetic(self, x, shape):
        pair = [x, self.operand(shape)][:: self.draw.one_of([1, -1])]
        return self.add(self.draw.one_of(["Add", "Add", "Sub", "Mul", "Max"]), *pair)

    def clip(self, x, shape):
        return self.add("Clip", x, self.draw(high=0.2), self.draw(low=0))

    def gate(self, x, shape):
        return self.add("Mul", x, self.add("Sigmoid", x))

    def choose(self, x, shape):
        return self.add("Where", self.draw(shape[-1]) > 0, x, self.operand(shape))

    def conv(self, x, shape):
        group, size = self.draw.one_of([1, shape[1]]), self.draw.one_of([1, 3])
        filters = group * self.draw.one_of([1, 2, 5])
        w = self.draw(filters, shape[1] // group, size, size) / size
        stride = self.draw.one_of([1, 1, 2])
        y = self.add(
            "Conv",
            x,
            w,
            self.draw(filters),
            group=group,
            pads=[size // 2] * 4,
            strides=[stride] * 2,
        )
        return self.batch_norm(y, self.values[y].shape) if self.draw.one_of([0, 1]) else y

    def batch_norm(self, x, shape):
        return self.add("BatchNormalization", x, *(self.draw(shape[1], low=0.5) for _ in range(4)))

    def pool(self, x, shape):
        name = self.draw.one_of(["MaxPool", "AveragePool"])
        return self.add(name, x, kernel_shape=[min(2, size) for size in shape[2:]])

    def pad(self, x, shape):
        pads = self.draw.ints(8, high=2) * ints(0, 0, 1, 1, 0, 0, 1, 1)
        return self.add("Pad", x, pads, mode=self.draw.one_of(["constant", "edge", "wrap"]))

    def dense(self, x, shape):
        width = self.draw.one_of([1, 4, 17])
        return self.add("Add", self.add("MatMul", x, self.draw(shape[3], width)), self.draw(width))

    def attention(self, x, shape):
        scores = self.add("MatMul", x, self.add("Transpose", x, perm=[0, 1, 3, 2]))
        scores = self.add(
            "Add", self.add("Mul", scores, scalar(0.1, np.float32)), self.draw(shape[2])
        )
        return self.add("MatMul", self.add("Softmax", scores), x)

    def softmax(self, x, shape):
        return self.add(self.draw.one_of(["Softmax", "LogSoftmax"]), x, axis=self.axis())

    def layer_norm(self, x, shape):
        axes = ints(self.draw.one_of([-1, 3, 1]))
        centred = self.add("Sub", x, self.add("ReduceMean", x, axes))
        variance = self.add("ReduceMean", self.add("Pow", centred, scalar(2, np.float32)), axes)
        return self.add(
            "Div", centred, self.add("Sqrt", self.add("Add", variance, scalar(0.1, np.float32)))
        )

    def reduce(self, x, shape):
        return self.add(
            "Reduce" + self.draw.one_of(["Mean", "Max", "L2", "LogSumExp"]), x, ints(self.axis())
        )

    def transpose(self, x, shape):
        return self.add("Transpose", x, perm=self.draw.generator.permutation(4).tolist())

    def reshape(self, x, shape):
        order = self.draw.generator.permutation(4)
        return self.add("Reshape", x, self.add("Gather", self.add("Shape", x), order))

    def slice(self, x, shape):
        start, end, step = self.draw.one_of([(0, 99, 2), (-1, -99, -1), (-2, 99, 1)])
        return self.add("Slice", x, ints(start), ints(end), ints(self.axis()), ints(step))

    def concat(self, x, shape):
        return self.add("Concat", x, self.activation(x, shape), axis=self.axis())

    def expand(self, x, shape):
        return self.add("Expand", x, ints(*(2 if size == 1 else 1 for size in shape)))

    def scatter(self, x, shape):
        axis = self.axis()
        return self.add(
            "ScatterElements",
            x,
            self.draw.ints(*shape, high=shape[axis]),
            x,
            axis=axis,
            reduction="max",
        )

    def einsum(self, x, shape):
        return self.add("Einsum", x, self.draw(shape[1], 3), equation="abcd,be->aedc")

    def running_sum(self, x, shape):
        return self.add("CumSum", self.add("Trilu", x), scalar(self.axis()))

    def axis(self):
        return self.draw.one_of(range(-4, 4))
