#include "commands/text_wrap.h"

#include <ranges>
#include <utility>

#include "io/text/escape.h"

namespace moblur {

std::string wrap_text(const std::string& label, const std::vector<std::string>& pieces,
                      std::size_t column, std::size_t width) {
  std::string lines;
  std::string line = label;
  if (!label.empty() && label.size() + 2 > column) lines = std::exchange(line, "") + "\n";
  line.resize(column, ' ');
  for (const std::string& piece : pieces | std::views::transform(escape_controls)) {
    if (line.size() > column && line.size() + 1 + piece.size() > width) {
      lines += std::exchange(line, std::string(column, ' ')) + "\n";
    }
    line += (line.size() > column ? " " : "") + piece;
  }
  return lines + line + "\n";
}

}  // namespace moblur
