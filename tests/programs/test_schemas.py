"""The schema tables against those of the installed onnx package."""

import json
import re

import onnx
import pytest
from conftest import tenon

LEFT_OUT = {"ImageDecoder"}
# The loader makes it an initializer.
WITHOUT_A_SCHEMA = {"Constant"}
OPSETS = {"": range(7, 28), "ai.onnx.ml": range(1, 6), "ai.onnx.preview": range(1, 2)}

# Types that a schema allows and tenon refuses, each with the reason.
REFUSED_TYPES = {
    "Col2Im": "complex|string",  # it adds its elements
    "GridSample": "complex|string",  # it blends them
    "NonZero": "complex",  # tenon only moves complex numbers
    "Unique": "complex",  # they have no order
}

ATTRIBUTE_TYPES = {
    "INT": "an integer",
    "FLOAT": "a float",
    "STRING": "a string",
    "TENSOR": "a tensor",
    "INTS": "a list of integers",
    "FLOATS": "a list of floats",
    "STRINGS": "a list of strings",
    "GRAPH": "a graph",
    "TYPE_PROTO": "a type",
}


def in_our_words(spelling):
    spelling = re.sub(r"tensor\((\w+)\)", r"\1", spelling).replace("seq(", "sequence(")
    spelling = re.sub(r"\bfloat\b", "float32", spelling).replace("double", "float64")
    return re.sub(", ?", ", ", spelling)


@pytest.fixture(scope="module")
def revisions():
    """Each operator at each opset, with tenon's entries for it."""
    entries = json.loads(tenon("ops", "--json").stdout)
    names = {(schema.domain, schema.name) for schema in onnx.defs.get_all_schemas_with_history()}
    found = []
    for domain, name in sorted(names):
        for opset in OPSETS.get(domain, []):
            if name in LEFT_OUT | WITHOUT_A_SCHEMA or not onnx.defs.has(name, opset, domain):
                continue
            ours = [
                entry
                for entry in entries
                if (entry["domain"], entry["name"]) == (domain, name)
                and entry["first_opset"] <= opset <= entry["last_opset"]
            ]
            schema = onnx.defs.get_schema(name, opset, domain)
            if not schema.deprecated:
                found.append((f"{name}-{schema.since_version}", schema, ours))
    assert len(found) > 3000
    return found


def test_every_operator_is_there_at_every_opset(revisions):
    assert sorted({label for label, _, ours in revisions if not ours}) == []


def test_every_attribute_is_known_by_its_type(revisions):
    faults = set()
    for label, schema, ours in revisions:
        for entry in ours:
            known = {attribute["name"]: attribute for attribute in entry["attributes"]}
            for name, attribute in schema.attributes.items():
                if name not in known or known[name]["type"] != ATTRIBUTE_TYPES[attribute.type.name]:
                    faults.add((label, name))
            for name, attribute in known.items():
                theirs = schema.attributes.get(name)
                if attribute["required"] and not (theirs and theirs.required):
                    faults.add((label, name, "required"))
    assert sorted(faults) == []


def test_every_argument_takes_the_types_and_may_be_omitted_as_onnx_says(revisions):
    faults = set()
    for label, schema, ours in revisions:
        allowed = {c.type_param_str: c.allowed_type_strs for c in schema.type_constraints}
        for side in ["inputs", "outputs"]:
            for i, formal in enumerate(getattr(schema, side)):
                own = [
                    e[side][-1]
                    if e[side][-1]["variadic"] and i >= len(e[side])
                    else dict(enumerate(e[side])).get(i)
                    for e in ours
                ]
                if None in own:
                    faults.add((label, formal.name, "absent"))
                    continue
                if formal.option.name == "Optional" and not all(one["optional"] for one in own):
                    faults.add((label, formal.name, "required"))
                wanted = map(in_our_words, allowed.get(formal.type_str, [formal.type_str]))
                missing = set(wanted) - {name for one in own for name in one["types"]}
                refused = REFUSED_TYPES.get(schema.name, "$")
                missing = sorted(name for name in missing if not re.match(refused, name))
                if missing:
                    faults.add((label, formal.name, *missing))
    assert sorted(faults) == []
