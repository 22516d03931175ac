// A model's metadata.
#include "objects.hpp"

namespace tenon::c_api {
namespace {

template <auto Field>
void define_text(auto& entry) {
  define(entry, [](const OrtModelMetadata& model, OrtAllocator& allocator, char*& out) {
    out = copy_text(allocator, model.about.*Field).release();
  });
}

}  // namespace

void define_metadata(OrtApi& api) {
  using Model = OrtModelMetadata;
  define(api.SessionGetModelMetadata,
         [](const OrtSession& session, Model*& out) { out = new Model{session.metadata}; });
  define_release(api.ReleaseModelMetadata);
  define_text<&ModelInfo::producer>(api.ModelMetadataGetProducerName);
  define_text<&ModelInfo::domain>(api.ModelMetadataGetDomain);
  define_text<&ModelInfo::description>(api.ModelMetadataGetDescription);
  define_text<&ModelInfo::graph_description>(api.ModelMetadataGetGraphDescription);
  define(api.ModelMetadataGetGraphName,
         [](const Model& model, OrtAllocator& allocator, char*& out) {
           out = copy_text(allocator, model.graph_name).release();
         });
  define(api.ModelMetadataGetVersion,
         [](const Model& model, std::int64_t& out) { out = model.about.version; });
  define(api.ModelMetadataLookupCustomMetadataMap, [](const Model& model, OrtAllocator& allocator,
                                                      std::string_view key, char*& out) {
    const auto found = model.entries.find(std::string{key});
    out = found == model.entries.end() ? nullptr : copy_text(allocator, found->second).release();
  });
  define(api.ModelMetadataGetCustomMetadataMapKeys,
         [](const Model& model, OrtAllocator& allocator, char**& out, std::int64_t& count) {
           std::vector<decltype(copy_text(allocator, {}))> keys;
           keys.reserve(model.entries.size());
           for (const auto& entry : model.entries)
             keys.push_back(copy_text(allocator, entry.first));
           out = keys.empty() ? nullptr : allocate<char*>(allocator, keys.size()).release();
           count = std::ssize(keys);
           for (std::size_t i = 0; i < keys.size(); ++i) out[i] = keys[i].release();
         });
}

}  // namespace tenon::c_api
