# The ops that Paddle Inference hands to Denglin's DLNNE. See nndb-profile(5).
engine dlnne_engine
all domain=paddle,pd_op

# The same in a ProgramDesc and in PIR.
ops matmul conv2d depthwise_conv2d conv2d_transpose pool2d batch_norm
ops relu relu6 leaky_relu prelu gelu swish sigmoid tanh softmax dropout
ops concat split slice pad shuffle_channel

ops mul hard_swish elementwise_add elementwise_mul reshape2 transpose2

# What PIR calls those, and its form of split for equal parts.
ops pd_op.matmul_with_flatten pd_op.hardswish pd_op.add pd_op.multiply
ops pd_op.reshape pd_op.transpose pd_op.split_with_num
