// The node that stands for a provider's part, in the graph that the CPU runs.
#pragma once

#include <tenon/kernel/engine.hpp>
#include <tenon/runtime/provider_interface.hpp>

namespace tenon::detail {

struct PartitionOperator {
  static constexpr Arg any_values = Arg::variadic | Arg::heterogeneous;
  // It is marked random so that no pass evaluates it.
  static constexpr auto schema =
      tenon::schema("Partition", opsets(1, 1), domain(internal_domain),
                    input("inputs", "V", any_values | Arg::optional),
                    output("outputs", "V", any_values | Arg::late), constraint("V", all_types),
                    required_attribute<Tensor>("part"), Trait::random);
  static constexpr auto shape = no_shapes;

  static bool is(const Node& node) {
    return node.domain == internal_domain && node.op_type == schema.view().name;
  }

  // An empty tensor carries the part, as the owner of its elements. A model that has such a node of
  // its own is refused before anything reads this.
  static Attribute carrying(const std::shared_ptr<const PlacedPart>& part) {
    return {"part", Tensor::adopt(type_of<std::uint8_t>, {0}, nullptr, part)};
  }
  static const PlacedPart& part_in(const Attributes& attributes) {
    return *static_cast<const PlacedPart*>(
        read_attribute<Tensor>(attributes, "part").owner().get());
  }

  class Kernel {
   public:
    explicit Kernel(const KernelInfo& info) : part_{part_in(info.attributes())} {}

    void run(RunContext& /*context*/, Variadic<In<Any>> inputs,
             Variadic<LateOut<Any>> outputs) const {
      std::vector<Tensor> given(part_.inputs.size());
      for (Index i = 0; i < std::ssize(given); ++i) given[i] = inputs[i].borrow();
      std::vector<Tensor> results(outputs.size());
      for (Index i = 0; i < outputs.size(); ++i) results[i] = std::move(outputs[i].tensor());
      part_.partition->run(given, results);
      for (Index i = 0; i < outputs.size(); ++i) {
        if (results[i].type() != outputs[i].type()) {
          fail("output ", Quoted{part_.outputs[i]}, " must be ", outputs[i].type(),
               ", but the provider gave ", results[i].type());
        }
        outputs[i].tensor() = results[i].borrowed() ? results[i].clone() : std::move(results[i]);
      }
    }

   private:
    const PlacedPart& part_;
  };
};

}  // namespace tenon::detail
