#include "provider.hpp"

#include <list>
#include <mutex>
#include <tenon/core/options.hpp>
#include <tenon/runtime/provider.hpp>

#include "operators.hpp"
#include "pipeline.hpp"

namespace xnnpack {
namespace {

// XNNPACK's runtimes have fixed shapes and serve one run at a time, so a few are kept.
class Partition final : public tenon::Partition {
 public:
  Partition(tenon::Graph graph, const tenon::ProviderContext& context)
      : graph_{std::move(graph)},
        context_{context},
        threads_{
            tenon::Threads{context.executor.get(), context.config[tenon::options::flush_denormals]}
                .at_most(context.threads)} {}

  // Gets ready for the first run, if the graph fixes its shapes.
  void prepare() const {
    std::vector<Tensor> stand_ins;
    for (const tenon::ValueId id : graph_.inputs) {
      const std::optional<Shape> shape = graph_.values[id].fixed_shape();
      if (!shape || graph_.values[id].type != tenon::type_of<float>) return;
      stand_ins.push_back(Tensor::adopt(tenon::type_of<float>, *shape, nullptr, nullptr));
    }
    give_back(take(stand_ins));
  }

  void run(std::span<const Tensor> inputs, std::span<Tensor> outputs) const override {
    try {
      for (const Tensor& input : inputs) {
        if (input.type() == tenon::type_of<float>) require_finite(input);
      }
      Ready ready = take(inputs);
      ready.pipeline.run(inputs, outputs);
      for (const Tensor& output : outputs) require_finite(output);
      give_back(std::move(ready));
    } catch (const Unsupported& reason) {
      on_cpu(reason.what()).run(inputs, outputs);
    }
  }

 private:
  struct Ready {
    std::vector<Index> key;
    Pipeline pipeline;
  };
  static constexpr std::size_t most_idle = 4;

  Ready take(std::span<const Tensor> inputs) const {
    std::vector<Index> key;
    for (const Tensor& input : inputs) {
      key.push_back(input.shape().rank());
      key.insert(key.end(), input.shape().begin(), input.shape().end());
      if (input.type() == tenon::type_of<Index>)
        std::copy_n(input.view<Index>().data(), input.size(), std::back_inserter(key));
    }
    std::unique_lock lock{mutex_};
    const auto found =
        std::find_if(idle_.begin(), idle_.end(), [&](const Ready& one) { return one.key == key; });
    if (found != idle_.end()) {
      Ready ready = std::move(*found);
      idle_.erase(found);
      return ready;
    }
    lock.unlock();
    return {std::move(key), {lower(graph_, inputs), threads_}};
  }

  void give_back(Ready ready) const {
    const std::lock_guard lock{mutex_};
    idle_.push_front(std::move(ready));
    if (idle_.size() > most_idle) idle_.pop_back();
  }

  const tenon::Partition& on_cpu(const char* reason) const {
    const std::lock_guard lock{mutex_};
    if (on_cpu_ == nullptr) on_cpu_ = tenon::make_cpu_partition(graph_, context_, reason);
    return *on_cpu_;
  }

  tenon::Graph graph_;
  const tenon::ProviderContext& context_;
  tenon::Threads threads_;
  mutable std::mutex mutex_;
  mutable std::list<Ready> idle_;
  mutable std::unique_ptr<tenon::Partition> on_cpu_;
};

class Provider final : public tenon::Provider {
 public:
  explicit Provider(const tenon::ProviderContext& context) : context_{context} {
    if (xnn_initialize(nullptr) != xnn_status_success)
      tenon::fail("XNNPACK does not run on this processor");
  }

  bool supports(const tenon::Graph& graph, const tenon::Node& node) const override {
    return can_lower(graph, node);
  }

  std::unique_ptr<tenon::Partition> compile(tenon::Graph part) override {
    try {
      auto partition = std::make_unique<Partition>(part, context_);
      partition->prepare();
      return partition;
    } catch (const Unsupported& reason) {
      return tenon::make_cpu_partition(std::move(part), context_, reason.what());
    }
  }

 private:
  const tenon::ProviderContext& context_;
};

}  // namespace

tenon::ProviderKind kind() {
  // NOLINTNEXTLINE(performance-unnecessary-value-param): `choose` takes it so
  return {"xnnpack", {}, [](tenon::ConfigOptions /*config*/) {
            return tenon::make_provider<Provider>("xnnpack");
          }};
}

}  // namespace xnnpack
