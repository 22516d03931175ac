#pragma once

#include <tenon/runtime/provider_choice.hpp>

namespace xnnpack {

tenon::ProviderKind kind();

}  // namespace xnnpack
