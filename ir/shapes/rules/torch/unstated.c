/* Ops whose rules state nothing. */
#include "ir/shapes/rule.h"

bool infer_torch_adaptive_pool(struct infer *cx)
{
	return infer_unknown(cx);
}

bool infer_torch_addmm(struct infer *cx)
{
	return infer_unknown(cx);
}

bool infer_torch_affine_grid(struct infer *cx)
{
	return infer_unknown(cx);
}

bool infer_torch_arange(struct infer *cx)
{
	return infer_unknown(cx);
}

bool infer_torch_arithmetic(struct infer *cx)
{
	return infer_unknown(cx);
}

bool infer_torch_as_strided(struct infer *cx)
{
	return infer_unknown(cx);
}

bool infer_torch_attention(struct infer *cx)
{
	return infer_unknown(cx);
}

bool infer_torch_batch_norm(struct infer *cx)
{
	return infer_unknown(cx);
}

bool infer_torch_bilinear(struct infer *cx)
{
	return infer_unknown(cx);
}

bool infer_torch_bincount(struct infer *cx)
{
	return infer_unknown(cx);
}

bool infer_torch_blend(struct infer *cx)
{
	return infer_unknown(cx);
}

bool infer_torch_broadcast_tensors(struct infer *cx)
{
	return infer_unknown(cx);
}

bool infer_torch_cat(struct infer *cx)
{
	return infer_unknown(cx);
}

bool infer_torch_cdist(struct infer *cx)
{
	return infer_unknown(cx);
}

bool infer_torch_chunk(struct infer *cx)
{
	return infer_unknown(cx);
}

bool infer_torch_clamp(struct infer *cx)
{
	return infer_unknown(cx);
}

bool infer_torch_class_loss(struct infer *cx)
{
	return infer_unknown(cx);
}

bool infer_torch_col2im(struct infer *cx)
{
	return infer_unknown(cx);
}

bool infer_torch_comparison(struct infer *cx)
{
	return infer_unknown(cx);
}

bool infer_torch_complex(struct infer *cx)
{
	return infer_unknown(cx);
}

bool infer_torch_complex_view(struct infer *cx)
{
	return infer_unknown(cx);
}

bool infer_torch_conv(struct infer *cx)
{
	return infer_unknown(cx);
}

bool infer_torch_copy(struct infer *cx)
{
	return infer_unknown(cx);
}

bool infer_torch_cosine_similarity(struct infer *cx)
{
	return infer_unknown(cx);
}

bool infer_torch_cumulative(struct infer *cx)
{
	return infer_unknown(cx);
}

bool infer_torch_deform_conv(struct infer *cx)
{
	return infer_unknown(cx);
}

bool infer_torch_diag(struct infer *cx)
{
	return infer_unknown(cx);
}

bool infer_torch_diag_embed(struct infer *cx)
{
	return infer_unknown(cx);
}

bool infer_torch_diagonal(struct infer *cx)
{
	return infer_unknown(cx);
}

bool infer_torch_diff(struct infer *cx)
{
	return infer_unknown(cx);
}

bool infer_torch_einsum(struct infer *cx)
{
	return infer_unknown(cx);
}

bool infer_torch_embedding(struct infer *cx)
{
	return infer_unknown(cx);
}

bool infer_torch_embedding_bag(struct infer *cx)
{
	return infer_unknown(cx);
}

bool infer_torch_encoder_layer(struct infer *cx)
{
	return infer_unknown(cx);
}

bool infer_torch_expand(struct infer *cx)
{
	return infer_unknown(cx);
}

bool infer_torch_expand_as(struct infer *cx)
{
	return infer_unknown(cx);
}

bool infer_torch_extreme(struct infer *cx)
{
	return infer_unknown(cx);
}

bool infer_torch_eye(struct infer *cx)
{
	return infer_unknown(cx);
}

bool infer_torch_fill(struct infer *cx)
{
	return infer_unknown(cx);
}

bool infer_torch_filled(struct infer *cx)
{
	return infer_unknown(cx);
}

bool infer_torch_filled_like(struct infer *cx)
{
	return infer_unknown(cx);
}

bool infer_torch_flatten(struct infer *cx)
{
	return infer_unknown(cx);
}

bool infer_torch_float_binary(struct infer *cx)
{
	return infer_unknown(cx);
}

bool infer_torch_float_unary(struct infer *cx)
{
	return infer_unknown(cx);
}

bool infer_torch_gather(struct infer *cx)
{
	return infer_unknown(cx);
}

bool infer_torch_glu(struct infer *cx)
{
	return infer_unknown(cx);
}

bool infer_torch_grid_sampler(struct infer *cx)
{
	return infer_unknown(cx);
}

bool infer_torch_group_norm(struct infer *cx)
{
	return infer_unknown(cx);
}

bool infer_torch_identity(struct infer *cx)
{
	return infer_unknown(cx);
}

bool infer_torch_im2col(struct infer *cx)
{
	return infer_unknown(cx);
}

bool infer_torch_index(struct infer *cx)
{
	return infer_unknown(cx);
}

bool infer_torch_index_put(struct infer *cx)
{
	return infer_unknown(cx);
}

bool infer_torch_index_select(struct infer *cx)
{
	return infer_unknown(cx);
}

bool infer_torch_interpolate(struct infer *cx)
{
	return infer_unknown(cx);
}

bool infer_torch_kthvalue(struct infer *cx)
{
	return infer_unknown(cx);
}

bool infer_torch_layer_norm(struct infer *cx)
{
	return infer_unknown(cx);
}

bool infer_torch_like_input(struct infer *cx)
{
	return infer_unknown(cx);
}

bool infer_torch_linear(struct infer *cx)
{
	return infer_unknown(cx);
}

bool infer_torch_linspace(struct infer *cx)
{
	return infer_unknown(cx);
}

bool infer_torch_loss(struct infer *cx)
{
	return infer_unknown(cx);
}

bool infer_torch_masked_fill(struct infer *cx)
{
	return infer_unknown(cx);
}

bool infer_torch_masked_select(struct infer *cx)
{
	return infer_unknown(cx);
}

bool infer_torch_matmul(struct infer *cx)
{
	return infer_unknown(cx);
}

bool infer_torch_meshgrid(struct infer *cx)
{
	return infer_unknown(cx);
}

bool infer_torch_movedim(struct infer *cx)
{
	return infer_unknown(cx);
}

bool infer_torch_multi_head_attention(struct infer *cx)
{
	return infer_unknown(cx);
}

bool infer_torch_multinomial(struct infer *cx)
{
	return infer_unknown(cx);
}

bool infer_torch_narrow(struct infer *cx)
{
	return infer_unknown(cx);
}

bool infer_torch_native_dropout(struct infer *cx)
{
	return infer_unknown(cx);
}

bool infer_torch_new_filled(struct infer *cx)
{
	return infer_unknown(cx);
}

bool infer_torch_nms(struct infer *cx)
{
	return infer_unknown(cx);
}

bool infer_torch_nonzero(struct infer *cx)
{
	return infer_unknown(cx);
}

bool infer_torch_norm(struct infer *cx)
{
	return infer_unknown(cx);
}

bool infer_torch_normal(struct infer *cx)
{
	return infer_unknown(cx);
}

bool infer_torch_one_hot(struct infer *cx)
{
	return infer_unknown(cx);
}

bool infer_torch_outer(struct infer *cx)
{
	return infer_unknown(cx);
}

bool infer_torch_pad(struct infer *cx)
{
	return infer_unknown(cx);
}

bool infer_torch_permute(struct infer *cx)
{
	return infer_unknown(cx);
}

bool infer_torch_pixel_shuffle(struct infer *cx)
{
	return infer_unknown(cx);
}

bool infer_torch_pool(struct infer *cx)
{
	return infer_unknown(cx);
}

bool infer_torch_randint(struct infer *cx)
{
	return infer_unknown(cx);
}

bool infer_torch_randint_like(struct infer *cx)
{
	return infer_unknown(cx);
}

bool infer_torch_rearranged(struct infer *cx)
{
	return infer_unknown(cx);
}

bool infer_torch_recurrent(struct infer *cx)
{
	return infer_unknown(cx);
}

bool infer_torch_recurrent_cell(struct infer *cx)
{
	return infer_unknown(cx);
}

bool infer_torch_reduce(struct infer *cx)
{
	return infer_unknown(cx);
}

bool infer_torch_repeat(struct infer *cx)
{
	return infer_unknown(cx);
}

bool infer_torch_repeat_indices(struct infer *cx)
{
	return infer_unknown(cx);
}

bool infer_torch_repeat_interleave(struct infer *cx)
{
	return infer_unknown(cx);
}

bool infer_torch_reshape(struct infer *cx)
{
	return infer_unknown(cx);
}

bool infer_torch_reshape_as(struct infer *cx)
{
	return infer_unknown(cx);
}

bool infer_torch_roi_align(struct infer *cx)
{
	return infer_unknown(cx);
}

bool infer_torch_scalar_tensor(struct infer *cx)
{
	return infer_unknown(cx);
}

bool infer_torch_search(struct infer *cx)
{
	return infer_unknown(cx);
}

bool infer_torch_select(struct infer *cx)
{
	return infer_unknown(cx);
}

bool infer_torch_shape_as_tensor(struct infer *cx)
{
	return infer_unknown(cx);
}

bool infer_torch_slice(struct infer *cx)
{
	return infer_unknown(cx);
}

bool infer_torch_slice_scatter(struct infer *cx)
{
	return infer_unknown(cx);
}

bool infer_torch_softmax(struct infer *cx)
{
	return infer_unknown(cx);
}

bool infer_torch_sort(struct infer *cx)
{
	return infer_unknown(cx);
}

bool infer_torch_split(struct infer *cx)
{
	return infer_unknown(cx);
}

bool infer_torch_squeeze(struct infer *cx)
{
	return infer_unknown(cx);
}

bool infer_torch_stack(struct infer *cx)
{
	return infer_unknown(cx);
}

bool infer_torch_take(struct infer *cx)
{
	return infer_unknown(cx);
}

bool infer_torch_take_along_dim(struct infer *cx)
{
	return infer_unknown(cx);
}

bool infer_torch_tensor(struct infer *cx)
{
	return infer_unknown(cx);
}

bool infer_torch_tensor_split(struct infer *cx)
{
	return infer_unknown(cx);
}

bool infer_torch_tensordot(struct infer *cx)
{
	return infer_unknown(cx);
}

bool infer_torch_test(struct infer *cx)
{
	return infer_unknown(cx);
}

bool infer_torch_to(struct infer *cx)
{
	return infer_unknown(cx);
}

bool infer_torch_topk(struct infer *cx)
{
	return infer_unknown(cx);
}

bool infer_torch_transpose(struct infer *cx)
{
	return infer_unknown(cx);
}

bool infer_torch_type_as(struct infer *cx)
{
	return infer_unknown(cx);
}

bool infer_torch_unary(struct infer *cx)
{
	return infer_unknown(cx);
}

bool infer_torch_unbind(struct infer *cx)
{
	return infer_unknown(cx);
}

bool infer_torch_unflatten(struct infer *cx)
{
	return infer_unknown(cx);
}

bool infer_torch_unfold(struct infer *cx)
{
	return infer_unknown(cx);
}

bool infer_torch_unique(struct infer *cx)
{
	return infer_unknown(cx);
}

bool infer_torch_unsqueeze(struct infer *cx)
{
	return infer_unknown(cx);
}

bool infer_torch_upsample(struct infer *cx)
{
	return infer_unknown(cx);
}

bool infer_torch_variance(struct infer *cx)
{
	return infer_unknown(cx);
}

bool infer_torch_view_dtype(struct infer *cx)
{
	return infer_unknown(cx);
}

bool infer_torch_weight_norm(struct infer *cx)
{
	return infer_unknown(cx);
}

bool infer_torch_where(struct infer *cx)
{
	return infer_unknown(cx);
}

bool infer_torch_window(struct infer *cx)
{
	return infer_unknown(cx);
}
