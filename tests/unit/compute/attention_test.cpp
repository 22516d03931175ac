#include <tenon/compute/attention/grouped_attention.hpp>

#include "support.hpp"

namespace tenon::tests {
namespace {

struct Problem {
  compute::GroupedSizes sizes;
  Index keys;
  DataType stored = type_of<float>;
  Index window = 1000;
  float softcap = 0;
  Index padded = 0;  // keys at the first item's start
  float penalty = -inf;
  bool has_mask = false;
};

class Inputs {
 public:
  explicit Inputs(const Problem& problem)
      : p_{problem},
        s_{problem.sizes},
        q_{guarded({s_.items, s_.heads * s_.group, s_.steps, s_.depth}, 1)},
        k_{guarded({s_.items, s_.heads, p_.keys, s_.depth}, 2, p_.stored)},
        v_{guarded({s_.items, s_.heads, p_.keys, s_.values}, 3, p_.stored)},
        mask_{guarded({1, s_.heads * s_.group, s_.steps, p_.keys}, 4)},
        padding_{tabulate(
            {s_.items, 1, 1, p_.keys},
            [&](const Position& at) { return at[0] > 0 || at[3] >= p_.padded ? 1 : 0; },
            type_of<Index>)} {}

  Shape output_shape() const { return {s_.items, s_.heads * s_.group, s_.steps, s_.values}; }

  Tensor expected() const {
    std::vector<float> y;
    const std::vector<float> k = converted(k_, type_of<float>).to_vector<float>();
    const std::vector<float> v = converted(v_, type_of<float>).to_vector<float>();
    for (Index row = 0; row < q_.size() / s_.depth; ++row) {
      const Index first_key = row / s_.steps / s_.group * p_.keys;
      const std::vector<double> weights = weights_of(row, &k[first_key * s_.depth]);
      for (Index i = 0; i < s_.values; ++i) {
        double sum = 0;
        for (Index key = 0; key < p_.keys; ++key)
          sum += weights[key] * v[(first_key + key) * s_.values + i];
        y.push_back(static_cast<float>(sum));
      }
    }
    return floats(output_shape(), y);
  }

  Tensor computed(const Cpu& cpu, const Threads& threads) const {
    Tensor y = testing::guarded_like(Tensor{type_of<float>, output_shape()});
    const auto range = [&](Index, Index step) { return range_of(step); };
    compute::GroupedWork work{s_,
                              p_.keys,
                              range,
                              {q_.view<float>().data(), q_.shape().strides()},
                              {k_.data(), k_.shape().strides()},
                              {v_.data(), v_.shape().strides()},
                              {y.mutable_view<float>().data(), y.shape().strides()},
                              scale,
                              p_.softcap};
    if (p_.has_mask)
      work.mask = {mask_.view<float>().data(), broadcast_strides(mask_.shape(), mask_.shape())};
    work.padding = {padding_.data(), padding_.shape().strides()};
    work.padding_bytes = 8;
    work.penalty = p_.penalty;
    const testing::GuardedBytes scratch{
        4 * compute::GroupedAttention::scratch_floats(s_, threads.count())};
    compute::GroupedAttention{cpu, p_.stored}(threads, work,
                                              reinterpret_cast<float*>(scratch.data()));
    return y;
  }

 private:
  static constexpr float scale = 0.5F;

  static Tensor guarded(const Shape& shape, int seed, DataType type = type_of<float>) {
    return testing::guarded_copy(noise(shape, seed, -2, 2, type));
  }

  compute::KeyRange range_of(Index step) const {
    const Index end = p_.keys - s_.steps + step + 1;
    return {end - p_.window, end};
  }

  std::vector<double> weights_of(Index row, const float* k) const {
    const Index rows_of_item = s_.heads * s_.group * s_.steps;
    const compute::KeyRange range = range_of(row % s_.steps);
    const float* q = q_.view<float>().data() + row * s_.depth;
    std::vector<double> weights;
    for (Index key = 0; key < p_.keys; ++key) {
      double score = 0;
      for (Index i = 0; i < s_.depth; ++i) score += scale * q[i] * k[key * s_.depth + i];
      if (p_.softcap > 0) score = std::tanh(score / p_.softcap) * p_.softcap;
      if (p_.has_mask) score += mask_.view<float>()[row % rows_of_item * p_.keys + key];
      const bool is_seen =
          key >= range.begin && key < range.end && (row >= rows_of_item || key >= p_.padded);
      weights.push_back(is_seen ? score : score + p_.penalty);
    }
    const double peak = *std::max_element(weights.begin(), weights.end());
    double total = 0;
    for (double& weight : weights) total += weight = peak == -inf ? 0 : std::exp(weight - peak);
    for (double& weight : weights) weight /= total == 0 ? 1 : total;
    return weights;
  }

  Problem p_;
  compute::GroupedSizes s_;
  Tensor q_;
  Tensor k_;
  Tensor v_;
  Tensor mask_;
  Tensor padding_;
};

TEST_CASE("a key whose score outweighs its finite mask is not skipped") {
  for (const Isa isa : usable_isas()) {
    for (const Index steps : {1, 9}) {
      for (const bool by_mask : {false, true}) {
        // The scores are 60,000 - 65,504 for the masked key, and -20,000 for the other.
        const Tensor k = converted(floats({2}, {300, -100}), type_of<Float16>);
        const Tensor v = converted(floats({2}, {2, 1}), type_of<Float16>);
        const std::array<float, 2> mask{-65504, 0};
        const float q = 200;
        std::vector<float> y(steps);
        const auto range = [&](Index, Index) { return compute::KeyRange{by_mask ? 0 : 1, 2}; };
        compute::GroupedWork work{{1, 1, 1, steps, 1, 1},
                                  2,
                                  range,
                                  {&q, {0, 0, 0, 1}},
                                  {k.data(), {0, 0, 1, 1}},
                                  {v.data(), {0, 0, 1, 1}},
                                  {y.data(), {0, 0, 1, 1}},
                                  1};
        if (by_mask) work.mask = {mask.data(), {0, 0, 0, 1}};
        if (!by_mask) work.penalty = mask[0];
        const Buffer scratch{4 * compute::GroupedAttention::scratch_floats(work.sizes, 1)};
        compute::GroupedAttention{select_cpu(isa), type_of<Float16>}({}, work, scratch.as<float>());
        CHECK(y == std::vector<float>(steps, 2));
      }
    }
  }
}

TEST_CASE("a key whose mask makes up for its penalty is not skipped") {
  for (const Isa isa : usable_isas()) {
    for (const Index steps : {1, 9}) {
      const std::array<float, 2> zeros{};
      const std::array<float, 2> v{3, 1};
      const std::array<float, 2> mask{2e9F, 0};
      std::vector<float> y(steps);
      const auto range = [](Index, Index) { return compute::KeyRange{1, 2}; };
      compute::GroupedWork work{{1, 1, 1, steps, 1, 1},
                                2,
                                range,
                                {zeros.data(), {0, 0, 0, 1}},
                                {zeros.data(), {0, 0, 1, 1}},
                                {v.data(), {0, 0, 1, 1}},
                                {y.data(), {0, 0, 1, 1}},
                                1};
      work.mask = {mask.data(), {0, 0, 0, 1}};
      work.penalty = -mask[0];
      const Buffer scratch{4 * compute::GroupedAttention::scratch_floats(work.sizes, 1)};
      compute::GroupedAttention{select_cpu(isa), type_of<float>}({}, work, scratch.as<float>());
      CHECK(y == std::vector<float>(steps, 2));
    }
  }
}

TEST_CASE("grouped attention, for few rows and for many") {
  constexpr DataType single = type_of<float>;
  constexpr float least = std::numeric_limits<float>::lowest();
  ThreadPool pool{3};
  for (const Problem& problem : std::initializer_list<Problem>{
           {{1, 2, 3, 1, 64, 64}, 1100, type_of<Float16>, 2000},
           {{2, 1, 7, 1, 16, 80}, 131, type_of<BFloat16>, 70},
           {{1, 1, 66, 1, 5, 3}, 67, type_of<Float16>},
           {{2, 2, 2, 3, 19, 71}, 65, single, 1000, 1.5F, 64, least, true},
           {{1, 2, 1, 1, 32, 32}, 1, type_of<std::int8_t>},
           {{1, 2, 3, 45, 17, 7}, 130, type_of<Float16>},
           {{2, 1, 2, 75, 8, 13}, 75, single, 9, 0, 11},
           {{2, 1, 1, 70, 8, 8}, 70, single, 1000, 0, 5, least},
           {{1, 1, 4, 9, 33, 1}, 200, type_of<BFloat16>, 100, 3, 0, -inf, true}}) {
    const Inputs inputs{problem};
    const Tensor expected = inputs.expected();
    for (const Isa isa : usable_isas()) {
      INFO(text(isa, " ", expected.shape(), " ", problem.keys));
      const Tensor alone = inputs.computed(select_cpu(isa), {});
      CHECK_NOTHROW(expect_close(alone, expected, {2e-5}));
      CHECK(inputs.computed(select_cpu(isa), Threads{&pool}).to_vector<float>() ==
            alone.to_vector<float>());
    }
  }
}

}  // namespace
}  // namespace tenon::tests
