// Uses the system's locales, whichever locale the process has set.
#pragma once

#ifdef _WIN32
#include <tenon/platform/windows/locale.ipp>
#else
#include <tenon/platform/posix/locale.ipp>
#endif
