/* The table that the worker calls. No exception gets past it. */
#include "ir/engines/shim/shim.h"

#include <ATen/Context.h>
#include <ATen/Parallel.h>
#include <ATen/Version.h>
#include <c10/core/GradMode.h>
#include <c10/core/impl/DeviceGuardImplInterface.h>
#include <torch/csrc/api/include/torch/version.h>
#include <torch/csrc/jit/python/update_graph_executor_opt.h>
#include <torch/csrc/jit/runtime/jit_exception.h>
#include <torch/csrc/jit/runtime/operator.h>

#include <dlfcn.h>
#include <set>

struct engine_object {
	c10::IValue value;
};

struct engine_kernel {
	std::unique_ptr<shim::Kernel> kernel;
};

namespace shim
{

const engine_host *host;
c10::Device device(c10::kCPU);

static std::string last_error;

static std::string trimmed(std::string message)
{
	message.erase(message.find_last_not_of(" \n") + 1);
	return message.erase(0, message.find_first_not_of(" \n"));
}

std::string short_message(const std::exception &error)
{
	auto raised = dynamic_cast<const torch::jit::JITException *>(&error);
	auto checked = dynamic_cast<const c10::Error *>(&error);
	std::string message = checked ? checked->msg() : error.what();

	if (dynamic_cast<const std::bad_alloc *>(&error) ||
	    message.find("DefaultCPUAllocator: ") != message.npos)
		return "out of memory";
	if (raised) {
		std::string name = raised->getPythonClassName().value_or("");

		name.erase(0, name.rfind('.') + 1);
		message = raised->getOriginalMsg().value_or(message);
		return trimmed(name.empty() || message.empty() ? name + message
							       : name + ": " + message);
	}
	/* The interpreter puts the cause below its traceback. */
	const std::string lead = "\nRuntimeError: ";
	size_t cause = message.find(lead);

	if (cause != message.npos && message.find("TorchScript") < cause)
		message.erase(0, cause + lead.size());
	/* After the second of these comes a page about every backend that the op has. */
	for (const char *tail :
	     { "\nException raised from ", " This could be because the operator" })
		message = message.substr(0, message.find(tail));
	return trimmed(message);
}

/* Gives false or NULL if the work throws. */
template <typename Work> static auto guarded(Work work) -> decltype(work())
{
	try {
		return work();
	} catch (const std::exception &error) {
		last_error = short_message(error);
	} catch (...) {
		last_error = "libtorch failed without saying why";
	}
	return {};
}

/* The literal lasts until the next one is given. */
template <typename Work> static const literal *answer(Work work)
{
	static auto &store = *new Store;
	static literal given;

	return guarded([&] {
		store = {};
		given = work(store);
		return &given;
	});
}

static std::string version_of_headers()
{
	return c10::str(TORCH_VERSION_MAJOR, ".", TORCH_VERSION_MINOR, ".", TORCH_VERSION_PATCH);
}

/* Empty if the library does not say. */
static std::string version_of_library(const char *shim_path)
{
	void *self = shim_path ? dlopen(shim_path, RTLD_NOW | RTLD_NOLOAD) : RTLD_DEFAULT;

	if (void *symbol = dlsym(self, "aoti_torch_abi_version")) {
		uint64_t packed = reinterpret_cast<uint64_t (*)()>(symbol)();

		return c10::str(packed >> 56, ".", packed >> 48 & 0xff, ".", packed >> 40 & 0xff);
	}
	/* Older releases name it only among their build settings. */
	const std::string key = "TORCH_VERSION=";
	std::string settings = at::show_config();
	size_t found = settings.find(key);

	if (found == settings.npos)
		return "";
	settings.erase(0, found + key.size());
	return settings.substr(0, settings.find_first_not_of("0123456789."));
}

static bool has_cuda()
{
	return c10::impl::hasDeviceGuardImpl(c10::kCUDA);
}

static int count_gpus()
{
	return has_cuda() ? c10::impl::getDeviceGuardImpl(c10::kCUDA)->deviceCount() : 0;
}

bool device_is_present(c10::Device wanted)
{
	return wanted.is_cpu() || wanted.is_meta() ||
	       (wanted.is_cuda() && std::max<int>(wanted.index(), 0) < count_gpus());
}

static void require_gpu(int index)
{
	int count = count_gpus();

	if (!has_cuda())
		fail("this libtorch was built without CUDA");
	if (!count)
		fail("libtorch finds no GPU");
	if (index >= count)
		fail("there is no cuda:", index, ": libtorch finds ", count,
		     count == 1 ? " GPU" : " GPUs");
}

/* Says each thing once, without the time and the C++ line that libtorch would put before it. */
struct WarningPrinter : c10::WarningHandler {
	void process(const c10::Warning &warning) override
	{
		/* What is deprecated concerns those who write PyTorch programs, and not a run. */
		if (warning.msg().find("deprecated") == std::string::npos &&
		    said.insert(warning.msg()).second)
			fprintf(stderr, "libtorch warns: %s\n", warning.msg().c_str());
	}

	std::set<std::string> said;
};

static bool start(const engine_setup *setup)
{
	return guarded([&] {
		std::string loaded = version_of_library(setup->library);

		if (!loaded.empty() && loaded != version_of_headers())
			fail("the shim was built for libtorch ", version_of_headers(),
			     ", which is now ", loaded, ": run `engines build` again");
		host = setup->host;
		c10::WarningUtils::set_warning_handler(new WarningPrinter);
		if (setup->cuda >= 0) {
			require_gpu(setup->cuda);
			device = c10::Device(c10::kCUDA, setup->cuda);
			c10::impl::getDeviceGuardImpl(c10::kCUDA)->setDevice(device);
		}
		if (setup->threads > 0)
			at::set_num_threads(setup->threads);
		/* Inference mode would drop the version counters, which tell of writes in place. */
		c10::GradMode::set_enabled(false);
		torch::jit::setGraphExecutorOptimize(false);
		return true;
	});
}

static literal serve_about(const literal &, Store &store)
{
	literal gpus = has_cuda() ? Store::integer(count_gpus()) : Store::none();

	return store.record(
		{ { "version", store.string(version_of_headers()) }, { "gpus", gpus } });
}

/* An operator library registers its ops as it is loaded. */
static literal serve_load_library(const literal &request, Store &)
{
	std::string path = text(field(request, "path"));

	if (!dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL))
		fail("cannot load the operator library ", path, ": ", dlerror());
	return Store::none();
}

static literal describe_formals(const std::vector<c10::Argument> &formals, Store &store)
{
	return store.list(c10::fmap(formals, [&](const c10::Argument &formal) {
		bool is_written = formal.alias_info() && formal.alias_info()->isWrite();

		return store.record(
			{ { "name", store.string(formal.name()) },
			  { "type", store.string(formal.type()->annotation_str()) },
			  { "is_open", Store::boolean(formal.type()->hasFreeVariables()) },
			  { "length", Store::integer(formal.N().value_or(0)) },
			  { "has_default", Store::boolean(bool(formal.default_value())) },
			  { "needs_name", Store::boolean(formal.kwarg_only()) },
			  { "is_written", Store::boolean(is_written) } });
	}));
}

/* The overloads of `op`, in the order in which TorchScript tries them. */
static literal serve_schemas(const literal &request, Store &store)
{
	auto op = c10::Symbol::fromQualString(text(field(request, "op")));

	return store.list(c10::fmap(torch::jit::getAllOperatorsFor(op), [&](const auto &each) {
		const c10::FunctionSchema &schema = each->schema();

		return store.record({ { "overload", store.string(schema.overload_name()) },
				      { "text", store.string(c10::str(schema)) },
				      { "arguments", describe_formals(schema.arguments(), store) },
				      { "results", describe_formals(schema.returns(), store) } });
	}));
}

static const literal *serve(const literal *request)
{
	static const std::pair<const char *, literal (*)(const literal &, Store &)> services[] = {
		{ "about", serve_about },       { "attach", serve_attach },
		{ "describe", serve_describe }, { "load-library", serve_load_library },
		{ "save", serve_save },         { "schemas", serve_schemas },
	};

	return answer([&](Store &store) {
		std::string wanted = text(field(*request, "do"));

		for (const auto &[name, service] : services)
			if (wanted == name)
				return service(*request, store);
		fail("the shim cannot ", wanted, ": run `engines build` again");
	});
}

static engine_object *make(const literal *source, const char *type)
{
	return guarded([&] {
		TypePtr wanted = type ? parse_type(type) : nullptr;

		return new engine_object{ make_value(*source, wanted, device) };
	});
}

/* Tensors and containers are copied. Whatever else is opaque to the user anyway. */
static IValue copy_of(const IValue &value)
{
	switch (kind_of(value)) {
	case LITERAL_TENSOR:
		return value.toTensor().clone();
	case LITERAL_LIST: {
		c10::impl::GenericList copy(value.toList().elementType());

		for (const IValue &item : value.toListRef())
			copy.push_back(copy_of(item));
		return copy;
	}
	case LITERAL_TUPLE: {
		Stack members;

		for (const IValue &item : value.toTupleRef().elements())
			members.push_back(copy_of(item));
		return c10::ivalue::Tuple::createNamed(std::move(members),
						       value.toTupleRef().type());
	}
	case LITERAL_DICT: {
		c10::impl::GenericDict copy = value.toGenericDict().copy();

		for (auto &entry : copy)
			entry.setValue(copy_of(entry.value()));
		return copy;
	}
	default:
		return value;
	}
}

static engine_object *snapshot(engine_object *object)
{
	return guarded([&] { return new engine_object{ copy_of(object->value) }; });
}

static size_t count_items(const IValue &value)
{
	return value.isList()          ? value.toListRef().size()
	       : value.isTuple()       ? value.toTupleRef().elements().size()
	       : value.isGenericDict() ? 2 * value.toGenericDict().size()
				       : 0;
}

static bool outline(engine_object *object, engine_outline *seen)
{
	return guarded([&] {
		*seen = {};
		seen->kind = kind_of(object->value);
		seen->count = count_items(object->value);
		if (seen->kind != LITERAL_TENSOR)
			return true;
		const at::Tensor &tensor = object->value.toTensor();

		seen->dtype = dtype_of(tensor);
		seen->rank = tensor.dim();
		seen->dims = tensor.sizes().data();
		seen->writes = tensor.is_inference() ? 0 : tensor._version();
		return true;
	});
}

static engine_object *item(engine_object *object, uint32_t index)
{
	return guarded([&] {
		const IValue &value = object->value;

		if (index >= count_items(value))
			fail("there is no item ", index);
		if (value.isList())
			return new engine_object{ value.toListRef()[index] };
		if (value.isTuple())
			return new engine_object{ value.toTupleRef().elements()[index] };
		auto entry = std::next(value.toGenericDict().begin(), index / 2);

		return new engine_object{ index % 2 ? entry->value() : entry->key() };
	});
}

static const literal *read(engine_object *object)
{
	return answer([&](Store &store) { return store.plain(object->value); });
}

static bool reset(uint64_t seed)
{
	return guarded([&] {
		forget_state();
		c10::GradMode::set_enabled(false);
		at::manual_seed(seed);
		return true;
	});
}

static Stack stack_of(engine_object *const *inputs, uint32_t count)
{
	/* Room for the arguments that most ops add. */
	const size_t spare = 8;
	Stack stack;

	stack.reserve(count + spare);
	for (uint32_t i = 0; i < count; i++)
		stack.push_back(inputs[i] ? inputs[i]->value : IValue());
	return stack;
}

static engine_kernel *prepare(const literal *code, engine_object *const *inputs, uint32_t n_inputs)
{
	return guarded([&] {
		return new engine_kernel{ make_kernel(*code, stack_of(inputs, n_inputs)) };
	});
}

static bool run(engine_kernel *kernel, engine_object *const *inputs, uint32_t n_inputs,
		engine_object **outputs, uint32_t n_outputs)
{
	return guarded([&] {
		Stack stack = stack_of(inputs, n_inputs);

		kernel->kernel->run(stack);
		if (stack.size() != n_outputs)
			fail("the op gave ", stack.size(), " results for ", n_outputs, " outputs");
		for (uint32_t i = 0; i < n_outputs; i++)
			outputs[i] = new engine_object{ std::move(stack[i]) };
		return true;
	});
}

static bool finish()
{
	return guarded([] {
		if (device.is_cuda())
			c10::impl::getDeviceGuardImpl(c10::kCUDA)->getStream(device).synchronize();
		return true;
	});
}

static constexpr engine_api table()
{
	engine_api api{};

	api.version = ENGINE_API_VERSION;
	api.error = [] { return last_error.c_str(); };
	api.start = start;
	api.serve = serve;
	api.make = make;
	api.release = [](engine_object *object) { delete object; };
	api.snapshot = snapshot;
	api.outline = outline;
	api.item = item;
	api.read = read;
	api.reset = reset;
	api.prepare = prepare;
	api.run = run;
	api.discard = [](engine_kernel *kernel) { delete kernel; };
	api.finish = finish;
	return api;
}

} // namespace shim

extern "C" __attribute__((visibility("default"))) const engine_api nndb_engine = shim::table();
