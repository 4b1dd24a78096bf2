# A small accelerator for convolutional networks. See nndb-profile(5).
engine npu_engine
all types=float32,float16

ops Relu Add Identity
ops Conv ranks=4 attr.kernel_shape=1..3 attr.group=1
ops MaxPool attr.kernel_shape=2
ops GlobalAveragePool Flatten Gemm shapes=static
