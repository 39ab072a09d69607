"""Running one function of a package, as strictly as CoreML would."""

import re

import numpy as np
from coremltools.proto import FeatureTypes_pb2

from tests.support.mil.operations import OPERATIONS
from tests.support.mil.reader import DTYPES, read_model, read_value, type_of

_FEATURE_TYPES = {"FLOAT32": np.float32, "FLOAT16": np.float16, "INT32": np.int32}
_IDENTIFIER = re.compile(r"[A-Za-z_][A-Za-z0-9_@]*")


class State:
    """Has `MLState`'s methods. It starts at zero."""

    def __init__(self, shapes):
        self.buffers = {name: np.zeros(shape, np.float16) for name, shape in shapes.items()}

    def read_state(self, name):
        return _widened(self.buffers[name])

    def write_state(self, name, value):
        # coremltools hands CoreML no float16 array.
        assert (type(value), value.dtype, value.shape) == (np.ndarray, np.float32, self.buffers[name].shape), name
        self.buffers[name] = value.astype(np.float16)


class Evaluator:
    """Has `MLModel`'s `make_state` and `predict`.

    Every result is rounded to its declared type, so float16 overflows as it would.
    """

    def __init__(self, package, function_name=None):
        model, self._folder = read_model(package)
        description = model.description
        assert (function_name is not None) == bool(description.functions)
        if function_name is not None:
            (description,) = (own for own in description.functions if own.name == function_name)
        function = model.mlProgram.functions[function_name or "main"]
        block = function.block_specializations[function.opset]
        self.opset, self.version = function.opset, model.specificationVersion
        self.inputs = {feature.name: _feature_type(feature) for feature in description.input}
        self.outputs = {feature.name: _feature_type(feature) for feature in description.output}
        self.states = {feature.name: tuple(feature.type.stateType.arrayType.shape) for feature in description.state}
        tensors = [own for own in function.inputs if own.type.HasField("tensorType")]
        states = [own for own in function.inputs if own.type.HasField("stateType")]
        assert self.inputs == {own.name: _numpy_type(own.type) for own in tensors}
        assert {own.name: type_of(own.type.stateType.wrappedType) for own in states} == {
            name: ("FLOAT16", shape) for name, shape in self.states.items()
        }
        assert list(self.outputs) == list(block.outputs)
        self.constants, self.steps = {}, []
        self.types = {own.name: type_of(own.type) for own in tensors}
        for operation in block.operations:
            self._add(operation)

    def _add(self, operation):
        for output in operation.outputs:
            assert _IDENTIFIER.fullmatch(output.name) and output.name not in self.types, output.name
            self.types[output.name] = _, shape = type_of(output.type)
            assert len(shape) <= 5 and 0 not in shape, f"CoreML has no tensor of the shape {shape}"
        names = [output.name for output in operation.outputs]
        if operation.type == "const":
            self.constants[names[0]] = _widened(read_value(operation.attributes["val"], self._folder))
            return
        arguments = {
            parameter: [
                given.name if given.HasField("name") else _widened(read_value(given.value, self._folder))
                for given in bound.arguments
            ]
            for parameter, bound in operation.inputs.items()
        }
        if operation.type.startswith("constexpr_"):
            self._run(operation.type, arguments, names, self.constants)
        else:
            self.steps.append((operation.type, arguments, names))

    def _run(self, kind, arguments, names, values):
        given = {}
        for parameter, bound in arguments.items():
            arrays = [values[each] if isinstance(each, str) else each for each in bound]
            given[parameter] = arrays if parameter == "values" else arrays[0][()]
        with np.errstate(over="ignore"):
            results = OPERATIONS[kind](**given)
            for name, result in zip(names, results if isinstance(results, list) else [results], strict=True):
                element, shape = self.types[name]
                assert np.shape(result) == shape, f"{kind} gives {np.shape(result)}, and {name} is declared {shape}"
                values[name] = _widened(np.asarray(result).astype(DTYPES[element], copy=False))

    def make_state(self):
        assert self.states, "the function has no state"
        return State(self.states)

    def predict(self, data, state=None):
        assert data.keys() == self.inputs.keys()
        assert self.states == ({name: held.shape for name, held in state.buffers.items()} if state else {})
        values = dict(self.constants)
        for name, (dtype, shape) in self.inputs.items():
            assert isinstance(data[name], np.ndarray) and (data[name].dtype, data[name].shape) == (dtype, shape), name
            values[name] = _widened(data[name])
        for kind, arguments, names in self.steps:
            if kind == "read_state":
                values[names[0]] = state.read_state(*arguments["input"])
            elif kind == "write_state":
                (name,), (source,) = arguments["input"], arguments["data"]
                assert self.types[source][0] == "FLOAT16"
                state.write_state(name, values[source])
            else:
                self._run(kind, arguments, names, values)
        assert all(self.outputs[name] == (DTYPES[self.types[name][0]], self.types[name][1]) for name in self.outputs)
        return {name: np.array(values[name]) for name in self.outputs}


def _widened(array):
    return array.astype(np.float32) if array.dtype == np.float16 else array


def _numpy_type(value_type):
    element, shape = type_of(value_type)
    return DTYPES[element], shape


def _feature_type(feature):
    array = feature.type.multiArrayType
    assert 1 <= len(array.shape) <= 5, feature.name
    return _FEATURE_TYPES[FeatureTypes_pb2.ArrayFeatureType.ArrayDataType.Name(array.dataType)], tuple(array.shape)
