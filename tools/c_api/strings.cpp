// Tensors of strings.
#include "objects.hpp"

namespace tenon::c_api {
namespace {

// A string tensor always belongs to its `OrtValue` alone, so it may be written.
std::span<std::string> strings_of(const OrtValue& value) {
  const auto words = tensor_of(value).view<std::string>();
  return {const_cast<std::string*>(words.data()), static_cast<std::size_t>(words.size())};
}

std::string& string_at(const OrtValue& value, std::size_t position) {
  const std::span<std::string> words = strings_of(value);
  if (position >= words.size())
    fail("there are ", words.size(), " strings, so none is number ", position);
  return words[position];
}

std::size_t total_length(const OrtValue& value) {
  std::size_t total = 0;
  for (const std::string& word : strings_of(value)) total += word.size();
  return total;
}

char* buffer_for(std::size_t length, void* buffer, std::size_t size) {
  if (size < length) fail("the text needs ", length, " bytes, but the buffer has ", size);
  return items(static_cast<char*>(buffer), length).data();
}

}  // namespace

void define_strings(OrtApi& api) {
  define(api.FillStringTensor, [](OrtValue& value, const char* const* given, std::size_t count) {
    const std::span<std::string> words = strings_of(value);
    if (count != words.size()) fail("expected ", words.size(), " strings, found ", count);
    for (std::size_t i = 0; i < count; ++i) words[i] = &needed(items(given, count)[i]);
  });
  define(api.FillStringTensorElement,
         [](OrtValue& value, std::string_view word, std::size_t position) {
           string_at(value, position) = word;
         });
  define(api.GetResizedStringTensorElementBuffer,
         [](OrtValue& value, std::size_t position, std::size_t length, char*& out) {
           string_at(value, position).resize(length);
           out = string_at(value, position).data();
         });
  define(api.GetStringTensorDataLength,
         [](const OrtValue& value, std::size_t& out) { out = total_length(value); });
  define(api.GetStringTensorElementLength,
         [](const OrtValue& value, std::size_t position, std::size_t& out) {
           out = string_at(value, position).size();
         });
  define(api.GetStringTensorElement,
         [](const OrtValue& value, std::size_t size, std::size_t position, void* buffer) {
           const std::string& word = string_at(value, position);
           std::copy(word.begin(), word.end(), buffer_for(word.size(), buffer, size));
         });
  define(api.GetStringTensorContent, [](const OrtValue& value, void* buffer, std::size_t size,
                                        std::size_t* offsets, std::size_t count) {
    const std::span<std::string> words = strings_of(value);
    if (count != words.size()) fail("expected ", words.size(), " offsets, found ", count);
    char* const first = buffer_for(total_length(value), buffer, size);
    char* next = first;
    for (std::size_t i = 0; i < count; ++i) {
      items(offsets, count)[i] = next - first;
      next = std::copy(words[i].begin(), words[i].end(), next);
    }
  });
}

}  // namespace tenon::c_api
