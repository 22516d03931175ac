// The types of the classifier's one input and one output, whatever their names.
#pragma once

#include <Classifier.hpp>

auto only_member(const auto& ports) {
  const auto& [view] = ports;
  return view;
}

using Image = decltype(only_member(std::declval<Classifier::Inputs>()));
using Scores = decltype(only_member(std::declval<Classifier::Outputs>()));
