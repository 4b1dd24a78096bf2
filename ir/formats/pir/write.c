/* The program as a whole: its weights, inputs and outputs. */
#include "ir/formats/paddle/weights.h"
#include "ir/formats/pir/pir.h"
#include "ir/formats/pir/writer.h"
#include "ir/graph/error.h"
#include "ir/graph/group.h"
#include "ir/graph/journal.h"

json_t *pir_region(int64_t number, json_t *blocks)
{
	return json_pack("{soso}", "#", json_sprintf("region_%" PRId64, number), "blocks", blocks);
}

json_t *pir_open_block(struct pir_writer *writer, json_t *arguments)
{
	writer->ops = json_array();
	return json_pack("{sososo}", "#", json_sprintf("block_%" PRId64, writer->n_blocks++),
			 "args", arguments, "ops", writer->ops);
}

static json_t *noted_op(const struct declaration *declared)
{
	return declared ? pir_noted(declared->notes, NOTE_PIR) : NULL;
}

static json_t *name_json(struct pir_writer *writer, const char *name)
{
	if (!g_utf8_validate(name, -1, NULL))
		pir_fail(writer, "the name `%s` is not UTF-8", name);
	return json_string(name);
}

static void set_name(struct pir_writer *writer, json_t *op, const char *attr, const char *name)
{
	pir_set_attr(op, attr,
		     json_pack("{ssso}", "#",
			       pir_tag_is(op, "0.constant") ? "0.a_tensorname" : "0.a_str", "D",
			       name_json(writer, name)));
}

/* An op of an input says its type once more. */
static void restate_type(json_t *op, const json_t *type, const struct value *value)
{
	const struct type *declared = value_declared_type(value);
	json_t *dims = json_array_get(json_object_get(type, "D"), 1);

	if (!pir_tag_is(op, "1.data") || !declared || declared->kind != TYPE_TENSOR)
		return;
	pir_set_attr(op, "shape", json_pack("{sssO}", "#", "1.a_intarray", "D", dims));
	if (declared->dtype)
		pir_set_attr(
			op, "dtype",
			json_pack("{ssss}", "#", "1.a_dtype", "D", dtype_name(declared->dtype)));
}

static void write_source(struct pir_writer *writer, json_t *op, const struct value *value)
{
	json_t *type = pir_type_of(writer, value);

	set_name(writer, op, pir_tag_is(op, "0.constant") ? "value" : "name", value->name);
	if (!writer->is_as_read || !pir_find_attr(json_object_get(op, "A"), "shape"))
		restate_type(op, type, value);
	pir_add_op(writer, op, json_array(), json_pack("[o]", pir_result_for(writer, value, type)));
}

static void write_input(struct pir_writer *writer, const struct value *value)
{
	json_t *op = noted_op(value->declared);

	if (!pir_is_input(op) || pir_is_persistable(op)) {
		json_decref(op);
		op = pir_new_op("1.data");
		pir_set_attr(op, "place", json_pack("{sss[iis]}", "#", "1.a_place", "D", 0, 0, ""));
	}
	write_source(writer, op, value);
}

/* False if the weights file is not to hold it. */
static bool write_param(struct pir_writer *writer, const struct value *value)
{
	json_t *op = noted_op(value->declared);
	bool is_stored = pir_is_persistable(op) || tensor_is_readable(value->tensor);

	if (!op || is_stored != pir_is_persistable(op)) {
		json_decref(op);
		op = json_pack("{ss s[iiis] s[] s[iii] s[]}", "#", "p", "A", 0, 1, 1, "", "DA",
			       "OA", 1, 1, 0, "QA");
		is_stored = true;
	}
	if (!pir_tag_is(op, "p")) {
		write_source(writer, op, value);
		return is_stored;
	}
	json_array_set_new(json_object_get(op, "A"), PARAMETER_NAME,
			   name_json(writer, value->name));
	json_object_set_new(op, "O", pir_result_for(writer, value, pir_type_of(writer, value)));
	json_array_append_new(writer->ops, op);
	return is_stored;
}

static void write_params(struct pir_writer *writer, GArray *weights)
{
	g_autoptr(GPtrArray) values = graph_list_values(writer->graph);
	g_autoptr(GHashTable) names = g_hash_table_new(g_str_hash, g_str_equal);

	for (guint i = 0; i < values->len; i++) {
		const struct value *value = values->pdata[i];
		struct weight weight = { value->name, .tensor = value->tensor };

		if (value->kind != VALUE_PARAM || writer->ids[value->id])
			continue;
		if (!g_hash_table_add(names, (char *)value->name))
			pir_fail(writer, "two weights have the name `%s`", value->name);
		if (write_param(writer, value))
			g_array_append_val(weights, weight);
	}
}

/* An input, a weight or a value that is fetched twice cannot give the output its own name. */
static const char *output_name(struct pir_writer *writer, const struct value *value,
			       const json_t *op, GHashTable *taken)
{
	const char *noted = pir_end_name(op), *name = value->name;

	if (noted && (writer->is_as_read || !value->producer || g_hash_table_contains(taken, name)))
		name = arena_strdup(&writer->scratch, noted);
	else if (!value->producer)
		name = arena_printf(&writer->scratch, "%s.out", name);
	while (!writer->is_as_read && !g_hash_table_add(taken, (char *)name))
		name = arena_printf(&writer->scratch, "%s.%u", name, g_hash_table_size(taken));
	return name;
}

static void write_outputs(struct pir_writer *writer)
{
	const struct block *main = writer->graph->main;
	g_autoptr(GHashTable) taken = g_hash_table_new(g_str_hash, g_str_equal);

	for (uint32_t i = 0; i < main->ret.n_in && !writer->error; i++) {
		const struct value *value = main->ret.in[i];
		json_t *op = noted_op(main->result_declared ? main->result_declared[i] : NULL);
		bool is_shadow = writer->is_as_read && pir_tag_is(op, "0.shadow_output");
		const char *name = output_name(writer, value, op, taken);
		json_t *operands = json_pack("[o]", pir_operand_for(writer, value));

		if (is_shadow) {
			pir_add_op(writer, op, operands, json_array());
			continue;
		}
		if (!pir_tag_is(op, "1.fetch")) {
			json_decref(op);
			op = pir_new_op("1.fetch");
		}
		set_name(writer, op, "name", name);
		pir_set_attr(op, "col", json_pack("{sssI}", "#", "0.a_i32", "D", (json_int_t)i));
		pir_add_op(
			writer, op, operands,
			json_pack("[o]", pir_result_for(writer, NULL, pir_type_of(writer, value))));
	}
}

/* Paddle reads no op that it does not know, so the body takes the place of an engine node. */
static void write_group(struct pir_writer *writer, const struct node *engine)
{
	const struct block *body = engine_body(engine);

	for (uint32_t i = 0; i < engine->n_in; i++)
		writer->ids[body->inputs[i]->id] = writer->ids[engine->in[i]->id];
	for_each_node (node, body)
		pir_write_node(writer, node);
	for (uint32_t i = 0; i < engine->n_out; i++)
		writer->ids[engine->out[i]->id] = writer->ids[body->ret.in[i]->id];
}

static json_t *write_program(struct pir_writer *writer, GArray *weights)
{
	const struct block *main = writer->graph->main;
	json_t *header = pir_noted(main->notes, NOTE_PIR);
	int64_t version = writer->graph->format_version;
	json_t *block = pir_open_block(writer, json_array());

	writer->is_as_read = header && !journal_position(writer->graph) && !writer->with_shapes;
	writer->as_newest = !header && !version;
	if (!header)
		header = json_pack("{ss sb sI}", "magic", "pir", "trainable", true, "version",
				   (json_int_t)(version ? version : PIR_NEWEST_VERSION));
	writer->n_regions = 1;
	write_params(writer, weights);
	for (uint32_t i = 0; i < main->n_inputs; i++)
		if (main->inputs[i]->kind == VALUE_INPUT)
			write_input(writer, main->inputs[i]);
	for_each_node (node, main)
		(node_is_engine(node) ? write_group : pir_write_node)(writer, node);
	write_outputs(writer);
	return json_pack("{so s{s[o]}}", "base_code", header, "program", "regions",
			 pir_region(0, json_pack("[o]", block)));
}

bool pir_save(const struct graph *graph, struct shapes *shapes, const struct destination *to,
	      struct save_options options, struct saved *saved, GError **err)
{
	g_autofree int64_t *ids = g_new0(int64_t, graph->values->len);
	g_autoptr(GArray) weights = g_array_new(false, false, sizeof(struct weight));
	struct pir_writer writer = { graph, shapes, .with_shapes = options.with_shapes,
				     .ids = ids };
	g_autoptr(json_t) program = write_program(&writer, weights);
	g_autofree char *text =
		writer.error ? NULL : json_dumps(program, JSON_COMPACT | JSON_SORT_KEYS);
	g_autofree char *beside = destination_path(to, to->name);
	g_autofree char *path = weights_path_for(beside);

	arena_clear(&writer.scratch);
	if (!text)
		pir_fail(&writer, "a name or a text in it is not UTF-8");
	if (!keep_going(err)) {
		g_clear_error(&writer.error);
		return false;
	}
	if (writer.error) {
		g_propagate_prefixed_error(err, writer.error, "cannot save %s: ", to->model);
		return false;
	}
	if (graph_has_engines(graph))
		g_ptr_array_add(saved->remarks, g_strdup("PIR has no op for an engine, so the "
							 "groups are saved as their ops; "
							 "`partition --dump` writes each alone"));
	return weights_save_combined(to, (struct blob){ text, strlen(text) }, path, weights, saved,
				     err);
}
