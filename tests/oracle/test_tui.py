"""What the keys and the mouse do in the full-screen view."""

import re

import numpy as np
import pytest

from driver import MODELS, ROOT, ask, say
from graphs import Graph
from screen import BACKSPACE, DOWN, ENTER, ESCAPE, PAGE_DOWN, UP, Screen
from torch_models import case

RESNET = "examples/resnet18.onnx"


@pytest.fixture
def view():
    screens = []

    def open_view(model=RESNET, *args, **options):
        screens.append(Screen("--tui", model, *args, **options))
        return screens[-1].wait("q quit")

    yield open_view
    for screen in screens:
        screen.child.close(force=True)


def label(model, selector):
    """As the view names a node."""
    (node,) = ask(model, f"nodes {selector}")["nodes"]
    return f"@{node['id']} {node['op']}"


def test_edges_are_followed_with_arrows_and_vi_keys(view):
    screen = view()
    assert screen.cursor == "%0 input"
    screen.move("j" + DOWN + "j", to="@18 MaxPool")
    screen.move("j", to="@19 Conv").wait("user 1 of 2")
    screen.move("o", to="@22 Add")
    screen.move(UP, to="@18 MaxPool")
    screen.move("j", to="@22 Add")
    screen.move("0", to="@21 Conv")
    screen.type("1", until=" parameter\n")
    screen.move("j", to="@21 Conv")
    screen.type("G", until=lambda: re.fullmatch(r"%\d+ output", screen.cursor or ""))
    screen.move("k", to="@64 Gemm")
    screen.move("g", to="%0 input")


def test_back_and_forward(view):
    screen = view().move("jj/op:Gemm\r", to="@64 Gemm")
    screen.move("[", to="@17 Relu").move("[", to="@16 Conv").move("]]", to="@64 Gemm")
    screen.type("]", until="there is no later place")


def test_the_picture_stands_still_while_the_cursor_is_well_inside(view):
    screen = view(size=(120, 36)).move("j", to="@16 Conv")
    place = screen.find("Add @22")
    screen.move("jjjj", to="@20 Relu")
    assert screen.find("Add @22") == place and any("Relu @20" in text for text in screen.reversed_texts)


def test_a_long_walk_keeps_the_cursor_in_sight_and_moves_it_little(view, tmp_path):
    g = Graph()
    x = g.input("x", [2])
    for _ in range(150):
        x = g.Relu(x)
    screen, places = view(g.save(tmp_path)), []
    for node in range(120):
        screen.move("j", to=f"@{node} Relu")
        screen.wait(lambda node=node: any(f"Relu @{node}" in text for text in screen.reversed_texts))
        places.append(screen.find(f"Relu @{node}]"))
    assert all(a[0] == b[0] and 0 <= b[1] - a[1] <= 2 for a, b in zip(places, places[1:], strict=False))


def test_search_is_incremental_and_takes_selectors(view):
    screen = view()
    screen.move("/LAYER3", to=label(RESNET, "/layer3/layer3.0/conv1/Conv"))
    screen.move(".1/add", to=label(RESNET, "/layer3/layer3.1/Add")).wait("1 of 1")
    screen.move(ESCAPE, to="%0 input").wait("q quit")
    convs = ask(RESNET, "nodes op:Conv&scope:layer2")["nodes"]
    screen.move("/op:Conv&scope:layer2" + DOWN + ENTER, to=f"@{convs[1]['id']} Conv")
    screen.wait(f"match 2 of {len(convs)}")
    screen.move("n", to=f"@{convs[2]['id']} Conv").move("NNN", to=f"@{convs[-1]['id']} Conv")
    screen.type("/op:Glo\t", until="/op:GlobalAveragePool")
    screen.type("\x15is:nonsense\r", until="dynamic")
    screen.type("/nowhere\r", until="nothing matches `nowhere`")
    screen.type("/fc.weight\r", until=lambda: (screen.cursor or "").endswith("parameter"))


def test_the_outline_opens_scopes_and_gives_their_cost(view):
    screen = view(size=(250, 70))
    (row,) = [row for row in ask(RESNET, "bind batch=1 height=224 width=224", "cost --by scope")["rows"]
              if row["name"] == "layer2"]  # fmt: skip
    assert re.search(rf"layer2 +{row['parameters'] / 1e3:.1f} k +{row['macs'] / 1e6:.1f} M", screen.text)
    screen.type("\tjjjjj", until="scope of 11 nodes").wait("batch=1 height=224 width=224")
    screen.type("ljl", until="▸ downsample")
    screen.move("j", to=label(RESNET, "/layer2/layer2.0/conv1/Conv"))
    screen.type("hh", until=lambda: "▸ downsample" not in screen.text)


def test_scopes_fold_into_boxes_that_open_and_close(view):
    screen = view().type("f", until="layer1 (10 nodes)")
    screen.type("jjjj" + ENTER, until="layer1.1 (5 nodes)")
    screen.type(ENTER, until="Add @22")
    screen.type(BACKSPACE * 2, until="layer1 (10 nodes)")
    screen.type("/layer4.1/Add\r", until="Add @60")


def test_detail_and_panning(view):
    screen = view().type("++", until="kernel_shape")
    screen.type("---", until="detail 1 of 4").wait("q quit")
    assert "[batch,64" not in screen.text
    x, y = screen.find("MaxPool @18")
    screen.type("KH", until=lambda: screen.find("MaxPool @18") == (x + 8, y + 4))


def branching_model(folder):
    g, then, other = Graph(), Graph(prefix="then"), Graph(prefix="else")
    x, flag = g.input("x", [2, 3]), g.input("flag", [], "bool")
    g.If(flag, then_branch=then.block(then.Tanh(x)), else_branch=other.block(other.Neg(other.Abs(x))))
    return g.save(folder)


def test_bodies_are_entered_and_left(view, tmp_path):
    model = branching_model(tmp_path)
    screen = view(model).move("/op:If\r", to=label(model, "op:If"))
    screen.move(ENTER, to=label(model, "op:Abs")).wait("in else_branch of")
    screen.move("o", to=label(model, "op:Tanh")).wait("in then_branch of")
    screen.move(BACKSPACE, to=label(model, "op:If"))


def test_details_say_what_the_commands_say(view):
    screen = view(size=(250, 70)).move("/op:MaxPool\r", to="@18 MaxPool")
    for command in ("links @18", "why @18"):
        for line in say(RESNET, command).splitlines():
            screen.wait(line.split()[0])
    for text in ("kernel_shape [3, 3]", "inferred", "image (data)", "(height+3)//4, (width+3)//4]"):
        screen.wait(text)


def test_details_give_the_source_line(view, tmp_path):
    g = Graph()
    g.Relu(g.input("x", [2]))
    trace = 'File "net.py", line 31, in forward\n    return torch.relu(x)'
    g.nodes[0].metadata_props.add(key="pkg.torch.onnx.stack_trace", value=trace)
    view(g.save(tmp_path), size=(160, 40)).type("j", until="net.py:31")


def test_links_are_highlighted_each_way(view):
    screen = view().move("jjj", to="@18 MaxPool")
    screen.type("*", until="3 nodes linked").wait("* Conv @16")
    assert "* Conv @19" not in screen.text
    count = len(ask(RESNET, "nodes @18..")["nodes"])
    screen.type("*", until=f"{count} nodes linked").wait("* Conv @19")
    assert "* Conv @16" not in screen.text
    screen.type("*", until=lambda: "* Conv" not in screen.text)


def test_problems_are_visited_in_turn(view, tmp_path):
    g = Graph()
    x = g.input("x", [2, 3])
    g.Add(g.Relu(x), g.weight(5))
    g.MatMul(g.Tanh(x), g.weight(4, 4))
    model = g.save(tmp_path)
    screen = view(model).wait("2 errors")
    screen.move("e", to="@1 Add").wait("problem 1 of 2").wait("error: ")
    screen.move("e", to="@3 MatMul").move("E", to="@1 Add")
    screen.type(":remove @1\r" + ESCAPE, until="1 error, 1 warning")


def test_a_newcomer_steps_a_pass(view, tmp_path):
    g = Graph()
    x = g.Identity(g.Relu(g.input("x", [2, 3])))
    g.Tanh(g.Add(g.MatMul(x, g.weight(3, 4)), g.weight(4)))
    screen = view(g.save(tmp_path), size=(120, 40)).type("ss", until="P starts a pass")
    screen.type("P", until=":pass --step simplify")
    screen.move(ENTER, to="@1 Identity").wait("simplify paused, 0 of")
    screen.type("s", until="1 of").wait("- Identity @1").wait("~ MatMul @2")
    screen.type("u", until="0 of").wait("+ Identity @1")
    screen.type("ss", until="+ Gemm").wait("- MatMul @2")
    screen.type("c", until="5 -> 3 nodes").type("j", until="3 nodes, edited")
    screen.type("u", until="undid pass simplify").type("U", until="redid pass simplify")
    screen.type("\t\t\tg" + ENTER, until="► as loaded").type("jj" + ENTER, until="► 1.1 ")
    screen.type(">", until="► 1.2 ").type("<<", until="► as loaded")


def test_a_breakpoint_is_set_hit_and_deleted(view):
    screen = view().type("/layer2.0/conv2\rb", until="breakpoint 1").wait("●[Conv @31")
    screen.type("P\rc", until="breakpoint 1: paused").type("A", until="aborted")
    screen.type("nb", until="deleted breakpoint 1")
    assert "●" not in screen.text


def test_commands_are_edited_completed_and_remembered(view, tmp_path):
    screen = view(RESNET, "-i", XDG_STATE_HOME=str(tmp_path))
    screen.type(":shap\tmage\x1bbi\r", until="image  float32[batch, 3, height, width]")
    screen.type(":re\t", until="completions").wait("reload")
    screen.type("\x15echo two\r:" + UP + UP, until=":shape image")
    screen.type(DOWN * 2 + "\x12tw", until="i-search").type(ENTER, until="\n two\n")
    screen.move(":show /fc/Gemm\rq", to="@64 Gemm")
    screen.type(":nodse\r", until="error: unknown command `nodse`")
    screen.type(":tui\r", until="open already")
    screen.type("q", until=screen.is_restored).type(UP + UP, until="(nndb) nodse")


def test_a_long_answer_scrolls_and_leads_to_nodes(view):
    screen = view(PAGER="echo paged").type(":nodes\r", until="lines 1-15 of")
    screen.type(PAGE_DOWN + "j", until="lines 16-30 of").type("G", until="@64  Gemm")
    screen.click("@64  Gemm")
    screen.wait(lambda: screen.cursor == "@64 Gemm").type("O", until="@64  Gemm")
    screen.type("q:nodes | grep -c Conv; nodes | ls /none\r", until="exited with status 2")
    assert "/none" in screen.text and b"paged" not in screen.raw


def test_the_mouse(view):
    screen = view()
    screen.click("Relu @17")
    screen.wait(lambda: screen.cursor == "@17 Relu")
    x, y = screen.find("Conv @19")
    screen.mouse((0, 40, 10, "M"), (32, 42, 9, "M"), (32, 45, 8, "M"), (0, 45, 8, "m"))
    screen.wait(lambda: screen.find("Conv @19") == (x + 5, y - 2))
    screen.mouse((65, 10, 10, "M"))
    screen.wait(lambda: screen.find("Conv @19") == (x + 5, y - 5))
    assert screen.cursor == "@17 Relu"
    screen.click("maxpool MaxPool")
    screen.wait(lambda: screen.cursor == "@18 MaxPool").wait("━ Outline")


def test_the_prompt_and_the_view_share_their_state():
    screen = Screen(RESNET).wait("(nndb)")
    screen.type("rename image picture; tui\r", until="input picture").move("jj", to="@17 Relu")
    screen.type("P\rs", until="1 of 16 done").move("/op:Gemm\r", to="@64 Gemm")
    screen.type("q", until="(nndb simplify)").type("step\r", until="rewrite 2, ")
    screen.type("abort; tui\r", until="q quit").wait(lambda: screen.cursor == "@64 Gemm")
    screen.type("q", until=screen.is_restored).move("show @20; tui\r", to="@20 Relu")
    screen.type("Q", until="unsaved edits").child.send("y")
    assert screen.finish() == 0 and screen.is_restored()


def test_edits_are_dropped_only_after_a_yes(view):
    screen = view().type(":rename image picture\r" + ESCAPE, until="input picture")
    screen.type("q", until="Drop them and quit?").type("n", until="the edits are kept")
    screen.type(":reload\r", until="Drop them and load?").type("y", until="input image")
    screen.type(f"q:load {MODELS}/cases/cast-twice.onnx\r", until="Cast @0")
    screen.type(":load none.onnx\r", until="error: ").child.send(":quit 7\r")
    assert screen.finish() == 7 and screen.is_restored()


def weighted_model(folder):
    g = Graph()
    x = g.Abs(g.input("x", [1, 40]))
    g.Neg(g.Relu(g.Add(g.Mul(x, g.const([0.0])), g.const(np.arange(40, dtype="float32") - 7))))
    return g.save(folder)


def test_a_weight_has_statistics_and_a_histogram(view, tmp_path):
    screen = view(weighted_model(tmp_path), size=(160, 50)).type("/op:Add\r1", until="12.5")
    assert re.search(r"-7\b.*\b32\b", screen.wait("█").text, re.S)


def test_a_run_is_stepped_and_the_graph_follows(view, tmp_path):
    screen = view(weighted_model(tmp_path), size=(160, 50)).type("/op:Neg\rbR\r", until="run paused at @0")
    screen.wait(lambda: screen.cursor == "@0 Abs").wait("● @4  Neg")
    screen.move("s", to="@1 Mul").wait("► @1  Mul")
    assert re.search(r"►│ Mul @1", screen.text) and re.search(r"●│ Neg @4", screen.text)
    screen.move("c", to="@4 Neg").move("k", to="@3 Relu").wait("13.2")
    screen.type("c", until=lambda: "run paused" not in screen.text)
    screen.move("j", to="@4 Neg").type("p", until="-13.2")


def test_inputs_count_from_0_on_arrows_in_details_and_on_keys(view, tmp_path):
    g = Graph()
    x = g.input("x", [2, 3])
    g.Sub(g.Relu(x), g.Tanh(x))
    screen = view(g.save(tmp_path), size=(160, 50)).move("/op:Sub\r", to="@2 Sub")
    assert re.search(r"│0 float32.*\n.*│  @0 Relu.*\n.*│1 float32.*\n.*│  @1 Tanh", screen.text)
    screen.move("1", to="@1 Tanh").move("j", to="@2 Sub").move("0", to="@0 Relu")


def test_details_list_users_in_order_and_tell_a_problem_once(view, tmp_path):
    g = Graph()
    x = g.input("x", [2, 3])
    g.MatMul(g.Add(g.Relu(x), x), g.weight(4, 4))
    screen = view(g.save(tmp_path), size=(250, 70)).wait("1 error")
    assert re.search(r"│  @0 Relu\n.*│  @1 Add\n", screen.text)
    screen.move("/op:MatMul\r", to="@2 MatMul").wait("match 1 of 1")
    assert screen.text.partition("Inputs")[0].count("MatMul(float32") == 1


def test_a_narrow_pane_puts_each_reason_under_its_size(view):
    screen = view().move("jjj", to="@18 MaxPool").type("\t\tG", until="│    by @18 MaxPool")
    assert re.search(r"│axis 3  \(width\+3\)//4\W*\n.*│    by @18 MaxPool", screen.text)


def test_a_whole_pass_leaves_the_cursor_on_what_is_there(view, tmp_path):
    g = Graph()
    g.Tanh(g.Identity(g.Identity(g.Relu(g.input("x", [2, 3])))))
    screen = view(g.save(tmp_path)).move("jj", to="@1 Identity")
    screen.type(":pass simplify\r", until="q close").move("q", to="@0 Relu")
    screen.wait("- Identity @1").wait("Esc unmark").type(
        ESCAPE, until=lambda: "- Identity" not in screen.text
    )


def test_folds_follow_the_highlight(view):
    screen = view(size=(120, 50)).type("f", until="layer4 (").type("**", until="* layer3 (")
    screen.type("*", until=lambda: "* layer3" not in screen.text)


def test_a_search_opens_only_the_folds_where_it_ends(view):
    screen = view(size=(250, 70)).type("f", until="layer4 (").type("/layer", until="Outline 1 of")
    screen.type("2.0/conv2\r", until="Conv @31").wait("layer1 (10 nodes)")


def test_a_large_graph_is_stepped_in_the_neighbourhood(view, tmp_path):
    g = Graph()
    x = g.Identity(g.input("x", [4]))
    for layer in range(10001):
        x = g.Sin(x, name=f"/layers/{layer}/Sin")
    screen = view(g.save(tmp_path)).type("f", until="Graph folded").type("P\rs", until="- Identity @0")
    assert "folded" not in screen.text


def test_weights_that_nothing_reads_stay_out_of_the_folds(view):
    screen = view(case("resnet") / "exported.pt2", size=(160, 70)).type("f", until="layer4 (")
    assert "num_batches" not in screen.text and "m_batches_tracked" not in screen.text


def test_torchscript_is_walked_and_prepared(view):
    screen = view(case("control") / "scripted.pt").move("/op:aten::size\r", to="@7 aten::size")
    assert "│ int " in screen.text and "int64[]" not in screen.text and "size size" not in screen.text
    screen.type("P", until=":pass --step prepare")
    screen = view(case("resnet") / "traced.pt").move("jj", to="@15 prim::CallMethod")
    screen.wait("▸ bn1 BatchNorm2d").wait("│  @2 conv1")
    screen.type(ENTER, until="Graph in @15 bn1").wait(lambda: screen.cursor.endswith("aten::batch_norm"))


def listed_keys():
    table = (ROOT / "views" / "tui" / "keys.def").read_text()
    return re.findall(r'^REQUEST\(\w+, "(.*?)",\s+"(.*?)"\)', table, re.M)


def test_help_and_the_manual_list_every_key(view):
    manual = " ".join((ROOT / "man" / "nndb-tui.7").read_text().replace("\\&", "").split())
    screen, keys = view(size=(100, 80)).type("?", until="The mouse"), listed_keys()
    for names, summary in keys:
        assert f".It Cm {names} {summary[0].upper()}{summary[1:]}." in manual
        assert re.search(rf"^  {re.escape(names)} +{re.escape(summary)}", screen.text, re.M)
    singles = " ".join(names for names, _ in keys).split()
    assert len(keys) > 40 and len(set(singles)) == len(singles)
    assert manual.count(".It Cm ") == len(keys) + len(["Ctrl-C", "Ctrl-Z"])
