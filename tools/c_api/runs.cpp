// Runs, their options, and bindings.
#include "objects.hpp"

struct OrtIoBinding {
  struct Output {
    std::string name;
    tenon::Tensor buffer;  // undefined unless it is the client's
    tenon::Tensor result;
  };

  std::shared_ptr<const tenon::compat::ClientSession> session;
  std::vector<tenon::NamedTensor> inputs{};
  std::vector<Output> outputs{};
};

namespace tenon::c_api {
namespace {

using compat::ClientSession;

const ValueInfo* find_port(const std::vector<ValueInfo>& ports, std::string_view name) {
  const auto found = std::find_if(ports.begin(), ports.end(),
                                  [&](const ValueInfo& one) { return one.name == name; });
  return found == ports.end() ? nullptr : &*found;
}

void expect_output(const ClientSession& session, std::string_view name) {
  if (find_port(session.outputs(), name) == nullptr) fail("the model has no output ", Quoted{name});
}

NamedTensor as_input(const ClientSession& session, std::string_view name, const OrtValue& value) {
  const Tensor& given = value.tensor;
  const ValueInfo* declared = find_port(session.inputs(), name);
  if (declared != nullptr && declared->type.is_optional())
    return {std::string{name},
            Tensor::container(declared->type,
                              given.defined() ? std::vector{given} : std::vector<Tensor>{})};
  if (!given.defined() || !given.type().is_plain()) return {std::string{name}, given};
  if (reinterpret_cast<std::uintptr_t>(given.data()) % divide_up(given.type().bits(), 8) != 0)
    return {std::string{name}, given.clone()};
  return {std::string{name}, given};
}

Tensor as_output(const Tensor& result) {
  if (!result.type().is_optional()) return compat::unshared(result);
  return result.items().empty() ? Tensor{} : result.items()[0].clone();
}

void expect_fit(std::string_view name, const Tensor& result, const Tensor& buffer) {
  if (result.type() != buffer.type() || result.shape() != buffer.shape())
    fail("output ", Quoted{name}, " is ", result, ", but its buffer is ", buffer);
}

// Outputs are copied after the run, so a client may give one buffer for a state's input and output.
void copy_into(Tensor buffer, const Tensor& result) {
  if (result.defined())
    copy_elements(result.type(), result.data(), buffer.mutable_data(), result.size());
}

Outputs run(const ClientSession& session, std::vector<NamedTensor> inputs,
            const OrtRunOptions* given) {
  return session.run(inputs, {given == nullptr ? nullptr : &given->terminate});
}

void run_by_names(const ClientSession& session, const OrtRunOptions* given,
                  std::vector<NamedTensor> inputs, std::span<const char* const> names,
                  std::span<OrtValue*> values) {
  for (const char* name : names) expect_output(session, &needed(name));
  const Outputs outputs = run(session, std::move(inputs), given);
  std::vector<std::unique_ptr<OrtValue>> made;
  for (std::size_t i = 0; i < names.size(); ++i) {
    made.push_back(std::make_unique<OrtValue>(OrtValue{as_output(outputs[names[i]])}));
    if (values[i] != nullptr) expect_fit(names[i], made[i]->tensor, values[i]->tensor);
  }
  for (std::size_t i = 0; i < names.size(); ++i) {
    if (values[i] == nullptr) {
      values[i] = made[i].release();
    } else {
      copy_into(values[i]->tensor, made[i]->tensor);
    }
  }
}

void define_run_options(OrtApi& api) {
  using Options = OrtRunOptions;
  define(api.CreateRunOptions, [](Options*& out) { out = new Options; });
  define_release(api.ReleaseRunOptions);
  define(api.RunOptionsSetTerminate, [](Options& given) { given.terminate = true; });
  define(api.RunOptionsUnsetTerminate, [](Options& given) { given.terminate = false; });
  define(api.RunOptionsSetRunTag, [](Options& given, std::string_view tag) { given.tag = tag; });
  define(api.RunOptionsGetRunTag,
         [](const Options& given, const char*& out) { out = given.tag.c_str(); });
  define(api.RunOptionsSetRunLogSeverityLevel,
         [](Options& given, int level) { given.severity = level; });
  define(api.RunOptionsGetRunLogSeverityLevel,
         [](const Options& given, int& out) { out = given.severity; });
  define(api.RunOptionsSetRunLogVerbosityLevel,
         [](Options& given, int level) { given.verbosity = level; });
  define(api.RunOptionsGetRunLogVerbosityLevel,
         [](const Options& given, int& out) { out = given.verbosity; });
  accept(api.AddRunConfigEntry);
}

// Binding a name again keeps its place.
template <class Item>
void put(std::vector<Item>& list, Item item) {
  const auto found = std::find_if(list.begin(), list.end(),
                                  [&](const Item& old) { return old.name == item.name; });
  (found == list.end() ? list.emplace_back() : *found) = std::move(item);
}

void bind_output(OrtIoBinding& binding, std::string_view name, const Tensor& buffer) {
  expect_output(*binding.session, name);
  put(binding.outputs, {std::string{name}, buffer, buffer});
}

void define_bound_outputs(OrtApi& api) {
  define(api.GetBoundOutputNames, [](const OrtIoBinding& binding, OrtAllocator& allocator,
                                     char*& names, std::size_t*& lengths, std::size_t& count) {
    count = binding.outputs.size();
    names = nullptr;
    lengths = nullptr;
    if (count == 0) return;
    std::string joined;
    auto sizes = allocate<std::size_t>(allocator, count);
    for (std::size_t i = 0; i < count; ++i) {
      joined += binding.outputs[i].name;
      sizes[i] = binding.outputs[i].name.size();
    }
    names = copy_text(allocator, joined).release();
    lengths = sizes.release();
  });
  define(api.GetBoundOutputValues, [](const OrtIoBinding& binding, OrtAllocator& allocator,
                                      OrtValue**& out, std::size_t& count) {
    std::vector<std::unique_ptr<OrtValue>> values;
    values.reserve(binding.outputs.size());
    for (const OrtIoBinding::Output& output : binding.outputs)
      values.push_back(std::make_unique<OrtValue>(OrtValue{output.result}));
    out = values.empty() ? nullptr : allocate<OrtValue*>(allocator, values.size()).release();
    count = values.size();
    for (std::size_t i = 0; i < count; ++i) out[i] = values[i].release();
  });
}

void define_bindings(OrtApi& api) {
  define_bound_outputs(api);
  define(api.CreateIoBinding,
         [](OrtSession& owner, OrtIoBinding*& out) { out = new OrtIoBinding{owner.session}; });
  define_release(api.ReleaseIoBinding);
  define(api.BindInput, [](OrtIoBinding& binding, std::string_view name, const OrtValue& value) {
    put(binding.inputs, {std::string{name}, value.tensor});
  });
  define(api.BindOutput, [](OrtIoBinding& binding, std::string_view name, const OrtValue& value) {
    bind_output(binding, name, value.tensor);
  });
  define(api.BindOutputToDevice, [](OrtIoBinding& binding, std::string_view name,
                                    const OrtMemoryInfo&) { bind_output(binding, name, {}); });
  api.ClearBoundInputs = [](OrtIoBinding* binding) noexcept { binding->inputs.clear(); };
  api.ClearBoundOutputs = [](OrtIoBinding* binding) noexcept { binding->outputs.clear(); };
  accept(api.SynchronizeBoundInputs, api.SynchronizeBoundOutputs);
  define(api.RunWithBinding,
         [](OrtSession& owner, const OrtRunOptions* given, const OrtIoBinding& binding) {
           std::vector<NamedTensor> inputs;
           inputs.reserve(binding.inputs.size());
           for (const NamedTensor& input : binding.inputs)
             inputs.push_back(as_input(*owner.session, input.name, {input.tensor}));
           const Outputs outputs = run(*owner.session, std::move(inputs), given);
           for (OrtIoBinding::Output& output : const_cast<OrtIoBinding&>(binding).outputs) {
             const Tensor result = as_output(outputs[output.name]);
             if (output.buffer.defined()) {
               expect_fit(output.name, result, output.buffer);
               copy_into(output.buffer, result);
             } else {
               output.result = result;
             }
           }
         });
}

}  // namespace

void define_runs(OrtApi& api) {
  define_run_options(api);
  define_bindings(api);
  define(api.Run,
         [](OrtSession& owner, const OrtRunOptions* given, const char* const* names,
            const OrtValue* const* values, std::size_t count, const char* const* output_names,
            std::size_t output_count, OrtValue** outputs) {
           std::vector<NamedTensor> inputs;
           inputs.reserve(count);
           for (std::size_t i = 0; i < count; ++i)
             inputs.push_back(as_input(*owner.session, &needed(items(names, count)[i]),
                                       needed(items(values, count)[i])));
           run_by_names(*owner.session, given, std::move(inputs), items(output_names, output_count),
                        items(outputs, output_count));
         });
}

}  // namespace tenon::c_api
