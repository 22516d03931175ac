"""Loops, scans, sequences, optionals and a model's own functions, against other engines."""

import itertools

import numpy as np
import onnx.parser
import pytest
from conftest import tenon
from differential import Case, compared, exact_types, ints, ort, reference, scalar, strings


def parsed(text, opset=21):
    header = f'<ir_version: 10, opset_import: ["": {opset}, "own": 1]>'
    return onnx.parser.parse_model(header + text)


def cases(text, *all_feeds, oracle=ort, opset=21):
    model = parsed(text, opset)
    for values in all_feeds:
        feeds = dict(zip([one.name for one in model.graph.input], values, strict=True))
        expected = oracle(model, feeds) if callable(oracle) else oracle
        yield Case(f"{model.graph.name} {values}"[:300], model, feeds, expected)


@compared
def test_loops(draw):
    growing = """growing(int64 n, bool go, float[?] x, float limit) => (float[?] y, float[?] sums) {
      y, sums = Loop<body = body(int64 i, bool c, float[?] x)
          => (bool more, float[?] z, float sum) {
        step = Cast<to = 1>(i)
        one = Constant<value_ints = [1]>()
        added = Expand(step, one)
        z = Concat<axis = 0>(x, added)
        sum = ReduceSum<keepdims = 0>(z)
        more = Less(sum, limit)
      }>(n, go, x)
    }"""
    for n, go, limit in itertools.product([0, 1, 40], [False, True], [5, 1e9]):
        yield cases(growing, [scalar(n), np.array(go), draw(2), scalar(limit, np.float32)])
    swapping = """swapping(int64 n, float[2] a, float[3] b)
        => (float[?] p, float[?] q, int64[?] turns) {
      p, q, turns = Loop<body = body(int64 i, bool c, float[?] u, float[?] v)
          => (bool c, float[?] v, float[?] u, int64 i) {}>(n, "", a, b)
    }"""
    a, b = draw(2), draw(3)
    yield cases(swapping, [scalar(3), a, b], oracle=[b, a, ints(0, 1, 2)])
    nested = """nested(int64 n, float[2, 2] x) => (float[2, 2] y) <float[2] w = {2, 3}> {
      y = Loop<body = outer(int64 i, bool c, float[2, 2] u) => (bool c2, float[2, 2] v) {
        c2 = Identity(c)
        folded = Mul(w, w)
        v = Loop<body = inner(int64 k, bool d, float[2, 2] s) => (bool d2, float[2, 2] t) {
          d2 = Identity(d)
          same = Equal(k, n)
          t = If(same) <then_branch = a() => (float[2, 2] r) { r = Neg(s) },
                        else_branch = b()
                            => (float[2, 2] r) { m = MatMul(s, x) r = Div(m, folded) }>
        }>(i, c, u)
      }>(n, "", x)
    }"""
    yield cases(nested, [scalar(4), draw(2, 2) * 4])
    breaking = """breaking(int64 n) => (int64[?] turns) {
      turns = Loop<body = body(int64 i, bool c) => (bool no, int64 i) { no = Less(i, i) }>(n, "")
    }"""
    yield cases(breaking, [scalar(3)], oracle=[ints(0)])


@compared
def test_variadic_outputs_may_be_left_out(draw):
    x = draw(6)
    middle = """middle(float[6] x) => (float[2] y) { a, y, b = Split<num_outputs = 3>(x) }"""
    turns = """turns(int64 n, float[6] x) => (float[?, 6] y) {
      a, y = Loop<body = body(int64 i, bool c, float[6] u) => (bool c, float[6] v, float[6] u) {
        v = Neg(u)
      }>(n, "", x)
    }"""
    for text, feeds, y in [(middle, [x], x[2:4]), (turns, [scalar(2), x], np.stack([x, -x]))]:
        (case,) = cases(text, feeds, oracle=[y])
        outputs = case.model.graph.node[0].output
        outputs[:] = [name if name == "y" else "" for name in outputs]
        yield [case]


@compared
def test_an_old_body_is_fed_an_input_that_has_an_initializer(draw):
    text = """old(int64 n, float[2] x) => (float[2] y) {
      y = Loop<body = body(int64 i, bool c, float[2] u) => (bool c, float[2] v)
          <float[2] u = {9, 9}> { v = Add(u, u) }>(n, "", x)
    }"""
    x = draw(2)
    (case,) = cases(text, [scalar(2), x], oracle=[4 * x], opset=8)
    case.model.ir_version = 3
    yield [case]


@compared
def test_scans(draw):
    for axes, backwards, axis in itertools.product(["0, 0", "1, -1"], [0, 1], [0, -1]):
        text = f"""scan(float[3] s, float[3, 3] x, float[3, 3] w)
            => (float[3] last, float[3, 3] all) {{
          last, all = Scan<num_scan_inputs = 2, scan_input_axes = [{axes}],
              scan_input_directions = [{backwards}, 0], scan_output_axes = [{axis}],
              scan_output_directions = [{backwards}],
              body = body(float[3] a, float[3] b, float[3] c) => (float[3] d, float[3] e) {{
            e = Mul(a, b)
            d = Add(e, c)
          }}>(s, x, w)
        }}"""
        yield cases(text, [draw(3), draw(3, 3), draw(3, 3)])
    batched = """batched(int64[2] n, float[2, 3] s, float[2, 4, 3] x)
        => (float[2, 3] last, float[2, 4, 3] all) {
      last, all = Scan<num_scan_inputs = 1, directions = [1],
          body = body(float[3] a, float[3] b) => (float[3] c, float[3] d) {
        c = Add(a, b)
        d = Neg(c)
      }>(n, s, x)
    }"""
    yield cases(batched, [ints(4, 2), draw(2, 3), draw(2, 4, 3)], opset=8)


@compared
def test_sequences(draw):
    x, items = draw(5, 3), [draw(2, 3), draw(1, 3), draw(0, 3)]
    for split in [scalar(2), ints(1, 0, 4, dtype=np.int32)]:
        yield exact_types("SplitToSequence", x, split)
    yield exact_types("SplitToSequence", x, axis=-1, keepdims=0)
    yield exact_types("ConcatFromSequence", items, axis=0)
    yield exact_types(
        "ConcatFromSequence", [strings("a", "b"), strings("c", "d")], axis=-1, new_axis=1
    )
    for position in [-3, 0, 2]:
        yield exact_types("SequenceAt", items, scalar(position, np.int32))
        yield exact_types("SequenceErase", items, scalar(position))
        yield exact_types("SequenceInsert", items, x, scalar(position + 1))
    collecting = """collecting(int64 n, float[2] x)
        => (seq(float[2]) all, int64 count, seq(float[2]) more) {
      none = SequenceEmpty()
      all = Loop<body = body(int64 i, bool c, seq(float[2]) s) => (bool d, seq(float[2]) t) {
        d = Identity(c)
        factor = CastLike(i, x)
        item = Mul(x, factor)
        t = SequenceInsert(s, item)
      }>(n, "", none)
      count = SequenceLength(all)
      more = SequenceMap<body = each(float[2] a, float[2] b)
          => (float[2] sum) { sum = Add(a, b) }>(all, x)
    }"""
    yield cases(collecting, [scalar(3), draw(2)], [scalar(1), draw(2)])


@compared
def test_optionals(draw):
    text = """optionals(bool has, float[2] x) => (float[2] y) {
      maybe = If(has) <
        then_branch = a() => (optional(float[2]) o) { o = Optional(x) },
        else_branch = b() => (optional(float[2]) o) { o = Optional<type: type_proto = float[2]>() }>
      is_there = OptionalHasElement(maybe)
      y = If(is_there) <then_branch = c() => (float[2] r) { r = OptionalGetElement(maybe) },
                        else_branch = d() => (float[2] r) { r = Neg(x) }>
    }"""
    yield cases(text, [np.array(True), draw(2)], [np.array(False), draw(2)])


FUNCTIONS = """
    <domain: "own", opset_import: ["": 21]>
    Leak<slope: float = 0.5>(x, bound) => (y) {
      t = LeakyRelu<alpha: float = @slope>(x)
      y = Clip(t, bound)
    }
    <domain: "own", opset_import: ["": 21, "own": 1]>
    Choose<slope>(c, x) => (y, unused) {
      t = Neg(x)
      unused = Abs(x)
      y = If(c) <then_branch = a() => (float[5] r) { r = own.Leak<slope: float = @slope>(t) },
                 else_branch = b() => (float[5] r) { r = own.Leak(x) }>
    }"""


@compared
def test_functions_of_the_model(draw):
    text = """calls(bool c, float[5] x) => (float[5] t, float[5] y) {
      t = own.Choose<slope = 3.0>(c, x)
      y = own.Choose(c, t)
    }"""
    x = draw(5)

    def leak(value, slope):
        return np.where(value < 0, value * slope, value)

    for chosen, t in [(True, leak(-x, 3)), (False, leak(x, 0.5))]:
        wanted = [t, leak(-t if chosen else t, 0.5)]
        yield cases(text + FUNCTIONS, [np.array(chosen), x], oracle=wanted)


@compared
def test_flex_attention_sees_outer_values(draw):
    text = """flex(float[1, 4, 3, 8] q, float[1, 2, 5, 8] k, float[3, 5] bias)
        => (float[1, 4, 3, 8] y) {
      y = ai.onnx.preview.FlexAttention<
        score_mod = mod(float[1, 4, 3, 5] s) => (float[1, 4, 3, 5] t) { t = Add(s, bias) }>(q, k, k)
    }"""
    q, k, bias = draw(1, 4, 3, 8), draw(1, 2, 5, 8), draw(3, 5)
    (plain, _) = exact_types("Attention", q, k, k, bias, opset=24, oracle=reference)
    (case,) = cases(text, [q, k, bias], oracle=plain.expected)
    case.model.opset_import.add(domain="ai.onnx.preview", version=1)
    yield [case]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (
            """g() => (int64[?, ?] y) <int64 n = {3}, int64 one = {1}> {
              y = Loop<body = b(int64 i, bool c)
                  => (bool c, int64[?] r) { r = Range(i, n, one) }>(n, "")
            }""",
            "shape [3] in the first turn and [2] in turn 1",
        ),
        (
            """g() => (float y) <int64 n = {3}, float x = {1}> {
              y = Loop<body = b(int64 i, bool c) => (bool c, float x) {}>(n, "", x)
            }""",
            "body must have 3 inputs and 2 outputs, found 2 and 2",
        ),
        (
            """g() => (float y) <float x = {1}> { y = own.F(x) }
            <domain: "own", opset_import: ["own": 1]> F(x) => (y) { y = own.F(x) }""",
            "function 'F' is recursive",
        ),
    ],
)
def test_a_malformed_body_is_refused(tmp_path, text, message):
    onnx.save(parsed(text), tmp_path / "model.onnx")
    assert message in tenon("run", tmp_path / "model.onnx", status=1).stderr


@compared
def test_a_scan_of_nothing_keeps_its_other_axes(draw):
    text = """nothing(float[?, 2] x) => (float[?, 2] y) {
      y = Scan<num_scan_inputs = 1, body = b(float[k] a) => (float[k] c) { c = Neg(a) }>(x)
    }"""
    yield cases(text, [draw(0, 2)], oracle=[draw(0, 2)])


@compared
def test_the_first_function_decides_an_opset_that_the_model_lacks(draw):
    model = onnx.parser.parse_model("""<ir_version: 10, opset_import: ["own": 1]>
      g(float[1, 2, 2] x) => (float[1, 2, 2] y) { y = own.F(x) }
      <domain: "own", opset_import: ["": 11]> F(x) => (y) { y = Softmax(x) }
      <domain: "own", opset_import: ["": 13]> G(x) => (y) { y = Sin(x) }""")
    zeros = np.zeros((1, 2, 2), np.float32)
    yield [Case("opsets", model, {"x": zeros}, [zeros + 0.25])]


@compared
def test_a_step_function_sees_a_rounded_half(draw):
    text = """step(float16[1] x, float16[1] w) => (float16[1] y) { p = Mul(x, w) y = Floor(p) }"""
    x, w, y = (np.array([value], np.float16) for value in (0.1, 10, 1))
    yield cases(text, [x, w], oracle=[y])
