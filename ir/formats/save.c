/*
 * Every file is written in full under a temporary name before any is renamed, and the renames are
 * so ordered that the model at the path has its own weights between any two of them.
 */
#include "ir/formats/save.h"

#include "ir/expansion/convert.h"
#include "ir/formats/destination.h"
#include "ir/formats/file_name.h"
#include "ir/formats/onnx/write.h"
#include "ir/formats/paddle/desc/write.h"
#include "ir/formats/pir/pir.h"
#include "ir/formats/torchscript/write.h"
#include "ir/graph/error.h"
#include "ir/graph/paddle.h"
#include "ir/graph/torch.h"

#include <unistd.h>

void saved_clear(struct saved *saved)
{
	g_free(saved->data_file);
	g_clear_pointer(&saved->remarks, g_ptr_array_unref);
}

static struct draft *draft_model(struct writer *writer, const struct destination *to,
				 const char *location, GError **err)
{
	g_autoptr(Draft) draft = draft_new(to->model, to->model, err);

	return draft && onnx_write_model(writer, location, draft, err) && draft_finish(draft, err)
		       ? g_steal_pointer(&draft)
		       : NULL;
}

static struct draft *draft_data(struct writer *writer, const char *path, const char *like,
				GError **err)
{
	g_autoptr(Draft) draft = draft_new(path, like, err);

	return draft && onnx_write_data(writer, draft, err) && draft_finish(draft, err)
		       ? g_steal_pointer(&draft)
		       : NULL;
}

static void report(struct saved *saved, const struct draft *model, const struct draft *data)
{
	saved->bytes = model->size + (data ? data->size : 0);
	g_free(saved->data_file);
	saved->data_file = data ? g_strdup(data->path) : NULL;
}

static bool save_alone(struct writer *writer, const struct destination *to, struct saved *saved,
		       GError **err)
{
	g_autoptr(Draft) model = draft_model(writer, to, NULL, err);

	if (!model || !destination_place(to, &model, 1, err))
		return false;
	report(saved, model, NULL);
	return true;
}

/* For a data file whose name nothing has or refers to. */
static bool place_both(const struct destination *to, struct draft *model, struct draft *data,
		       struct saved *saved, GError **err)
{
	if (!draft_place(data, err))
		return false;
	if (!destination_place(to, &model, 1, err)) {
		unlink(data->path);
		return false;
	}
	report(saved, model, data);
	return true;
}

static bool save_with_new_data(struct writer *writer, const struct destination *to,
			       const char *name, struct saved *saved, GError **err)
{
	g_autofree char *path = destination_path(to, name);
	g_autoptr(Draft) data = draft_data(writer, path, to->model, err);
	g_autoptr(Draft) model = data ? draft_model(writer, to, name, err) : NULL;

	return model && place_both(to, model, data, saved, err);
}

/*
 * The old model needs its data file until it is gone. So an interim model, with the new weights
 * under a spare name, takes its place first. From then on the save has succeeded, and the rest only
 * gives the weights their usual name.
 */
static bool save_over_data(struct writer *writer, struct destination *to, const char *name,
			   struct saved *saved, GError **err)
{
	g_autofree char *spare_name = destination_data_name(to, onnx_kept_locations(writer), false);
	g_autofree char *spare_path = destination_path(to, spare_name);
	g_autofree char *path = destination_path(to, name);
	g_autoptr(Draft) spare =
		draft_data(writer, spare_path, access(path, F_OK) ? to->model : path, err);
	g_autoptr(Draft) interim = spare ? draft_model(writer, to, spare_name, err) : NULL;
	g_autoptr(Draft) model = interim ? draft_model(writer, to, name, err) : NULL;
	g_autoptr(Draft) data = model ? draft_link(spare, path) : NULL;

	if (!model || !place_both(to, interim, spare, saved, err))
		return false;
	if (data && draft_place(data, NULL) && draft_place(model, NULL)) {
		report(saved, model, data);
		unlink(spare_path);
	} else {
		unlink(path);
	}
	return true;
}

static bool save_with_data(struct writer *writer, struct destination *to, struct saved *saved,
			   GError **err)
{
	g_autofree char *name = destination_data_name(to, onnx_kept_locations(writer), true);
	g_autofree char *usual = g_strconcat(to->stem, ".data", NULL);

	if (strcmp(name, usual) != 0 && !destination_uses(to, name))
		g_ptr_array_add(saved->remarks,
				g_strdup_printf("the name %s is taken, so the weights are in %s",
						usual, name));
	if (to->leads_away)
		g_ptr_array_add(saved->remarks,
				g_strdup_printf("the weights are beside the link, not beside %s",
						to->model));
	return destination_uses(to, name) ? save_over_data(writer, to, name, saved, err)
					  : save_with_new_data(writer, to, name, saved, err);
}

static bool save_onnx(const struct graph *graph, struct shapes *shapes, struct destination *to,
		      struct save_options options, struct saved *saved, GError **err)
{
	g_autoptr(Writer) writer = onnx_writer_new(graph, shapes, options, saved->remarks, err);

	if (!writer)
		return false;
	return onnx_has_data(writer) ? save_with_data(writer, to, saved, err)
				     : save_alone(writer, to, saved, err);
}

static bool save_converted(const struct graph *graph, struct shapes *shapes, struct destination *to,
			   struct save_options options, struct saved *saved, GError **err)
{
	g_autoptr(Graph) onnx = graph_convert_to_onnx(graph, shapes, err);
	g_autoptr(Shapes) onnx_shapes = onnx ? shapes_new(onnx) : NULL;

	if (!onnx && !interrupted)
		g_prefix_error(err, "cannot save %s: ", to->model);
	return onnx && save_onnx(onnx, onnx_shapes, to, options, saved, err);
}

static bool save_torchscript(const struct graph *graph, const struct destination *to,
			     struct save_options options, struct saved *saved, GError **err)
{
	if (options.weights == WEIGHTS_EXTERNAL)
		return fail(err, "--external is for ONNX: TorchScript holds its weights itself");
	if (options.with_shapes)
		return fail(err, "--shapes is for ONNX: TorchScript declares no shapes");
	g_autoptr(Draft) model = draft_new(to->model, to->model, err);

	if (model && !torchscript_write(graph, options.engines, model, err)) {
		if (!interrupted)
			g_prefix_error(err, "cannot save %s: ", to->model);
		return false;
	}
	if (!model || !draft_finish(model, err) || !destination_place(to, &model, 1, err))
		return false;
	report(saved, model, NULL);
	return true;
}

static bool is_saved_as_pir(const struct graph *graph, const char *path)
{
	return !strcmp(graph->format, FORMAT_NAME_PIR) && has_extension(path, ".json");
}

static bool is_saved_as_desc(const struct graph *graph, const char *path)
{
	return !strcmp(graph->format, FORMAT_NAME_PADDLE) && desc_is_named_by(path);
}

static bool check_extension(const struct graph *graph, const char *path, GError **err)
{
	bool is_torch = graph_is_torch(graph);
	const char *own = is_torch ? ".pt" : ".onnx";

	if (has_extension(path, own) || is_saved_as_pir(graph, path) ||
	    is_saved_as_desc(graph, path))
		return true;
	if (graph_is_paddle(graph))
		return fail(err, "cannot save as %s: the name must %s, or end in .onnx", path,
			    strcmp(graph->format, FORMAT_NAME_PIR) ? "be __model__, end in .pdmodel"
								   : "end in .json");
	if (is_torch && has_extension(path, ".pt2"))
		return fail(err,
			    "cannot save as %s: only torch.export writes .pt2; a name that ends in "
			    ".pt gives TorchScript",
			    path);
	if (has_extension(path, is_torch ? ".onnx" : ".pt"))
		return fail(
			err,
			"cannot save as %s: nndb does not convert %s, so the name must end in %s",
			path, is_torch ? "PyTorch to ONNX" : "ONNX to PyTorch", own);
	return fail(err, "cannot save as %s: the name must end in %s", path, own);
}

static bool save_in_folder(struct graph *graph, struct shapes *shapes, const char *path,
			   struct save_options options, struct saved *saved, GError **err)
{
	g_auto(Destination) to = { 0 };
	g_auto(Saved) unwanted = { 0 };

	if (!check_extension(graph, path, err) || !destination_init(&to, path, graph, err))
		return false;
	if (options.weights != WEIGHTS_AS_LOADED &&
	    (is_saved_as_desc(graph, path) || is_saved_as_pir(graph, path)))
		return fail(err, "--external and --inline are for ONNX: Paddle's weights are "
				 "always beside the program");
	to.companion = options.companion;
	saved = saved ? saved : &unwanted;
	saved->remarks = g_ptr_array_new_with_free_func(g_free);
	if (graph_is_torch(graph))
		return save_torchscript(graph, &to, options, saved, err);
	g_autoptr(Shapes) own_shapes = shapes ? NULL : shapes_new(graph);

	shapes = shapes ? shapes : own_shapes;
	if (is_saved_as_desc(graph, path))
		return desc_save(graph, shapes, &to, options, saved, err);
	if (is_saved_as_pir(graph, path))
		return pir_save(graph, shapes, &to, options, saved, err);
	return (graph_is_paddle(graph) ? save_converted : save_onnx)(graph, shapes, &to, options,
								     saved, err);
}

bool graph_save(struct graph *graph, struct shapes *shapes, const char *path,
		struct save_options options, struct saved *saved, GError **err)
{
	g_autofree char *folder = g_path_get_dirname(path);
	bool is_made = is_saved_as_desc(graph, path) && desc_is_named_by_folder(path) &&
		       !mkdir(folder, 0777);

	if (save_in_folder(graph, shapes, path, options, saved, err))
		return true;
	if (is_made)
		rmdir(folder);
	return false;
}
