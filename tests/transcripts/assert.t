# y is x, of shape [B, S, 128], with its last axis split in two.
(nndb) load cases/reshape-computed.onnx
reshape-computed.onnx: ONNX opset 17, 4 nodes, 4 parameters
(nndb) assert shape y is [B,S,32,4]
(nndb) assert shape y is [?,?,32,4]
(nndb) assert shape y is [B,S,4,32]
error: assertion failed: y is float32[B, S, 32, 4], not [B,S,4,32]
(nndb) assert dtype is:output is float32
(nndb) assert dtype s is int32
error: assertion failed: s is int64[3] = [B, S, 128], not int32
(nndb) assert count op:Reshape is 1
(nndb) assert count op:Reshape at-least 2
error: assertion failed: the count of op:Reshape is 1, not at least 2
(nndb) assert linked x y
(nndb) assert not linked i s
(nndb) assert not linked k y
error: assertion failed: k reaches y
(nndb) assert free B S
(nndb) assert free B T
error: assertion failed: no input has a dynamic size named T
(nndb) bind B=2 S=7
inputs      x  float32[2, 7, 128]
bound       B = 2
            S = 7
(nndb) assert shape y is 2x7x32x4
(nndb) assert size y is 3
error: `size` is not one of shape, dtype, count, free, linked, not
(nndb) assert free B
error: assertion failed: no input has a dynamic size named B
