/* Grouping on large graphs whose long edges a plain search would take quadratic time over. */
#include "passes/partition/grouping.h"
#include "passes/partition/order_list.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>

enum {
	LAYERS = 100000
};

#define NONE UINT32_MAX

struct sketch {
	GArray *starts, *sources, *is_supported;
};

static struct sketch sketch_new(void)
{
	GArray *starts = g_array_new(false, true, sizeof(uint32_t));

	return (struct sketch){ g_array_set_size(starts, 1),
				g_array_new(false, false, sizeof(uint32_t)),
				g_array_new(false, false, sizeof(bool)) };
}

static uint32_t add(struct sketch *sketch, bool is_supported, uint32_t first, uint32_t second)
{
	if (first != NONE)
		g_array_append_val(sketch->sources, first);
	if (second != NONE)
		g_array_append_val(sketch->sources, second);
	g_array_append_val(sketch->starts, sketch->sources->len);
	return g_array_append_val(sketch->is_supported, is_supported)->len - 1;
}

/* A group of one and a host vertex after it, which is the one that it gives. */
static uint32_t add_layer(struct sketch *sketch, uint32_t first, uint32_t second)
{
	return add(sketch, false, add(sketch, true, first, second), NONE);
}

static uint32_t count_groups(struct sketch sketch)
{
	g_autoptr(GArray) starts = sketch.starts, sources = sketch.sources,
			  kinds = sketch.is_supported;
	struct dependencies dependencies = { kinds->len, NULL, (uint32_t *)starts->data,
					     (uint32_t *)sources->data };
	g_autofree uint32_t *leaders = grouping_find(&dependencies, (bool *)kinds->data);
	uint32_t count = 0;

	for (uint32_t vertex = 0; vertex < kinds->len; vertex++)
		count += g_array_index(kinds, bool, vertex) && leaders[vertex] == vertex;
	return count;
}

static void nested_skips_merge_nothing(void **state)
{
	struct sketch sketch = sketch_new();
	uint32_t last = NONE;

	for (uint32_t i = 0; i < 2 * LAYERS; i++)
		last = add_layer(&sketch, last, i < LAYERS + 1 ? NONE : 2 * (2 * LAYERS - i));
	assert_int_equal(count_groups(sketch), 2 * LAYERS);
}

static void a_hub_takes_in_a_leaf_of_every_stage(void **state)
{
	struct sketch sketch = sketch_new();
	uint32_t hub = add(&sketch, true, NONE, NONE), last = NONE;

	for (uint32_t i = 0; i < LAYERS; i++) {
		last = add_layer(&sketch, last, NONE);
		add(&sketch, true, hub, last);
	}
	assert_int_equal(count_groups(sketch), LAYERS + 1);
}

static void one_sink_takes_in_a_leaf_of_every_stage(void **state)
{
	struct sketch sketch = sketch_new();
	uint32_t sum = NONE, last = NONE;

	for (uint32_t i = 0; i < LAYERS; i++) {
		last = add_layer(&sketch, last, NONE);
		sum = add(&sketch, true, sum, add(&sketch, true, last, NONE));
	}
	assert_int_equal(count_groups(sketch), LAYERS + 1);
}

/* The second rail reads the first from ever further back, and each rung joins two groups. */
static void rungs_between_two_rails_merge(void **state)
{
	struct sketch sketch = sketch_new();
	uint32_t last = NONE;

	for (uint32_t i = 0; i < LAYERS; i++)
		last = add_layer(&sketch, last, NONE);
	last = NONE;
	for (uint32_t i = 0; i < 2 * LAYERS; i++)
		last = add_layer(&sketch, last, i % 2 ? i - 1 : NONE);
	assert_int_equal(count_groups(sketch), 2 * LAYERS);
}

static void labels_rise_wherever_items_are_put(void **state)
{
	g_auto(OrderList) list = order_list_new(LAYERS);
	uint32_t count = 0;

	for (uint32_t item = 0; item < LAYERS; item++)
		order_list_insert(&list, item, item < 2 ? list.head : item % 3 ? item - 1 : 1);
	for (uint32_t item = order_list_before(&list, list.head); item != list.head; count++) {
		uint32_t earlier = order_list_before(&list, item);

		assert_true(order_list_label(&list, earlier) < order_list_label(&list, item));
		item = earlier;
	}
	assert_int_equal(count, LAYERS);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(nested_skips_merge_nothing),
		cmocka_unit_test(a_hub_takes_in_a_leaf_of_every_stage),
		cmocka_unit_test(one_sink_takes_in_a_leaf_of_every_stage),
		cmocka_unit_test(rungs_between_two_rails_merge),
		cmocka_unit_test(labels_rise_wherever_items_are_put),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
