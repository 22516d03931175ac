"""A node that breaks its operator's rules gets an error that says which."""

import numpy as np
import pytest
from differential import MICROSOFT, ML, Draw, ints, refusal, scalar, strings

x = Draw(0)
STUMP = {
    "domain": ML,
    "opset": 3,
    "nodes_treeids": [0, 0],
    "nodes_nodeids": [0, 1],
    "nodes_featureids": [2, 0],
    "nodes_values": [0.0, 0.0],
    "nodes_modes": ["BRANCH_LEQ", "LEAF"],
    "nodes_truenodeids": [1, 0],
    "nodes_falsenodeids": [1, 0],
    "target_treeids": [0],
    "target_nodeids": [1],
    "target_ids": [0],
    "target_weights": [1.0],
}

# fmt: off
FAULTS = [
    ("ArgMax", [x(0, 2)], {}, "has no element to choose"),
    ("Attention", [x(1, 3, 2, 4), x(1, 2, 2, 4), x(1, 2, 2, 4)], {"opset": 23}, "keys' 2 heads"),
    ("Attention", [x(1, 2, 8)] * 3, {"opset": 23}, "its 0 heads divide"),
    ("BitCast", [x(2)], {"opset": 26, "to": 7}, "one width, found float32 and int64"),
    ("Cast", [strings("1", "1x")], {"to": 1}, "element 1 must spell a number"),
    ("Col2Im", [x(1, 4, 5), ints(3, 3), ints(2, 2)], {}, "must have shape [1, 4, 4]"),
    ("Compress", [x(1), np.array([False, True])], {}, "selects beyond the 1 elements"),
    ("DFT", [x(1, 4, 3)], {}, "a last axis of 1 or 2"),
    ("DepthToSpace", [x(1, 3, 1, 1)], {"blocksize": 2}, "a multiple of 4 channels"),
    ("Det", [x(2, 3)], {}, "square matrices"),
    ("Einsum", [x(2)], {"equation": "i->j"}, "each output label must come from an input"),
    ("Einsum", [x(2)], {"equation": "i..->i"}, "letters and at most one ellipsis"),
    ("Einsum", [x(2)], {"equation": "ij"}, "an operand with 2 axes, found shape [2]"),
    ("Einsum", [x(2, 3)], {"equation": "ii"}, "the axes named i must have one size"),
    ("Einsum", [x(1, 2, 3), x(3, 2, 4)], {"equation": "abc,bcd"}, "[1, 2, 3] and [3, 2]"),
    ("GatherElements", [x(2), ints(2)], {}, "index 2 is out of range"),
    ("GridSample", [x(1, 1, 2, 2), x(1, 2, 2, 3)], {}, "2 coordinates"),
    ("GroupNormalization", [x(1, 3, 2), x(3), x(3)], {"num_groups": 2}, "divide the 3 channels"),
    ("MaxUnpool", [x(1, 1, 1), ints([[2]])], {"kernel_shape": [2]}, "index 2 is out of range"),
    ("Mod", [ints(1), ints(0)], {}, "division by zero"),
    ("Multinomial", [x(1, 2) * np.nan], {}, "row 0 must have a finite"),
    ("NegativeLogLikelihoodLoss", [x(1, 2), ints(2)], {}, "index 2 is out of range"),
    ("OneHot", [ints(0), scalar(-1), x(2)], {}, "depth must not be negative"),
    ("Pad", [x(2), ints(-2, -1)], {}, "cannot pad axis 0 of shape [2] by -2 and -1"),
    ("Pad", [x(0), ints(1, 0)], {"mode": "edge"}, "cannot pad axis 0"),
    ("RegexFullMatch", [strings("")], {"pattern": "(a"}, "missing )"),
    ("RegexFullMatch", [strings("")], {"pattern": r"(a)\1"}, "invalid escape"),
    ("RegexFullMatch", [strings("")], {"pattern": "(a{999}){999}"}, "repetition size"),
    ("ReverseSequence", [x(2, 1), ints(3)], {}, "from 0 to 2, found 3"),
    ("RoiAlign", [x(1, 1, 2, 2), x(1, 4), ints(1)], {}, "batch index 1 is out of range"),
    ("RotaryEmbedding", [x(1, 1, 1, 4), x(2, 2), x(2, 2), ints([2])], {"opset": 23}, "position 2"),
    ("STFT", [x(1, 4, 1), scalar(0), x(2)], {}, "frame_step must be positive"),
    ("ScatterND", [x(2), ints([-3]), x(1)], {}, "index -3 is out of range"),
    ("SequenceAt", [[x(1)], scalar(1)], {}, "index 1 is out of range"),
    ("ConcatFromSequence", [[x(1), x(1, 1)]], {"axis": 0}, "cannot join float32[1] and"),
    ("SplitToSequence", [x(3), ints(1, 1)], {}, "do not add up to 3"),
    ("TensorScatter", [x(1, 2, 1), x(1, 2, 1), ints(1)], {"opset": 24}, "from 0 to 0, found 1"),
    ("Tile", [x(2), ints(-1)], {}, "repeats must be 1 counts"),
    ("TopK", [x(2), ints(3)], {"outputs": 2}, "k must be from 0 to 2, found 3"),
    ("Attention", [x(1, 1, 2), x(2, 6)],
     {"domain": MICROSOFT, "opset": 1, "num_heads": 1, "do_rotary": 1}, "'do_rotary'"),
    ("OneHotEncoder", [strings("z")],
     {"domain": ML, "opset": 1, "cats_strings": ["a"], "zeros": 0}, "'z', is none of the"),
    ("TreeEnsembleRegressor", [x(1, 2)], STUMP, "3 or more features"),
    ("TreeEnsembleRegressor", [x(1, 3)], STUMP | {"nodes_truenodeids": [0, 0]}, "form a cycle"),
    ("TreeEnsembleRegressor", [x(1, 3)], STUMP | {"nodes_truenodeids": [5, 0]}, "has no node 5"),
    ("TreeEnsembleRegressor", [x(1, 3)], STUMP | {"target_ids": [1]}, "target must be from 0"),
    ("TreeEnsembleRegressor", [x(1, 3)], STUMP | {"nodes_values": [0.0]}, "must have 2 items"),
]
# fmt: on


@pytest.mark.parametrize(("op_type", "inputs", "options", "message"), FAULTS)
def test_refusal(tmp_path, op_type, inputs, options, message):
    said = refusal(tmp_path, op_type, *inputs, **options)
    assert "node " in said
    assert op_type in said
    assert message in said
