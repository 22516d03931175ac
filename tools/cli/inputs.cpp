#include "inputs.hpp"

#include <random>
#include <tenon/core/file.hpp>
#include <tenon/core/memory_limit.hpp>
#include <tenon/core/numbers.hpp>

#include "input_files.hpp"
#include "input_folder.hpp"
#include "setup.hpp"

namespace tenon::cli {
namespace {

// Floats are seeded noise. Integers are 1, which is a valid mask, token and size alike.
Tensor make_up(const ValueInfo& input, const Shape& shape) {
  Tensor tensor{input.type, shape};
  if (!input.type.is_plain()) return tensor;
  std::memset(tensor.mutable_data(), 0, tensor.bytes());
  std::mt19937 generator{1};
  std::normal_distribution<float> noise;
  with_number_type(input.type, [&]<class T>(T) {
    for (T& value : tensor.mutable_view<T>())
      value = ConvertTo<T>{}(std::integral<T> ? 1 : noise(generator));
  });
  return tensor;
}

// A free dimension takes the size that a given input has for its name, or else 1.
Shape likely_shape(const Session& session, const ValueInfo& input,
                   const std::vector<NamedTensor>& given) {
  if (!input.type.is_tensor()) return {};
  if (!input.dimensions)
    fail("input ", Quoted{input.name}, " has no declared rank: give it with --shape or --input");
  Shape shape;
  for (const Dimension& dimension : *input.dimensions) {
    Index size = dimension.is_fixed() ? dimension.size : 1;
    for (std::size_t i = 0; i < given.size() && !dimension.name.empty(); ++i) {
      const ValueInfo* other = find_input(session, given[i].name);
      if (other == nullptr || !other->dimensions || !other->accepts(given[i].tensor.shape()))
        continue;
      for (Index axis = 0; axis < given[i].tensor.shape().rank(); ++axis) {
        if ((*other->dimensions)[axis].name == dimension.name) size = given[i].tensor.shape()[axis];
      }
    }
    shape.push_back(size);
  }
  return shape;
}

}  // namespace

Shape parse_shape(std::string_view spelling) {
  Shape shape;
  for (std::string_view rest = spelling; !rest.empty();) {
    const std::string_view digits = rest.substr(0, rest.find_first_of("x,"));
    Index dim = 0;
    if (!detail::parse_number(digits, dim) || dim < 0 || rest.size() == digits.size() + 1) {
      throw UsageError{text("--shape takes dimensions such as 1x128, found ", Quoted{spelling})};
    }
    shape.push_back(dim);
    rest.remove_prefix(std::min(rest.size(), digits.size() + 1));
  }
  return shape;
}

std::vector<NamedTensor> gather_inputs(const Session& session, const InputFlags& flags,
                                       std::vector<NamedTensor> inputs) {
  // A model can declare inputs of any size.
  const detail::Budget budget{detail::memory_limit(session.config())};
  const InputFolder folder =
      flags.folder.empty() ? InputFolder{} : read_input_folder(session, flags.folder);
  const auto replace = [&](const std::string& name, const Tensor& value) {
    std::erase_if(inputs, [&](const NamedTensor& input) { return input.name == name; });
    inputs.push_back({name, value});
  };
  for (const NamedTensor& input : folder.inputs) replace(input.name, input.tensor);
  for (const std::string& argument : flags.shapes) {
    const auto [name, spelling] = split_assignment("--shape", "NAME=1x128", argument);
    const Shape shape = parse_shape(spelling);
    const ValueInfo* input = find_input(session, name);
    // An unknown name is passed on, so that the session reports it.
    replace(name, input == nullptr ? Tensor{} : make_up(*input, shape));
  }
  for (const std::string& argument : flags.files) {
    for (const NamedTensor& input : read_input_argument(session, argument))
      replace(input.name, input.tensor);
  }
  const std::vector<NamedTensor> given = inputs;
  for (const ValueInfo& input : session.inputs()) {
    const auto is_it = [&](const NamedTensor& one) { return one.name == input.name; };
    if (std::any_of(given.begin(), given.end(), is_it)) continue;
    // Noise must not stand in for a file that has only been misnamed.
    if (!flags.folder.empty() && (folder.inputs.empty() || !folder.stray_file.empty())) {
      fail(detail::quoted_path(flags.folder), ": missing input ", Quoted{input.name},
           "; expected a file named after it, or input_N.pb, found ",
           folder.stray_file.empty() ? "none" : text(Quoted{folder.stray_file}));
    }
    if (flags.make_up)
      inputs.push_back({input.name, make_up(input, likely_shape(session, input, given))});
  }
  return inputs;
}

Binding bind_inputs(const Session& session, const std::vector<NamedTensor>& inputs) {
  Binding binding = session.bind();
  for (const NamedTensor& input : inputs) binding.set_input(input.name, input.tensor);
  return binding;
}

}  // namespace tenon::cli
