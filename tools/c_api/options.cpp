// Environments, and the options of sessions.
#include <tenon/core/thread_pool.hpp>

#include "objects.hpp"

namespace tenon::c_api {
namespace {

using Options = OrtSessionOptions;

// ONNX Runtime has one environment, however often it is created. So all live environments share
// their threads.
OrtEnv* make_environment(const OrtThreadingOptions* given = nullptr) {
  static std::mutex mutex;
  static std::weak_ptr<const SharedThreads> living;
  const std::lock_guard lock{mutex};
  std::shared_ptr<const SharedThreads> threads = living.lock();
  if (threads == nullptr && given != nullptr) {
    const std::chrono::microseconds spin{given->spins ? ConfigOptions{}[options::spin_us] : 0};
    const int count = given->threads > 0 ? given->threads : detail::usable_cores();
    living = threads = std::make_shared<const SharedThreads>(
        SharedThreads{std::make_shared<ThreadPool>(count, spin), given->flushes_denormals});
  }
  return new OrtEnv{threads};
}

// tenon reports every error as a status, so a client's logger is never called.
void define_environments(OrtApi& api) {
  define(api.CreateEnv, [](OrtLoggingLevel, auto, OrtEnv*& out) { out = make_environment(); });
  define(api.CreateEnvWithCustomLogger, [](OrtLoggingFunction, void*, OrtLoggingLevel, auto,
                                           OrtEnv*& out) { out = make_environment(); });
  define(api.CreateEnvWithGlobalThreadPools,
         [](OrtLoggingLevel, auto, const OrtThreadingOptions& given, OrtEnv*& out) {
           out = make_environment(&given);
         });
  define(api.CreateEnvWithCustomLoggerAndGlobalThreadPools,
         [](OrtLoggingFunction, void*, OrtLoggingLevel, auto, const OrtThreadingOptions& given,
            OrtEnv*& out) { out = make_environment(&given); });
  define_release(api.ReleaseEnv);
  accept(api.EnableTelemetryEvents, api.DisableTelemetryEvents, api.SetLanguageProjection,
         api.UpdateEnvWithCustomLogLevel);

  define(api.CreateThreadingOptions,
         [](OrtThreadingOptions*& out) { out = new OrtThreadingOptions; });
  define_release(api.ReleaseThreadingOptions);
  define(api.SetGlobalIntraOpNumThreads,
         [](OrtThreadingOptions& given, int count) { given.threads = count; });
  define(api.SetGlobalSpinControl,
         [](OrtThreadingOptions& given, int spins) { given.spins = spins != 0; });
  define(api.SetGlobalDenormalAsZero,
         [](OrtThreadingOptions& given) { given.flushes_denormals = true; });
  accept(api.SetGlobalInterOpNumThreads);
}

void define_entries(OrtApi& api) {
  define(api.AddSessionConfigEntry,
         [](Options& given, std::string_view key, std::string_view value) {
           given.request.entries[std::string{key}] = value;
         });
  define(api.HasSessionConfigEntry, [](const Options& given, std::string_view key, int& out) {
    out = given.request.entries.contains(std::string{key}) ? 1 : 0;
  });
  define(api.GetSessionConfigEntry,
         [](const Options& given, std::string_view key, char* buffer, std::size_t& size) {
           const auto found = given.request.entries.find(std::string{key});
           if (found == given.request.entries.end())
             fail("the options have no entry ", Quoted{key});
           const std::size_t room = std::exchange(size, found->second.size() + 1);
           if (buffer == nullptr) return;
           if (room < size) fail("the value needs ", size, " bytes, but the buffer has ", room);
           std::copy_n(found->second.c_str(), size, buffer);
         });
}

void define_providers(OrtApi& api) {
  // Lists only the CPU. Clients enable any other listed provider automatically, through entries
  // that are not implemented.
  define(api.GetAvailableProviders, [](char**& out, int& count) {
    static char cpu[] = "CPUExecutionProvider";
    static std::array<char*, 1> names{cpu};
    out = names.data();
    count = names.size();
  });
  accept(api.ReleaseAvailableProviders);
  define(api.SessionOptionsAppendExecutionProvider,
         [](Options& given, std::string_view name, const char* const* keys,
            const char* const* values, std::size_t count) {
           ProviderOptions own;
           for (std::size_t i = 0; i < count; ++i)
             own[&needed(items(keys, count)[i])] = &needed(items(values, count)[i]);
           // Tries the provider now, so that a client can still fall back if it is missing.
           compat::SessionRequest trial;
           trial.intra_op_threads = 1;
           trial.plugins = given.request.plugins;
           trial.providers = {{std::string{name}, own}};
           compat::SessionMaker{engine_table(), engine_providers(), trial}.build({});
           given.request.providers.push_back(trial.providers[0]);
         });
  define(api.RegisterCustomOpsLibrary_V2, [](Options& given, std::string_view path) {
    given.request.plugins.push_back(load_plugin(std::string{path}).file);
  });
}

}  // namespace

void define_options(OrtApi& api) {
  define_environments(api);
  define_entries(api);
  define_providers(api);
  define(api.CreateSessionOptions, [](Options*& out) { out = new Options; });
  define(api.CloneSessionOptions,
         [](const Options& given, Options*& out) { out = new Options{given}; });
  define_release(api.ReleaseSessionOptions);
  define(api.SetIntraOpNumThreads,
         [](Options& given, int count) { given.request.intra_op_threads = count; });
  define(api.SetInterOpNumThreads,
         [](Options& given, int count) { given.request.inter_op_threads = count; });
  define(api.DisablePerSessionThreads, [](Options& given) { given.has_own_threads = false; });
  define(api.SetSessionExecutionMode, [](Options& given, ExecutionMode mode) {
    given.request.is_parallel = mode == ORT_PARALLEL;
  });
  define(api.SetSessionGraphOptimizationLevel, [](Options& given, GraphOptimizationLevel level) {
    given.request.optimization_level = level;
  });
  define(api.SetOptimizedModelFilePath,
         [](Options& given, std::string_view path) { given.request.optimized_path = path; });
  define(api.AddFreeDimensionOverrideByName,
         [](Options& given, std::string_view name, std::int64_t size) {
           given.request.free_dimensions[std::string{name}] = size;
         });
  define(api.AddInitializer, [](Options& given, std::string_view name, const OrtValue& value) {
    given.request.initializers[std::string{name}] = tensor_of(value).clone();
  });
  accept(api.EnableMemPattern, api.DisableMemPattern, api.EnableCpuMemArena, api.DisableCpuMemArena,
         api.DisableProfiling, api.SetSessionLogId, api.SetSessionLogVerbosityLevel,
         api.SetSessionLogSeverityLevel, api.SetUserLoggingFunction, api.SetDeterministicCompute);
}

}  // namespace tenon::c_api
