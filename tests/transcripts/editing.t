# x is reshaped to [4, 3, 2], and then to [0, 6, -1].
(nndb) load cases/reshape-twice.onnx
reshape-twice.onnx: ONNX opset 17, 2 nodes, 6 parameters
(nndb) edit a [5,3,2]
- %1  a = parameter int64[3] [4, 3, 2]
+ %1  a = parameter int64[3] [5, 3, 2]
note: the model now has 1 error, which `check` lists: Reshape(float32[2, 3, 4], int64[3]): the element counts differ: the data has 24 and [5, 3, 2] has 30
(nndb) edit a [2,3,4]
- %1  a = parameter int64[3] [5, 3, 2]
+ %1  a = parameter int64[3] [2, 3, 4]
(nndb) edit a 1.5
error: `1.5` is not a value of type int64
(nndb) rename m hidden
- @0  m = Reshape(x, a)
+ @0  hidden = Reshape(x, a)
(nndb) rename hidden y
error: %4 is named y already; `replace` joins two values
(nndb) replace x y
error: y is computed from x, so that would make a cycle
(nndb) output add hidden
nodes       2
inputs      x  float32[2, 3, 4]
outputs     y       float32[2, 6, 2]
            hidden  float32[2, 3, 4]
(nndb) history
   command            rewrites   nodes  time
1  edit a [5,3,2]            1  2 -> 2
2  edit a [2,3,4]            1  2 -> 2
3  rename m hidden           1  2 -> 2
4  output add hidden         1  2 -> 2
(nndb) history m
3.1  changed  %3  rename m hidden
(nndb) diff
- %1  a = parameter int64[3] [4, 3, 2]
+ %1  a = parameter int64[3] [2, 3, 4]
- @0  m = Reshape(x, a)
+ @0  hidden = Reshape(x, a)
- outputs: y
+ outputs: y, hidden
0 added, 0 removed, 3 changed
(nndb) diff cases/reshape-twice.onnx
- %1  a = parameter int64[3] [4, 3, 2]
+ %1  a = parameter int64[3] [2, 3, 4], with other data
- outputs: y
+ outputs: y, hidden
0 added, 0 removed, 2 changed; 1 value renamed
(nndb) output drop hidden
nodes       2
inputs      x  float32[2, 3, 4]
outputs     y  float32[2, 6, 2]
(nndb) remove hidden
- @0  hidden = Reshape(x, a)
- @1  y = Reshape(hidden, b)
+ @1  y = Reshape(x, b)
(nndb) remove a
- %1  a = parameter int64[3] [2, 3, 4]
(nndb) undo 2
undid remove a
undid remove hidden
(nndb) extract y
nodes       1
inputs      hidden  float32[2, 3, 4]
outputs     y  float32[2, 6, 2]
