"""Small ONNX models for tests."""

import numpy as np
import onnx
from onnx import helper, numpy_helper


class Graph:
    """Builds a graph call by call: `g.Add(x, g.const([1]))` adds a node and gives its output's name."""

    def __init__(self, opset=21, prefix=""):
        self.opset, self.prefix = opset, prefix
        self.nodes, self.inputs, self.weights, self.functions = [], [], [], []
        self.domains = {}

    def input(self, name, shape, dtype="float32"):
        code = helper.np_dtype_to_tensor_dtype(np.dtype(dtype))
        self.inputs.append(helper.make_tensor_value_info(name, code, shape))
        return name

    def const(self, values, dtype=None, name=None):
        """An initializer. Python's floats become float32 and its integers int64."""
        array = np.asarray(values, dtype)
        if dtype is None and array.dtype == np.float64 and not isinstance(values, np.ndarray):
            array = array.astype(np.float32)
        self.weights.append(numpy_helper.from_array(array, name or f"{self.prefix}w{len(self.weights)}"))
        return self.weights[-1].name

    def weight(self, *shape, dtype="float32", name=None):
        rng = np.random.default_rng(len(self.weights))
        return self.const(rng.uniform(0.1, 1, shape), dtype, name)

    def op(self, op_type, /, *inputs, outputs=1, name=None, domain=None, **attrs):
        """`outputs` is a count, a name or a list of names. Gives one name, or a list of several."""
        stem = f"{self.prefix}{op_type.lower()}{len(self.nodes)}"
        if isinstance(outputs, int):
            outputs = [f"{stem}_out{k or ''}" for k in range(outputs)]
        elif isinstance(outputs, str):
            outputs = [outputs]
        if domain:
            self.domains.setdefault(domain, 1)
        name = stem if name is None else name
        self.nodes.append(helper.make_node(op_type, inputs, outputs, name, domain=domain, **attrs))
        return outputs[0] if len(outputs) == 1 else outputs

    def __getattr__(self, op_type):
        if not op_type[0].isupper():
            raise AttributeError(op_type)
        return lambda *inputs, **attrs: self.op(op_type, *inputs, **attrs)

    def block(self, *outputs):
        """As a GraphProto. Outputs are names, which get no type, or ValueInfoProtos."""
        infos = [onnx.ValueInfoProto(name=o) if isinstance(o, str) else o for o in outputs]
        return helper.make_graph(self.nodes, self.prefix or "main", self.inputs, infos, self.weights)

    def model(self, *outputs):
        """Without outputs, every result that no node reads is one."""
        read = {name for node in self.nodes for name in node.input}
        outputs = outputs or [o for node in self.nodes for o in node.output if o and o not in read]
        opsets = [helper.make_opsetid(*pair) for pair in {"": self.opset, **self.domains}.items()]
        return helper.make_model(
            self.block(*outputs), opset_imports=opsets, ir_version=10, functions=self.functions
        )

    def save(self, folder, *outputs, name="model.onnx"):
        path = folder / name
        path.write_bytes(self.model(*outputs).SerializeToString())
        return path
