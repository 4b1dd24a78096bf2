/* One word for an op that each framework spells in its own way. */
#include "ir/graph/words.h"
#include "passes/compare/anatomy.h"

/* Each row goes by its first word. */
static const char *const synonyms[] = {
	("matmul linear gemm addmm mm bmm fc fusedgemm fusedmatmul matmulinteger matmulnbits "
	 "qgemm qlinearmatmul"),
	("conv convolution depthwiseconv fusedconv convinteger qlinearconv convtranspose "
	 "depthwiseconvtranspose"),
	"batchnorm batchnormalization nativebatchnorm nativebatchnormlegitnotraining",
	"layernorm layernormalization nativelayernorm",
	"groupnorm groupnormalization nativegroupnorm",
	"instancenorm instancenormalization",
	"rmsnorm rmsnormalization",
	"gather embedding lookuptable indexselect select",
	"reshape view unsafeview flatten flattencontiguousrange unflatten squeeze unsqueeze",
	"transpose permute t swapaxes",
	("pool maxpool maxpool2dwithindices avgpool averagepool adaptiveavgpool adaptivemaxpool "
	 "globalaveragepool globalmaxpool"),
	"mean reducemean",
	"sum reducesum",
	"concat cat",
	"clip clamp hardtanh relu6",
	"resize upsample upsamplenearest upsamplebilinear nearestinterp bilinearinterp",
	"add qlinearadd",
	"sub subtract",
	"mul multiply scale qlinearmul",
	"div divide",
	"silu swish",
	"cast to tocopy typeas castlike",
	"identity alias assign clone contiguous detach dropout liftfreshcopy sharedata",
	"quantize quantizelinear dynamicquantizelinear quantizepertensor",
	"dequantize dequantizelinear fakequantizepertensoraffine fakequantizeperchannelaffine",
};

/* What follows a name in conv2d, matmul_v2 and reshape2, but not in relu6. */
static gsize suffix_length(const GString *word)
{
	if (word->len < 3)
		return 0;
	const char *end = word->str + word->len;

	if ((end[-1] == 'd' && g_ascii_isdigit(end[-2])) || !strcmp(end - 2, "v2"))
		return 2;
	return end[-1] == '2' && !g_str_has_prefix(word->str, "log") &&
	       !g_str_has_prefix(word->str, "exp");
}

const char *node_kind(const struct node *node)
{
	const char *name = node->type->name, *colon = strrchr(name, ':');
	g_autoptr(GString) word = g_string_new(NULL);

	for (name = colon ? colon + 1 : name; *name; name++)
		if (g_ascii_isalnum(*name))
			g_string_append_c(word, g_ascii_tolower(*name));
	g_string_replace(word, "elementwise", "", 1);
	g_string_replace(word, "2dtranspose", "transpose", 1);
	g_string_truncate(word, word->len - suffix_length(word));
	for (size_t i = 0; i < G_N_ELEMENTS(synonyms); i++) {
		if (!has_word(synonyms[i], word->str))
			continue;
		g_string_assign(word, synonyms[i]);
		g_string_truncate(word, strcspn(word->str, " "));
		break;
	}
	return g_intern_string(word->str);
}
