/* The table that the worker calls. No exception gets past it. */
#include "ir/engines/shim/shim.h"

#include <ATen/Context.h>
#include <ATen/Parallel.h>
#include <ATen/Version.h>
#include <c10/core/GradMode.h>
#include <c10/core/impl/DeviceGuardImplInterface.h>
#include <torch/csrc/api/include/torch/version.h>
#include <torch/csrc/jit/runtime/jit_exception.h>

#include <dlfcn.h>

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
	return trimmed(message.substr(0, message.find("\nException raised from ")));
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

static bool start(const engine_setup *setup)
{
	return guarded([&] {
		std::string loaded = version_of_library(setup->library);

		if (!loaded.empty() && loaded != version_of_headers())
			fail("the shim was built for libtorch ", version_of_headers(),
			     ", which is now ", loaded, ": run `engines build` again");
		host = setup->host;
		if (setup->cuda >= 0) {
			require_gpu(setup->cuda);
			device = c10::Device(c10::kCUDA, setup->cuda);
			c10::impl::getDeviceGuardImpl(c10::kCUDA)->setDevice(device);
		}
		if (setup->threads > 0)
			at::set_num_threads(setup->threads);
		/* Inference mode would drop the version counters, which tell of writes in place. */
		c10::GradMode::set_enabled(false);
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

static const literal *serve(const literal *request)
{
	static const std::pair<const char *, literal (*)(const literal &, Store &)> services[] = {
		{ "about", serve_about },
		{ "attach", serve_attach },
		{ "describe", serve_describe },
		{ "load-library", serve_load_library },
	};

	return answer([&](Store &store) {
		std::string wanted = text(field(*request, "do"));

		for (const auto &[name, service] : services)
			if (wanted == name)
				return service(*request, store);
		fail("the shim cannot ", wanted, ": run `engines build` again");
	});
}

static constexpr engine_api table()
{
	engine_api api{};

	api.version = ENGINE_API_VERSION;
	api.error = [] { return last_error.c_str(); };
	api.start = start;
	api.serve = serve;
	return api;
}

} // namespace shim

extern "C" __attribute__((visibility("default"))) const engine_api nndb_engine = shim::table();
