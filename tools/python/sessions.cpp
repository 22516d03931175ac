#include "sessions.hpp"

#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include <mutex>

#include "../compat/session_request.hpp"
#include "arrays.hpp"
#include "interruptible.hpp"

namespace tenon::python {
namespace {

using namespace nb::literals;
using compat::ClientSession;

struct Terminate {
  CancelFlag flag = false;
};

CancelFlag* flag_of(Terminate* options) { return options == nullptr ? nullptr : &options->flag; }

class Profile final : public Tracer {
 public:
  void record(const TraceSpan& span) override {
    constexpr std::size_t most_spans = 500'000;
    using Microseconds = std::chrono::duration<double, std::micro>;
    const std::lock_guard lock{mutex_};
    if (has_ended_ || spans_.size() == most_spans) return;
    spans_.push_back({std::string{span.category}, std::string{span.name}, std::string{span.detail},
                      Microseconds{span.start - origin_}.count(),
                      Microseconds{span.end - span.start}.count(), PyThread_get_thread_ident()});
  }

  nb::list end() {
    {
      const std::lock_guard lock{mutex_};
      has_ended_ = true;
    }
    nb::list list;
    for (const Span& span : std::exchange(spans_, {})) {
      list.append(nb::make_tuple(span.category, to_text(span.name), to_text(span.detail),
                                 span.start, span.duration, span.thread));
    }
    return list;
  }

 private:
  struct Span {
    std::string category;
    std::string name;
    std::string detail;
    double start;
    double duration;
    unsigned long thread;
  };

  std::mutex mutex_;
  TraceSpan::Clock::time_point origin_ = TraceSpan::Clock::now();
  std::vector<Span> spans_;
  bool has_ended_ = false;
};

nb::list describe(const std::vector<ValueInfo>& values) {
  nb::list list;
  for (const ValueInfo& value : values) {
    nb::list dims;
    for (const Dimension& dim : value.dimensions.value_or(std::vector<Dimension>{}))
      dims.append(dim.is_fixed()     ? nb::cast(dim.size)
                  : dim.name.empty() ? nb::none()
                                     : nb::object{to_text(dim.name)});
    list.append(nb::make_tuple(to_text(value.name), value.type, dims));
  }
  return list;
}

// Python's class derives from this one, so that a run of plain arrays executes no Python.
class Runner {
 public:
  // It takes the graph's weights, so that they are freed as kernels pack them.
  void open(compat::SessionMaker maker, Graph& graph, bool profiles) {
    auto profile = profiles ? std::make_shared<Profile>() : nullptr;
    maker.settings.tracer = profile;
    Graph own = std::exchange(graph, {});
    session_ = without_gil(
        nullptr, [&](const RunOptions& options) { return maker.build(std::move(own), options); });
    profile_ = std::move(profile);
  }

  const std::shared_ptr<const ClientSession>& session() const {
    if (!session_) fail("the session has no model");
    return session_;
  }

  nb::list end_profile() { return profile_ ? profile_->end() : nb::list{}; }

  static nb::list run(nb::pointer_and_handle<Runner> self, nb::handle names, nb::handle feeds,
                      Terminate* terminate) {
    // Another thread may change the session or the dictionary during the run.
    const std::shared_ptr<const ClientSession> kept = self.p->session();
    const ClientSession& session = *kept;
    const nb::list items = nb::steal<nb::list>(PyMapping_Items(feeds.ptr()));
    if (!items.is_valid()) throw nb::python_error{};
    std::vector<NamedTensor> inputs;
    inputs.reserve(items.size());
    for (const nb::handle item : items) {
      const auto pair = nb::cast<nb::tuple>(item);
      if (pair[1].is_none()) continue;
      const std::string name{name_in(pair[0])};
      Tensor tensor = borrow_array(pair[1]);
      if (!tensor.defined() || takes_containers(session))
        tensor = nb::cast<Tensor>(self.h.attr("_to_tensor")(pair[0], pair[1]));
      inputs.push_back({name, std::move(tensor)});
    }
    const std::vector<Index> wanted = positions(session, names);

    const Outputs outputs = without_gil(flag_of(terminate), [&](const RunOptions& options) {
      return session.run(inputs, options);
    });
    nb::list results;
    for (const Index position : wanted) {
      const Tensor& output = outputs[position];
      const nb::object array =
          output.type().is_plain() ? to_array(compat::unshared(output)) : nb::object{};
      results.append(array.is_valid() ? array : self.h.attr("_from_tensor")(Tensor{output}));
    }
    return results;
  }

 private:
  static bool takes_containers(const ClientSession& session) {
    return std::any_of(session.inputs().begin(), session.inputs().end(),
                       [](const ValueInfo& input) { return !input.type.is_tensor(); });
  }

  static std::string_view name_in(nb::handle name) {
    std::string_view found;
    if (!nb::try_cast(name, found)) fail("expected a name, found ", nb::inst_name(name).c_str());
    return found;
  }

  static std::vector<Index> positions(const ClientSession& session, nb::handle names) {
    const std::vector<ValueInfo>& all = session.outputs();
    std::vector<Index> found;
    if (nb::isinstance<nb::str>(names)) fail("expected a list of output names, found one string");
    for (const nb::handle item : names.is_none() ? nb::tuple{} : nb::borrow(names)) {
      const std::string_view name = name_in(item);
      found.push_back(std::find_if(all.begin(), all.end(),
                                   [&](const ValueInfo& output) { return output.name == name; }) -
                      all.begin());
      if (found.back() == std::ssize(all))
        fail("the model has no output ", Quoted{name},
             "; for a value inside it, call SessionOptions.add_output");
    }
    for (Index i = 0, count = found.empty() ? std::ssize(all) : 0; i < count; ++i)
      found.push_back(i);
    return found;
  }

  std::shared_ptr<const ClientSession> session_;
  std::shared_ptr<Profile> profile_;
};

// `IOBinding` has the lock that keeps each of these to one thread at a time.
void define_binding(nb::module_& module) {
  nb::class_<Binding>{module, "Binding"}
      .def("set_input", [](Binding& self, std::string_view name,
                           const Tensor& value) { self.set_input(name, value); })
      .def("carry", [](Binding& self, std::string_view output,
                       std::string_view input) { self.carry(output, input); })
      .def("carry_caches", [](Binding& self, Index batch) { self.carry_caches(batch); })
      .def("cache_length", &Binding::cache_length)
      .def("rewind", &Binding::rewind)
      .def("fork", &Binding::fork)
      .def("output",
           [](const Binding& self, std::string_view name) { return Tensor{self.output(name)}; })
      .def(
          "run",
          [](Binding& self, Terminate* terminate) {
            without_gil(flag_of(terminate), [&](const RunOptions& options) { self.run(options); });
          },
          "run_options"_a.none());
}

}  // namespace

void define_sessions(nb::module_& module) {
  nb::class_<Terminate>{module, "Terminate"}
      .def(nb::init<>{})
      .def_prop_rw(
          "terminate", [](const Terminate& self) { return self.flag.load(); },
          [](Terminate& self, bool value) { self.flag = value; });
  define_binding(module);
  nb::class_<Runner>{module, "Runner"}
      .def(nb::init<>{})
      .def("run", Runner::run, "output_names"_a.none(), "input_feed"_a,
           "run_options"_a.none() = nb::none(),
           "Gives the named outputs, or with None, all of them.")
      .def("_open", &Runner::open)
      .def("_bind",
           [](const Runner& self) {
             Binding binding = self.session()->session.bind();
             std::vector<NamedTensor> omissible;
             self.session()->rules.complete(omissible);
             for (const NamedTensor& input : omissible) binding.set_input(input.name, input.tensor);
             return binding;
           })
      .def("_fitted", [](const Runner& self, std::string_view name,
                         const Tensor& given) { return self.session()->rules.fitted(name, given); })
      .def("_end_profile", &Runner::end_profile)
      .def("_ports", [](const Runner& self) {
        const ClientSession& session = *self.session();
        return nb::make_tuple(describe(session.inputs()),
                              describe(session.overridable_initializers()),
                              describe(session.outputs()));
      });
}

}  // namespace tenon::python
