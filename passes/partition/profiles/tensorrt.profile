# TensorRT 10.15, after the table of ONNX operators in docs/operators.md of
# github.com/onnx/onnx-tensorrt. See nndb-profile(5).
#
# Not expressed: the range of opsets (9 to 24), that float64 is cast down rather than refused, and
# the conditions that relate two attributes or look at an input's elements. Constant is left out
# because every group takes its constants along.
engine tensorrt_engine
all domain=ai.onnx

# Floats.
ops Acos Acosh Asin Asinh Atan Atanh Cos Cosh Sin Sinh Tan Tanh          types=f32,f16,bf16
ops Ceil Clip Erf Exp Floor IsInf Log Reciprocal Round Sqrt              types=f32,f16,bf16
ops Celu Elu HardSigmoid HardSwish LeakyRelu PRelu Selu Sigmoid          types=f32,f16,bf16
ops Softplus Softsign ThresholdedRelu ParametricSoftplus ScaledTanh      types=f32,f16,bf16
ops Softmax LogSoftmax Hardmax Conv ConvTranspose Einsum Gemm MatMul     types=f32,f16,bf16
ops BatchNormalization GroupNormalization InstanceNormalization LRN      types=f32,f16,bf16
ops LpNormalization MeanVarianceNormalization RMSNormalization           types=f32,f16,bf16
ops GlobalAveragePool GlobalLpPool GlobalMaxPool ImageScaler Upsample    types=f32,f16,bf16
ops GRU RNN Scan QuantizeLinear                                          types=f32,f16,bf16
ops Mish NonMaxSuppression NonZero RoiAlign                              types=f32,f16
ops RandomNormal RandomNormalLike RandomUniform RandomUniformLike   out0.types=f32,f16,bf16
ops BlackmanWindow HammingWindow HannWindow                         out0.types=f32,f16

# Floats and integers.
ops Abs Add Div Max Min Mod Mul Neg Pow Sign Sub Sum Relu Shrink         types=f32,f16,bf16,i32,i64
ops Equal Greater GreaterOrEqual Less LessOrEqual IsNaN ArgMax ArgMin    types=f32,f16,bf16,i32,i64
ops DepthToSpace SpaceToDepth Pad Range Scatter ScatterElements          types=f32,f16,bf16,i32,i64
ops Gelu types=f32,f16,bf16,i8,i32,i64
ops Mean types=f32,f16,bf16,float8_e4m3fn,i32,i64

# Bools too.
ops Concat Expand Flatten Gather GatherElements GatherND Identity   types=f32,f16,bf16,i32,i64,bool
ops Reshape ReverseSequence Shape Size Slice Split Tile Transpose   types=f32,f16,bf16,i32,i64,bool
ops Trilu                                                           types=f32,f16,bf16,i32,i64,bool
ops Where If Loop                                              out0.types=f32,f16,bf16,i32,i64,bool
ops And Not Or Xor types=bool
ops Cast CastLike types=f32,f16,bf16,i32,i64,u8,bool out0.types=f32,f16,bf16,i32,i64,u8,bool
ops ConstantOfShape out0.types=f32,f16,bf16,float8_e4m3fn,float4_e2m1fn,int4,i32,i64,bool
ops DequantizeLinear types=i8,float8_e4m3fn,float4_e2m1fn,int4

# With further conditions.
ops ReduceL1 ReduceL2 ReduceLogSum ReduceLogSumExp ReduceMax  types=f32,f16,bf16,i32,i64 constant=1
ops ReduceMean ReduceMin ReduceProd ReduceSum ReduceSumSquare types=f32,f16,bf16,i32,i64 constant=1
ops Squeeze Unsqueeze  types=f32,f16,bf16,i32,i64,bool constant=1
ops OneHot             out0.types=f32,f16,bf16,i32,i64,bool constant=1
ops EyeLike            types=f32,f16,bf16,i32,i64,bool shapes=static
ops CumSum             types=f32,f16,bf16 constant=1
ops Dropout            types=f32,f16,bf16 constant=2
ops AveragePool        types=f32,f16,bf16 ranks=4,5 attr.dilations=1
ops MaxPool            types=f32,f16,bf16 ranks=4,5 attr.dilations=1 outputs=1
ops LpPool             types=f32,f16,bf16 attr.dilations=1
ops LayerNormalization types=f32,f16,bf16 outputs=1
ops LSTM               types=f32,f16,bf16 attr.input_forget=0 attr.layout=0
ops RotaryEmbedding    types=f32,f16,bf16 in3.types=i64
ops ScatterND          types=f32,f16,bf16,i32,i64 attr.reduction=none
ops TensorScatter      types=f32,f16,bf16,i32 ranks=4 in1.ranks=4 attr.axis=-2,2
ops TopK               types=f32,f16,bf16,i32,i64 attr.sorted=1
ops DeformConv         types=f32,f16 ranks=3,4
ops GridSample         types=f32,f16 ranks=4
ops STFT               types=f32 constant=1,2
ops Attention          types=f32,f16,bf16,i8,float8_e4m3fn ranks=4 in1.ranks=4 in2.ranks=4 \
	in3.ranks=4 inputs=..4 outputs=1 attr.qk_matmul_output_mode=0 attr.softcap=0
ops Resize             types=f32,f16,bf16 attr.mode=nearest,linear attr.antialias=0 \
	attr.keep_aspect_ratio_policy=stretch \
	attr.coordinate_transformation_mode=half_pixel,pytorch_half_pixel,tf_half_pixel_for_nn,asymmetric,align_corners
