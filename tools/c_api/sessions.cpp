// Making sessions, and asking about their inputs and outputs.
#include "objects.hpp"

struct OrtPrepackedWeightsContainer {};

namespace tenon::c_api {
namespace {

template <class Source>
OrtSession* make_session(const OrtEnv& env, const Source& source, const OrtSessionOptions* given) {
  compat::SessionMaker maker{engine_table(), engine_providers(),
                             given == nullptr ? compat::SessionRequest{} : given->request};
  if (given != nullptr && !given->has_own_threads) {
    if (env.threads == nullptr)
      fail("a session without threads of its own needs CreateEnvWithGlobalThreadPools");
    maker.settings.executor = env.threads->executor;
    maker.settings.config.set(options::intra_op_threads, 0);
    if (env.threads->flushes_denormals) maker.settings.config.set(options::flush_denormals, true);
  }
  Graph graph = maker.load(source);
  const compat::Metadata metadata{graph};
  return new OrtSession{{metadata}, maker.build(std::move(graph))};
}

template <auto List>
const ValueInfo& port(const OrtSession& owner, std::size_t position) {
  const std::vector<ValueInfo>& ports = ((*owner.session).*List)();
  if (position >= ports.size())
    fail("there are ", ports.size(), " of those, so none is number ", position);
  return ports[position];
}

template <auto List>
void define_ports(auto& count, auto& name, auto& type) {
  define(count, [](const OrtSession& owner, std::size_t& out) {
    out = ((*owner.session).*List)().size();
  });
  define(name,
         [](const OrtSession& owner, std::size_t position, OrtAllocator& allocator, char*& out) {
           out = copy_text(allocator, port<List>(owner, position).name).release();
         });
  define(type, [](const OrtSession& owner, std::size_t position, OrtTypeInfo*& out) {
    out = new OrtTypeInfo{port<List>(owner, position)};
  });
}

std::span<const std::byte> bytes_at(const void* data, std::size_t size) {
  return items(static_cast<const std::byte*>(data), size);
}

}  // namespace

void define_sessions(OrtApi& api) {
  using Options = const OrtSessionOptions*;
  using Path = std::filesystem::path;
  define(api.CreateSession, [](const OrtEnv& env, std::string_view path, Options given,
                               OrtSession*& out) { out = make_session(env, Path{path}, given); });
  define(api.CreateSessionFromArray,
         [](const OrtEnv& env, const void* data, std::size_t size, Options given,
            OrtSession*& out) { out = make_session(env, bytes_at(data, size), given); });
  define_release(api.ReleaseSession);

  // Each session packs its own weights.
  define(api.CreatePrepackedWeightsContainer,
         [](OrtPrepackedWeightsContainer*& out) { out = new OrtPrepackedWeightsContainer; });
  define_release(api.ReleasePrepackedWeightsContainer);
  define(api.CreateSessionWithPrepackedWeightsContainer,
         [](const OrtEnv& env, std::string_view path, Options given, auto, OrtSession*& out) {
           out = make_session(env, Path{path}, given);
         });
  define(api.CreateSessionFromArrayWithPrepackedWeightsContainer,
         [](const OrtEnv& env, const void* data, std::size_t size, Options given, auto,
            OrtSession*& out) { out = make_session(env, bytes_at(data, size), given); });

  define_ports<&compat::ClientSession::inputs>(api.SessionGetInputCount, api.SessionGetInputName,
                                               api.SessionGetInputTypeInfo);
  define_ports<&compat::ClientSession::outputs>(api.SessionGetOutputCount, api.SessionGetOutputName,
                                                api.SessionGetOutputTypeInfo);
  define_ports<&compat::ClientSession::overridable_initializers>(
      api.SessionGetOverridableInitializerCount, api.SessionGetOverridableInitializerName,
      api.SessionGetOverridableInitializerTypeInfo);
}

}  // namespace tenon::c_api
