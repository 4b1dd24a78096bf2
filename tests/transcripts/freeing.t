# x is reshaped to [4, 3, 2], and then to [0, 6, -1].
(nndb) load cases/reshape-twice.onnx
reshape-twice.onnx: ONNX opset 17, 2 nodes, 6 parameters
(nndb) input x [n,3,2]
inputs      x  float32[n, 3, 2]
(nndb) assert free n
error: assertion failed: n is not free: @0 Reshape demands n == 4
(nndb) edit op:Reshape input1[3]=0
error: input1 of @0 has only 3 elements
(nndb) edit op:Reshape input1[-4]=0
error: input1 of @0 has only 3 elements
(nndb) edit op:Reshape input0[0]=0
error: input0 of @0 is not a short list of known integers
(nndb) edit op:Reshape input1[0]=1,2
error: expected one element of an input, as in input1[0]=0, not `input1[0]=1,2`
(nndb) edit op:Reshape allowzero[0]=1
error: expected one element of an input, as in input1[0]=0, not `allowzero[0]=1`
(nndb) edit op:Reshape input1[0]=0.5
error: `0.5` is not a value of type int64
(nndb) edit op:Reshape input1[0]=0 input1[-1]=-1 > /dev/null
(nndb) shape m y
m  float32[n, 3, 2]
y  float32[n, 6, 1]
(nndb) assert free n
(nndb) why 1
error: no node or value is named `1`; ids are written @1 for a node and %1 for a value
(nndb) extract scope:attention
error: nothing matches `scope:attention`; the model has no scopes
