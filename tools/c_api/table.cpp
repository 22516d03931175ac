// The table of entries, and the statuses that they return.
#include <array>
#include <cstdio>
#include <tenon/c_api.hpp>
#include <tenon/core/build.hpp>

#include "objects.hpp"

namespace tenon::c_api {
namespace {

KernelTable (*table_of_engine)() = nullptr;
std::vector<ProviderKind> (*providers_of_engine)() = nullptr;

// The status for when there is no memory to make another. It is never freed.
OrtStatus* out_of_memory() {
  static OrtStatus status{ORT_FAIL, "out of memory"};
  return &status;
}

OrtErrorCode code_of(ErrorCode code) {
  switch (code) {
    case ErrorCode::invalid_argument: return ORT_INVALID_ARGUMENT;
    case ErrorCode::invalid_model: return ORT_INVALID_GRAPH;
    case ErrorCode::unsupported: return ORT_NOT_IMPLEMENTED;
    case ErrorCode::file: return ORT_NO_SUCHFILE;
    case ErrorCode::provider: return ORT_EP_FAIL;
    default: return ORT_FAIL;
  }
}

// A newer client's table is longer than this header's. The extra entries fail with their number,
// since their names are unknown.
constexpr std::size_t known_entries = sizeof(OrtApi) / sizeof(void*);
constexpr std::size_t newer_entries = 128;

template <std::size_t Number>
OrtStatus* refuse_newer() noexcept {
  std::array<char, 80> message{};
  std::snprintf(message.data(), message.size(), "tenon does not implement entry %zu of OrtApi",
                Number);
  return make_status(ORT_NOT_IMPLEMENTED, message.data());
}

// An entry that cannot return a status gives null or zero.
template <class Name, class Result, class... Arguments>
constexpr auto refusal(Result (* /*like*/)(Arguments...)) {
  return +[](Arguments... /*arguments*/) noexcept -> Result {
    if constexpr (std::same_as<Result, OrtStatus*>) {
      return make_status(ORT_NOT_IMPLEMENTED, Name{}());
    } else {
      return Result();
    }
  };
}

template <class Entry, class Name>
void refuse(Entry& entry, Name /*message*/) {
  entry = refusal<Name>(Entry{});
}

void define_statuses(OrtApi& api) {
  api.CreateStatus = [](OrtErrorCode code, const char* message) noexcept {
    return make_status(code, message == nullptr ? "" : message);
  };
  api.GetErrorCode = [](const OrtStatus* status) noexcept {
    return status == nullptr ? ORT_OK : status->code;
  };
  api.GetErrorMessage = [](const OrtStatus* status) noexcept {
    return status == nullptr ? "" : status->message.c_str();
  };
  api.ReleaseStatus = [](OrtStatus* status) {
    if (status != out_of_memory()) delete status;
  };
  api.GetBuildInfoString = []() noexcept -> const char* {
    static const std::string info = text("tenon ", version);
    return info.c_str();
  };
}

struct Table {
  Table() {
    [&]<std::size_t... I>(std::index_sequence<I...>) {
      newer = {refuse_newer<known_entries + I>...};
    }(std::make_index_sequence<newer_entries>{});
#include <refusals.inc>
    for (const auto define_part :
         {define_statuses, define_memory, define_type_info, define_values, define_strings,
          define_options, define_sessions, define_metadata, define_runs})
      define_part(api);
  }

  OrtApi api{};
  std::array<OrtStatus* (*)(), newer_entries> newer{};
};

}  // namespace

KernelTable engine_table() { return table_of_engine(); }
std::vector<ProviderKind> engine_providers() { return providers_of_engine(); }

OrtStatus* make_status(OrtErrorCode code, const char* message) noexcept {
  try {
    return new OrtStatus{code, message};
  } catch (const std::bad_alloc&) {
    return out_of_memory();
  }
}

OrtStatus* current_status() noexcept {
  try {
    throw;
  } catch (const Error& error) {
    return make_status(code_of(error.code()), error.what());
  } catch (const std::bad_alloc&) {
    return out_of_memory();
  } catch (const std::exception& error) {
    return make_status(ORT_RUNTIME_EXCEPTION, error.what());
  } catch (...) {
    return make_status(ORT_RUNTIME_EXCEPTION, "an operator threw an unknown exception");
  }
}

}  // namespace tenon::c_api

const OrtApiBase* tenon::detail::ort_api_base(KernelTable (*table)(),
                                              std::vector<ProviderKind> (*providers)()) {
  static const OrtApiBase base = [&] {
    c_api::table_of_engine = table;
    c_api::providers_of_engine = providers;
    // The table only grows at its end, so one serves every version.
    return OrtApiBase{[](std::uint32_t /*version*/) noexcept -> const OrtApi* {
                        static const c_api::Table entries;
                        return &entries.api;
                      },
                      []() noexcept { return compat::ort_version; }};
  }();
  return &base;
}
