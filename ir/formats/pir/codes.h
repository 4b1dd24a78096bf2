/* How PIR's JSON spells ops, types and attributes, for its reader and its writer. */
#pragma once

#include "ir/expansion/definition.h"

#include <inttypes.h>
#include <jansson.h>

G_DEFINE_AUTOPTR_CLEANUP_FUNC(json_t, json_decref)

enum {
	PIR_NEWEST_VERSION = 4,
	PARAMETER_NAME = 3, /* its place among the attributes of a parameter op */
};

/*
 * The notes of a node, of a declared input, output or weight, and of the graph hold its JSON, less
 * all that the graph says. There, an operand or result is an enum operand_form, but for a result
 * that is left out of the graph, which is its type.
 */
#define NOTE_PIR "paddle.pir"
/* In a declaration: the JSON of a type that says more than a struct type can. */
#define NOTE_PIR_TYPE "paddle.pir.type"

/* PIR's values have no names, so those of an edited graph go into an attribute of this name. */
#define NAMES_ATTR "nndb_names"
#define SCOPE_ATTR "struct_name"

enum operand_form {
	FORM_ABSENT,
	FORM_SINGLE,
	FORM_LIST,
};

/* The text under "#", which says what an op, a type or an attribute is; "" if there is none. */
const char *pir_tag(const json_t *json);

static inline bool pir_tag_is(const json_t *json, const char *tag)
{
	return !strcmp(pir_tag(json), tag);
}

/* An op's name in the graph from its tag, and back. Free these. */
char *pir_name_from_tag(const char *tag);
char *pir_tag_from_name(const char *name);
/* The operand that an op overwrites with its first result; -1 if there is none. */
int pir_overwritten_operand(const char *tag);
/* The place of a slot among an op's operands or results; -1 if it has none. */
int pir_slot_place(struct slot_list slots, const char *name);

/* The name that an input, an output or a weight has in its op; NULL for any other op. */
const char *pir_end_name(const json_t *json);
bool pir_is_input(const json_t *op);
/* Whether the weights file holds the result. */
bool pir_is_persistable(const json_t *op);

/* NULL if the notes hold no such JSON. */
json_t *pir_noted(const struct notes *notes, const char *key);

/* types.c */

/* What it cannot read is opaque. `is_whole` tells whether pir_encode_type gives the same back. */
const struct type *pir_decode_type(struct arena *arena, const json_t *json, bool *is_whole);
/* `like` gives what a type does not say, and may be NULL. NULL if PIR has no such type. */
json_t *pir_encode_type(const struct type *type, const json_t *like);
/* Whether they are equal, but for the sizes that `wanted` leaves open. */
bool pir_type_fits(const json_t *given, const json_t *wanted);

/* attrs.c */

/* `json` is what stands under "AT". What it cannot read becomes a LITERAL_OBJECT of its text. */
struct attr pir_decode_attr(struct arena *arena, const char *name, const json_t *json);
/*
 * `op` is the op's name in the graph. With `as_newest`, an attribute that was read from an older
 * version of the format is widened. NULL if PIR cannot hold the attribute.
 */
json_t *pir_encode_attr(const char *op, const struct attr *attr, bool as_newest);
/* What stands under "D" of the attribute with this name in a list; NULL if there is none. */
json_t *pir_find_attr(const json_t *attrs, const char *name);
