(nndb) load cases/squeeze-as-if.onnx
squeeze-as-if.onnx: ONNX opset 17, 6 nodes, 1 parameter
(nndb) nodes op:squeeze op:Eq*
@2  Equal      c  bool[1] = [true]
@5    Squeeze  t  float32[B, H, W]
(nndb) nodes s..c
@0  Shape   s  int64[4] = [B, 1, H, W]
@1  Gather  g  int64[1] = [1]
@2  Equal   c  bool[1] = [true]
(nndb) nodes ..g
@0  Shape   s  int64[4] = [B, 1, H, W]
@1  Gather  g  int64[1] = [1]
(nndb) nodes c..
@2  Equal  c  bool[1] = [true]
@3  If     y  float32[B, H, W]
(nndb) nodes g~1
@0  Shape   s  int64[4] = [B, 1, H, W]
@1  Gather  g  int64[1] = [1]
@2  Equal   c  bool[1] = [true]
(nndb) nodes ..y&not:op:Shape&not:@2
@1  Gather      g  int64[1] = [1]
@3  If          y  float32[B, H, W]
@4    Identity  e  float32[B, 1, H, W]
@5    Squeeze   t  float32[B, H, W]
(nndb) values is:input is:param
%0  x  float32[B, 1, H, W]
%1  k  int64[1] = [1]
(nndb) values dtype:int64&not:is:param
%2  s  int64[4] = [B, 1, H, W]
%3  g  int64[1] = [1]
(nndb) values is:dynamic
%0  x  float32[B, 1, H, W]
%5  e  float32[B, 1, H, W]
%6  t  float32[B, H, W]
%7  y  float32[B, H, W]
(nndb) nodes op:Conv
note: no node matches
(nndb) nodes nosuch
error: no node or value is named `nosuch`
(nndb) values is:ouput
error: `ouput` is not one of input, output, param, unknown, dynamic, foldable, dead; did you mean `output`?
(nndb) nodes @99
error: the graph has no node @99
