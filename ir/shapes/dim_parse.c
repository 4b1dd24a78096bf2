/*
 * Reads formulas. SymPy writes floor(h/2 - 1/2), so a value here is a fraction until something
 * rounds it. A mistake makes the value unknown, which then spreads to the result.
 */
#include "ir/shapes/dim_formula.h"

#include <errno.h>
#include <string.h>

struct parser {
	const char *next;
	int depth;
	dim_t (*lookup)(const char *name, void *data);
	void *data;
};

struct fraction {
	dim_t over, under;
};

static const struct fraction mistake = { DIM_UNKNOWN, 1 };

static struct fraction whole(dim_t dim)
{
	return (struct fraction){ dim, 1 };
}

static dim_t as_integer(struct fraction value)
{
	return dim_exact_div(value.over, value.under);
}

static struct fraction divide(struct fraction a, struct fraction b)
{
	if (b.over == 0)
		return mistake;
	return (struct fraction){ dim_mul(a.over, b.under), dim_mul(a.under, b.over) };
}

static dim_t round_down(struct fraction value)
{
	return dim_floordiv(value.over, value.under);
}

static bool consume(struct parser *parser, const char *token)
{
	while (g_ascii_isspace(*parser->next))
		parser->next++;
	if (strncmp(parser->next, token, strlen(token)) != 0)
		return false;
	parser->next += strlen(token);
	return true;
}

static struct fraction parse_sum(struct parser *parser);
static struct fraction parse_signed(struct parser *parser);

/* Up to the closing parenthesis. */
static dim_t parse_arguments(struct parser *parser, const char *name)
{
	static const struct {
		const char *name;
		dim_operation *combine;
		bool variadic;
	} functions[] = {
		{ "min", dim_min, true }, { "max", dim_max, true },     { "Mod", dim_mod },
		{ "PythonMod", dim_mod }, { "FloorDiv", dim_floordiv }, { "CeilDiv", dim_ceildiv },
	};
	struct fraction first = parse_sum(parser);

	if (strcmp(name, "floor") == 0)
		return round_down(first);
	if (strcmp(name, "ceiling") == 0)
		return dim_ceildiv(first.over, first.under);
	for (size_t i = 0; i < G_N_ELEMENTS(functions); i++) {
		dim_t result = as_integer(first);

		if (g_ascii_strcasecmp(name, functions[i].name) != 0 || !consume(parser, ","))
			continue;
		do
			result = functions[i].combine(result, as_integer(parse_sum(parser)));
		while (functions[i].variadic && consume(parser, ","));
		return result;
	}
	return DIM_UNKNOWN;
}

static dim_t parse_name(struct parser *parser)
{
	const char *start = parser->next;
	g_autofree char *name = NULL;
	dim_t result;

	while (g_ascii_isalnum(*parser->next) || *parser->next == '_')
		parser->next++;
	if (parser->next == start)
		return DIM_UNKNOWN;
	name = g_strndup(start, parser->next - start);
	if (!consume(parser, "("))
		return parser->lookup(name, parser->data);
	result = parse_arguments(parser, name);
	return consume(parser, ")") ? result : DIM_UNKNOWN;
}

static struct fraction parse_primary(struct parser *parser)
{
	int64_t number;
	char *end;

	if (consume(parser, "(")) {
		struct fraction inner = parse_sum(parser);

		return consume(parser, ")") ? inner : mistake;
	}
	if (!g_ascii_isdigit(*parser->next))
		return whole(parse_name(parser));
	errno = 0;
	number = g_ascii_strtoll(parser->next, &end, 10);
	parser->next = end;
	return errno ? mistake : whole(number);
}

static struct fraction parse_power(struct parser *parser)
{
	struct fraction base = parse_primary(parser), power = whole(1);
	dim_t exponent;

	if (!consume(parser, "**"))
		return base;
	exponent = as_integer(parse_signed(parser));
	if (exponent < 1 || exponent > 63)
		return mistake;
	while (exponent-- > 0)
		power = (struct fraction){ dim_mul(power.over, base.over),
					   dim_mul(power.under, base.under) };
	return power;
}

/* Every cycle of calls passes through here. */
static struct fraction parse_signed(struct parser *parser)
{
	struct fraction value;

	if (parser->depth == MAX_NESTING)
		return mistake;
	parser->depth++;
	if (consume(parser, "-")) {
		value = parse_signed(parser);
		value.over = dim_sub(0, value.over);
	} else {
		value = parse_power(parser);
	}
	parser->depth--;
	return value;
}

static struct fraction parse_product(struct parser *parser)
{
	struct fraction value = parse_signed(parser), next;

	while (value.over != DIM_UNKNOWN) {
		if (consume(parser, "*")) {
			next = parse_signed(parser);
			value = (struct fraction){ dim_mul(value.over, next.over),
						   dim_mul(value.under, next.under) };
		} else if (consume(parser, "//")) {
			value = whole(round_down(divide(value, parse_signed(parser))));
		} else if (consume(parser, "/")) {
			value = divide(value, parse_signed(parser));
		} else if (consume(parser, "%")) {
			value = whole(dim_mod(as_integer(value), as_integer(parse_signed(parser))));
		} else {
			break;
		}
	}
	return value;
}

static struct fraction parse_sum(struct parser *parser)
{
	struct fraction sum = parse_product(parser);

	while (sum.over != DIM_UNKNOWN) {
		bool minus = consume(parser, "-");
		struct fraction next;

		if (!minus && !consume(parser, "+"))
			break;
		next = parse_product(parser);
		if (next.under != sum.under) {
			next.over = dim_mul(next.over, sum.under);
			sum = (struct fraction){ dim_mul(sum.over, next.under),
						 dim_mul(sum.under, next.under) };
		}
		sum.over = minus ? dim_sub(sum.over, next.over) : dim_add(sum.over, next.over);
	}
	return sum;
}

dim_t dim_parse(const char *text, dim_t (*lookup)(const char *name, void *data), void *data)
{
	struct parser parser = { text, 0, lookup, data };
	dim_t dim = as_integer(parse_sum(&parser));

	consume(&parser, "");
	return *parser.next ? DIM_UNKNOWN : dim;
}
