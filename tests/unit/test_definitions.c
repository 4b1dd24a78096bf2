/* The tables of Paddle's ops agree with themselves and with the manual. */
#include "ir/expansion/definition.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>

static void assert_inputs_exist(const struct op_definition *row, const char *slots)
{
	g_auto(GStrv) names = g_strsplit(slots ? slots : "", " ", -1);

	for (char **name = names; *name; name++)
		if (!slot_find(definition_inputs(row), *name))
			fail_msg("%s.%s has no input %s", row->domain, row->name, *name);
}

static void traits_name_slots_of_the_op(void **state)
{
	const GPtrArray *rows = definitions_all();

	for (uint32_t i = 0; i < rows->len; i++) {
		const struct op_definition *row = rows->pdata[i];
		struct slot_list outputs = definition_outputs(row);

		assert_inputs_exist(row, row->sizing);
		assert_inputs_exist(row, row->shape_only);
		for (uint32_t k = 0; k < outputs.count; k++)
			assert_inputs_exist(row, outputs.at[k].same_as);
	}
}

static void take_listed(GHashTable *unlisted, const char *domain, const char *cell)
{
	g_auto(GStrv) names = g_strsplit_set(cell, ", ", -1);

	for (char **name = names; *name; name++) {
		const struct op_definition *row = definition_find(domain, *name);

		if (**name && !g_hash_table_remove(unlisted, row))
			fail_msg("%s.%s is listed twice, or not defined", domain, *name);
	}
}

static void the_manual_lists_every_op(void **state)
{
	const GPtrArray *rows = definitions_all();
	g_autoptr(GHashTable) unlisted = g_hash_table_new(NULL, NULL);
	g_autofree char *manual = NULL;

	for (uint32_t i = 0; i < rows->len; i++)
		g_hash_table_add(unlisted, rows->pdata[i]);
	assert_true(g_file_get_contents("docs/paddle.md", &manual, NULL, NULL));
	const char *table = strstr(manual, "| Only in PIR |\n");

	assert_non_null(table);
	g_auto(GStrv) lines = g_strsplit(table, "\n", -1);

	for (char **line = lines + 2; *line && **line; line++) {
		g_auto(GStrv) cells = g_strsplit(*line, "|", -1);

		assert_int_equal(g_strv_length(cells), 6);
		take_listed(unlisted, DOMAIN_PADDLE, cells[2]);
		take_listed(unlisted, DOMAIN_PIR, cells[2]);
		take_listed(unlisted, DOMAIN_PADDLE, cells[3]);
		take_listed(unlisted, DOMAIN_PIR, cells[4]);
	}
	for (uint32_t i = 0; i < rows->len; i++) {
		const struct op_definition *row = rows->pdata[i];

		if (g_hash_table_contains(unlisted, row))
			print_error("%s.%s is not listed\n", row->domain, row->name);
	}
	assert_int_equal(g_hash_table_size(unlisted), 0);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(traits_name_slots_of_the_op),
		cmocka_unit_test(the_manual_lists_every_op),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
