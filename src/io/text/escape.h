#pragma once

#include <string>
#include <string_view>

namespace moblur {

// Writes control characters as \xNN, so that a name cannot inject an escape sequence or a log line.
std::string escape_controls(std::string_view text);

// One word for a POSIX shell, in single quotes.
std::string quote_for_shell(std::string_view text);

}  // namespace moblur
