"""What a partition must satisfy, worked out from the model alone."""

import collections

import onnx

from judge import session


def reads(node):
    """With the outer values that its blocks read."""
    names = [name for name in node.input if name]
    for block in (attr.g for attr in node.attribute if attr.HasField("g")):
        own = {v.name for v in [*block.input, *block.initializer]} | {o for n in block.node for o in n.output}
        inner = [name for n in block.node for name in reads(n)] + [v.name for v in block.output]
        names += [name for name in inner if name not in own]
    return names


def edges_of(nodes):
    """`nodes` maps each id to the names that it reads and those that it gives."""
    producers = {name: at for at, (_, given) in nodes.items() for name in given if name}
    return {(producers[name], at) for at, (read, _) in nodes.items() for name in read if name in producers}


def schedule(nodes, groups):
    """Keys and the ids of host nodes, in an order in which they can run; None if there is a cycle."""
    unit = {at: at for at in nodes} | {at: key for key, members in groups.items() for at in members}
    waiting, successors = dict.fromkeys(unit.values(), 0), collections.defaultdict(list)
    for a, b in sorted(edges_of(nodes)):
        if unit[a] != unit[b]:
            waiting[unit[b]] += 1
            successors[unit[a]].append(unit[b])
    order = [each for each, count in waiting.items() if not count]
    for each in order:
        for successor in successors[each]:
            waiting[successor] -= 1
            order += [successor] * (not waiting[successor])
    return order if len(order) == len(waiting) else None


def is_connected(members, edges):
    reached, count = {min(members)}, 0
    while count < len(reached):
        count = len(reached)
        reached |= {end for edge in edges if set(edge) <= members and set(edge) & reached for end in edge}
    return reached == members


def assert_acyclic_and_maximal(nodes, partitions):
    groups, edges = {p["key"]: set(p["nodes"]) for p in partitions}, edges_of(nodes)
    group_of = {at: key for key, members in groups.items() for at in members}
    assert len(groups) == len(partitions) and len(group_of) == sum(len(p["nodes"]) for p in partitions)
    assert schedule(nodes, groups) is not None
    assert all(is_connected(members, edges) for members in groups.values())
    for a, b in {(group_of[a], group_of[b]) for a, b in edges if a in group_of and b in group_of}:
        merged = {key: members for key, members in groups.items() if key != b} | {a: groups[a] | groups[b]}
        assert a == b or schedule(nodes, merged) is None, f"{a} and {b} can merge"


def wiring(model):
    """For a model without blocks, whose nodes have their places as ids."""
    return {at: (reads(node), list(node.output)) for at, node in enumerate(model.graph.node)}


def run_node(model, node, values):
    """Adds the outputs of one of the model's nodes to `values`."""
    names = list(dict.fromkeys(reads(node)))
    inputs = [
        onnx.helper.make_tensor_value_info(n, onnx.helper.np_dtype_to_tensor_dtype(values[n].dtype), None)
        for n in names
    ]
    outputs = [name for name in node.output if name]
    graph = onnx.helper.make_graph([node], "host", inputs, [onnx.ValueInfoProto(name=n) for n in outputs])
    alone = onnx.helper.make_model(graph, opset_imports=model.opset_import, ir_version=model.ir_version)
    values.update(zip(outputs, session(alone).run(None, {n: values[n] for n in names}), strict=True))


def run_in_pieces(model, partitions, folder, feeds):
    """The model's outputs, from its host nodes and the dumped groups in ONNX Runtime."""
    values = feeds | {tensor.name: onnx.numpy_helper.to_array(tensor) for tensor in model.graph.initializer}
    by_key = {p["key"]: p for p in partitions}
    for unit in schedule(wiring(model), {key: p["nodes"] for key, p in by_key.items()}):
        if unit not in by_key:
            run_node(model, model.graph.node[unit], values)
            continue
        group, runner = by_key[unit], session(onnx.load(folder / unit / "model.onnx"))
        results = runner.run(group["outputs"], {name: values[name] for name in group["inputs"]})
        values.update(zip(group["outputs"], results, strict=False))
    return [values[output.name] for output in model.graph.output]
