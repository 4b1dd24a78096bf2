"""Runs one of the other tools as a whole process: peers.py TOOL MODEL [OUT | --values].

Each imports only what its own users would, since start-up is part of what is measured.
"""

import json
import re
import sys
from typing import Any


def infer_with_onnx(path: str) -> Any:
    import onnx

    return onnx.shape_inference.infer_shapes(onnx.load(path, load_external_data=False), data_prop=True)


def infer_with_onnxruntime(path: str) -> Any:
    import contextlib
    import tempfile

    import numpy
    import onnx
    from onnxruntime.tools.symbolic_shape_infer import SymbolicShapeInference

    model = onnx.load(path, load_external_data=False)
    # It reads every vector, and the zoo's weights are absent.
    for weight in model.graph.initializer:
        if weight.data_location == weight.EXTERNAL and len(weight.dims) <= 1:
            ones = numpy.ones(tuple(weight.dims), onnx.helper.tensor_dtype_to_np_dtype(weight.data_type))
            weight.CopyFrom(onnx.numpy_helper.from_array(ones, weight.name))
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):  # it leaves files when it fails
        return SymbolicShapeInference.infer_shapes(model, auto_merge=True)


def infer_with_onnx_shape_inference(path: str) -> Any:
    import onnx_ir
    import onnx_shape_inference

    return onnx_shape_inference.infer_symbolic_shapes(onnx_ir.load(path))


def simplify_with_onnxslim(path: str) -> Any:
    import onnxslim

    return onnxslim.slim(path)


def simplify_with_onnxsim(path: str) -> Any:
    import onnxsim

    return onnxsim.simplify(path)[0]


INFERRERS = {
    "onnx": infer_with_onnx,
    "onnxruntime": infer_with_onnxruntime,
    "onnx-shape-inference": infer_with_onnx_shape_inference,
}
SIMPLIFIERS = {"onnxslim": simplify_with_onnxslim, "onnxsim": simplify_with_onnxsim}


def as_formula(text: str) -> str | None:
    """SymPy's spelling in the syntax that score-shapes evaluates, or None where it has none."""
    import sympy

    def spell(term: Any) -> str:
        if term.is_Symbol or term.is_Integer:
            return f"({term})"
        if term.func in (sympy.floor, sympy.ceiling):
            top, bottom = map(spell, sympy.fraction(sympy.together(term.args[0])))
            return f"({top}//{bottom})" if term.func == sympy.floor else f"(-(-{top}//{bottom}))"
        if term.is_Pow and term.exp.is_Integer and term.exp > 0:
            return "(" + "*".join([spell(term.base)] * int(term.exp)) + ")"
        forms = {sympy.Add: ("", "+"), sympy.Mul: ("", "*"), sympy.Mod: ("", "%")}
        head, joint = (forms | {sympy.Min: ("min", ","), sympy.Max: ("max", ",")})[term.func]
        return f"{head}({joint.join(map(spell, term.args))})"

    try:
        names = {name: sympy.Symbol(name) for name in re.findall(r"[A-Za-z_]\w*\b(?!\()", text)}
        return spell(sympy.sympify(text, locals=names))
    except (KeyError, TypeError, sympy.SympifyError):
        return None


def print_values(model: Any) -> None:
    """In the form of nndb's `values`."""
    import functools

    import onnx

    if not isinstance(model, onnx.ModelProto):
        import onnx_ir

        model = onnx_ir.to_proto(model)
    formula = functools.cache(as_formula)

    def value(name: str, code: int, shape: list[Any] | None) -> dict[str, Any]:
        dtype = onnx.helper.tensor_dtype_to_np_dtype(code).name if code else None
        return {"name": name, "dtype": "string" if dtype == "object" else dtype, "shape": shape}

    values = []
    for info in [*model.graph.input, *model.graph.value_info, *model.graph.output]:
        tensor = info.type.tensor_type
        dims = [
            d.dim_value if d.HasField("dim_value") else formula(d.dim_param or "?") for d in tensor.shape.dim
        ]
        values.append(value(info.name, tensor.elem_type, dims if tensor.HasField("shape") else None))
    values += [value(weight.name, weight.data_type, list(weight.dims)) for weight in model.graph.initializer]
    print(json.dumps({"values": values}))


def main(tool: str, path: str, out: str | None = None) -> None:
    model = (INFERRERS | SIMPLIFIERS)[tool](path)
    if out == "--values":
        print_values(model)
    elif out:
        with open(out, "wb") as file:
            file.write(model.SerializeToString())


if __name__ == "__main__":
    main(*sys.argv[1:])
