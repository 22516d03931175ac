"""The schema tables against those of the installed onnx and onnxruntime.

For a new opset, install its onnx and raise `newest_opset`: the failures list what has changed.
"""

import json
import re

import onnx
import pytest
from conftest import tenon
from onnxruntime.capi import onnxruntime_pybind11_state

LEFT_OUT = {"ImageDecoder"}
# The loader makes it an initializer.
WITHOUT_A_SCHEMA = {"Constant"}
NEWEST = onnx.defs.onnx_opset_version()
OPSETS = {
    "": range(7, NEWEST + 1),
    "ai.onnx.ml": range(1, onnx.defs.onnx_ml_opset_version() + 1),
    "ai.onnx.preview": range(1, 2),
}
# The newest opset whose changes of wording have been read, and followed where they change a result.
REVIEWED = 28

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
def entries():
    return json.loads(tenon("ops", "--json").stdout)


@pytest.fixture(scope="module")
def revisions(entries):
    """Each operator at each opset, with tenon's entries for it."""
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


def test_every_new_description_has_been_reviewed(revisions):
    def wording(schema):
        return [schema.doc, *(one.description for _, one in sorted(schema.attributes.items()))]

    reworded = {
        label
        for label, schema, _ in revisions
        if schema.since_version > REVIEWED
        and onnx.defs.has(schema.name, REVIEWED)
        and wording(schema) != wording(onnx.defs.get_schema(schema.name, REVIEWED))
    }
    assert sorted(reworded) == []


def test_onnxruntimes_kernels_for_old_opsets_are_there(entries):
    ours = {
        (entry["name"], opset)
        for entry in entries
        for opset in range(entry["first_opset"], entry["last_opset"] + 1)
        if entry["domain"] == ""
    }
    theirs = {
        (kernel.op_name, kernel.version_range[0])
        for kernel in onnxruntime_pybind11_state.get_all_opkernel_def()
        if (kernel.provider, kernel.domain) == ("CPUExecutionProvider", "")
        and kernel.version_range[0] < 7
        and not kernel.op_name.startswith("Memcpy")
    }
    assert len(theirs) > 70
    assert theirs - ours == set()


def test_onnxruntimes_own_operators_take_all_their_attributes_and_inputs(entries):
    theirs = {
        schema.name: schema
        for schema in onnxruntime_pybind11_state.get_all_operator_schema()
        if schema.domain == "com.microsoft"
    }
    ours = [entry for entry in entries if entry["domain"] == "com.microsoft"]
    assert len(ours) > 40
    for entry in ours:
        schema = theirs[entry["name"]]
        assert set(schema.attributes) <= {one["name"] for one in entry["attributes"]}, schema.name
        assert len(schema.inputs) == len(entry["inputs"]), schema.name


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
