#pragma once

#include <tenon/compute/map.hpp>
#include <tenon/compute/math/normalize.hpp>
#include <tenon/kernel/operator.hpp>

namespace tenon::ops::inline TENON_ABI {

// Before opset 14, a node asks for training by having all five outputs.
struct BatchNormalization {
  static constexpr auto schema = tenon::schema(
      "BatchNormalization", opsets(7, newest_opset), input("X", "T", Arg::reusable),
      input("scale", "T", Arg::converted), input("B", "T", Arg::converted),
      input("input_mean", "T", Arg::converted), input("input_var", "T", Arg::converted),
      output("Y", "T"), output("running_mean", "T", Arg::optional),
      output("running_var", "T", Arg::optional), output("saved_mean", "T", Arg::optional),
      output("saved_var", "T", Arg::optional), constraint("T", float_types),
      attribute<float>("epsilon"), attribute<float>("momentum"), attribute<bool>("training_mode"),
      attribute<bool>("spatial"));
  static constexpr auto built_for = kernel_types(native_float_types);

  // With spatial = 0, of opsets 7 and 8, every position in an image is a channel.
  static Shape channels(const ShapedNode& node) {
    const Shape& x = node.shape(0);
    if (x.rank() == 1) return {1};
    return Shape{x.dims(1, node.attribute("spatial", true) ? 2 : x.rank())};
  }

  static bool trains(const NodeView& node) {
    return node.attribute("training_mode", node.has_output(3) || node.has_output(4));
  }

  static void shape(ShapeContext& node) {
    if (node.is_symbolic() && !node.has_output(1) && !node.has_output(2))
      return same_shape_as_input(node);
    const Shape& x = node.shape(0);
    expect_least_rank("X", x, 1);
    for (Index i = 1; i < node.input_count(); ++i)
      expect_shape(schema.view().inputs[i].name, node.shape(i), channels(node));
    if ((node.has_output(1) || node.has_output(2)) && !trains(node)) {
      fail("the running statistics are outputs only with training_mode = 1");
    }
    node.set_output(0, x);
    for (Index i = 1; i < node.output_count(); ++i) node.set_output(i, channels(node));
  }

  template <class T>
  struct Normalize {
    T mean;
    T factor;
    T bias;

    auto operator()(auto x) const { return fma(x - mean, factor, bias); }
  };

  // The same for whole images. `by` holds a row of means, one of factors and one of biases.
  struct NormalizeImages {
    template <class V>
    static void run(const compute::Lane<V>* by, const compute::Lane<V>* x, compute::Lane<V>* y,
                    Index images, Index width) {
      for (Index first = 0; first < images * width; first += width) {
        compute::for_each_vector<V>(width, [&](Index i, auto access) {
          const V centred = access.load(x + first + i) - access.load(by + i);
          access.store(fma(centred, access.load(by + width + i), access.load(by + 2 * width + i)),
                       y + first + i);
        });
      }
    }
  };

  static Workload workload() {
    const Workload::Input channels = Workload::weights({64});
    return {{Shape{1, 64, 32, 32}, channels, channels, channels, channels}};
  }

  template <class T>
  class Kernel {
   public:
    explicit Kernel(const KernelInfo& info)
        : epsilon_{info.attribute("epsilon", 1e-5F)},
          momentum_{info.attribute("momentum", 0.9F)},
          training_{trains(info)},
          moments_{compute::resolve<compute::RowMoments, T>(info.cpu())},
          images_{compute::resolve<NormalizeImages, T>(info.cpu())},
          normalize_{info.cpu(), Normalize<T>{}} {
      info.report_variant(compute::vector_name<T>(info.cpu()));
    }

    // Where a channel is only a few elements of each image, vectors run across the channels.
    std::optional<Scratch<T>> plan(PlanContext& node) const {
      const Shape& x = node.shape(0);
      if (training_ || node.has_output(3) || node.has_output(4) || x.count() == 0 ||
          x.count() / x[0] / node.shape(1).count() >= 32)
        return {};
      return node.scratch<T>(3 * (x.count() / x[0]));
    }

    void run(RunContext& context, const std::optional<Scratch<T>>& plan, In<T> x, In<T> scale,
             In<T> bias, In<T> mean, In<T> variance, Out<T> y, OptionalOut<T> running_mean,
             OptionalOut<T> running_variance, OptionalOut<T> saved_mean,
             OptionalOut<T> saved_variance) const {
      // An empty X may have a huge batch, so visit at most one of its images.
      const Index batch = x.size() > 0 ? x.shape()[0] : std::min<Index>(x.shape()[0], 1);
      const Index count = scale.size();
      const Index length = x.size() / std::max<Index>(batch * count, 1);
      if (plan) {
        const Index width = count * length;
        T* by = context.scratch(*plan);
        for (Index c = 0, i = 0; c < count; ++c) {
          const T factor = scale[c] / std::sqrt(variance[c] + epsilon_);
          for (; i < (c + 1) * length; ++i)
            std::tie(by[i], by[width + i], by[2 * width + i]) =
                std::tuple{mean[c], factor, bias[c]};
        }
        return context.threads().for_ranges(batch, width, [&](Index begin, Index end) {
          images_(by, &x[begin * width], &y[begin * width], end - begin, width);
        });
      }
      context.threads().for_ranges(count, batch * length, [&](Index begin, Index end) {
        for (Index c = begin; c < end; ++c) {
          const compute::Moments<T> used =
              training_ ? measure(x.data() + c * length, batch, count * length, length)
                        : compute::Moments<T>{mean[c], variance[c]};
          const Normalize<T> function{used.mean, scale[c] / std::sqrt(used.variance + epsilon_),
                                      bias[c]};
          for (Index image = 0; image < batch; ++image) {
            const Index at = (image * count + c) * length;
            normalize_.with(&function, Threads{}, x.data() + at, y.data() + at, length);
          }
          if (saved_mean) (*saved_mean)[c] = used.mean;
          if (saved_variance) (*saved_variance)[c] = used.variance;
          if (running_mean) (*running_mean)[c] = mean[c] * momentum_ + used.mean * (1 - momentum_);
          if (running_variance)
            (*running_variance)[c] = variance[c] * momentum_ + used.variance * (1 - momentum_);
        }
      });
    }

   private:
    // The variance of a channel is the mean of its images' variances plus the variance of their
    // means.
    compute::Moments<T> measure(const T* x, Index batch, Index stride, Index length) const {
      double mean = 0;
      double spread = 0;
      for (Index image = 0; image < batch; ++image) {
        compute::Moments<T> own{};
        moments_(x + image * stride, length, &own);
        const double step = own.mean - mean;
        mean += step / static_cast<double>(image + 1);
        spread += own.variance + step * (own.mean - mean);
      }
      return {static_cast<T>(mean), static_cast<T>(spread / static_cast<double>(batch))};
    }

    T epsilon_;
    T momentum_;
    bool training_;
    compute::RoutinePointer<compute::RowMoments, T> moments_;
    compute::RoutinePointer<NormalizeImages, T> images_;
    compute::Map<T> normalize_;
  };
};

}  // namespace tenon::ops::inline TENON_ABI
