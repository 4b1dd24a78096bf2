#include "views/engines.h"

#include "ir/graph/error.h"

#include <inttypes.h>

enum {
	LABEL_END = 14
};

struct word device_word(int cuda)
{
	struct word word = { "cpu" };

	if (cuda >= 0)
		g_snprintf(word.text, sizeof(word.text), "cuda:%d", cuda);
	return word;
}

static const char *version_of(const struct engine_report *report)
{
	return literal_as_string(literal_field(report->about, "version"),
				 report->copy ? report->copy->version : NULL);
}

/* Negative without CUDA. */
static int64_t gpus_of(const struct engine_report *report)
{
	return literal_as_int(literal_field(report->about, "gpus"), -1);
}

static json_t *copy_json(const struct installation *copy)
{
	return json_pack("{sososo}", "library", json_text(copy ? copy->library : NULL), "origin",
			 json_text(copy ? copy->origin : NULL), "version",
			 json_text(copy ? copy->version : NULL));
}

static const char *shim_of(const struct engine_report *report)
{
	const char *shim = report->copy ? report->copy->shim : NULL;

	return shim && g_file_test(shim, G_FILE_TEST_EXISTS) ? shim : NULL;
}

static json_t *report_json(enum engine_kind kind, const struct engine_report *report)
{
	json_t *answer = json_pack("{sssb}", "name", engine_name(kind), "ready", !!report->about);
	json_t *others = json_array();
	int64_t gpus = gpus_of(report);

	for (guint i = 0; report->copies && i < report->copies->len; i++)
		if (report->copies->pdata[i] != report->copy)
			json_array_append_new(others, copy_json(report->copies->pdata[i]));
	json_object_update_new(answer, copy_json(report->copy));
	json_object_update_new(
		answer, json_pack("{sososososo}", "version", json_text(version_of(report)), "shim",
				  json_text(shim_of(report)), "gpus",
				  gpus < 0 ? json_null() : json_integer(gpus), "problem",
				  json_text(report->problem ? report->problem->message : NULL),
				  "others", others));
	return answer;
}

static void print_path(struct out *out, const char *label, const char *path)
{
	out_label(out, label, LABEL_END);
	out_line(out, "%s", path);
}

static void print_report(struct out *out, enum engine_kind kind, const struct engine_report *report)
{
	int64_t gpus = gpus_of(report);

	out_text(out, STYLE_BOLD, engine_title(kind));
	out_pad(out, LABEL_END);
	if (report->problem) {
		out_wrapped(out, STYLE_WARNING, report->problem->message);
	} else {
		out_text(out, STYLE_GOOD, version_of(report) ? version_of(report) : "?");
		if (gpus < 0)
			out_text(out, STYLE_PLAIN, ", built without CUDA");
		else
			out_printf(out, STYLE_PLAIN, ", with CUDA and %" PRId64 " GPU%s", gpus,
				   plural(gpus));
	}
	if (out->column)
		out_newline(out);
	if (report->copy) {
		print_path(out, "  library", report->copy->library);
		print_path(out, "  found by", report->copy->origin);
	}
	if (shim_of(report))
		print_path(out, "  shim", shim_of(report));
	for (guint i = 0; report->copies && i < report->copies->len; i++) {
		const struct installation *other = report->copies->pdata[i];

		if (other != report->copy)
			print_path(out, "  not used", other->library);
	}
}

void view_engines(struct out *out, const struct engine_settings *settings,
		  const struct engine_report reports[ENGINE_COUNT])
{
	const GPtrArray *libraries = settings->libraries;

	if (out->json) {
		json_t *engines = json_array();

		for (int kind = 0; kind < ENGINE_COUNT; kind++)
			json_array_append_new(engines, report_json(kind, &reports[kind]));
		out_json(out, json_pack("{sososs}", "engines", engines, "libraries",
					json_texts(libraries), "device",
					device_word(settings->cuda).text));
		return;
	}
	for (int kind = 0; kind < ENGINE_COUNT; kind++)
		print_report(out, kind, &reports[kind]);
	for (guint i = 0; i < libraries->len; i++)
		print_path(out, i ? "" : "  operators", libraries->pdata[i]);
	out_text(out, STYLE_BOLD, "device");
	out_pad(out, LABEL_END);
	out_line(out, "%s", device_word(settings->cuda).text);
}
