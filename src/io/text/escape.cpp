#include "io/text/escape.h"

#include <fmt/format.h>

namespace moblur {

std::string escape_controls(std::string_view text) {
  std::string escaped;
  for (std::size_t index = 0; index < text.size(); ++index) {
    int code = text[index] & 255;
    // U+0080 to U+009F are controls too.
    const bool is_c1 = code == 0xC2 && index + 1 < text.size() && (text[index + 1] & 0xE0) == 0x80;
    if (is_c1) code = text[++index] & 255;
    if (is_c1 || code < ' ' || code == 127) {
      escaped += fmt::format("\\x{:02x}", code);
    } else {
      escaped += text[index];
    }
  }
  return escaped;
}

std::string quote_for_shell(std::string_view text) {
  std::string quoted = "'";
  for (const char letter : text) quoted += letter == '\'' ? R"('\'')" : std::string(1, letter);
  return quoted + "'";
}

}  // namespace moblur
