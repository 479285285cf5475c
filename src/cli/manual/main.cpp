#include <cstdio>
#include <fstream>
#include <sstream>

#include "cli/manual/manual.h"
#include "io/files/atomic_file.h"

namespace moblur::manual {
namespace {

void run(const std::vector<std::string>& arguments) {
  const std::string mode = arguments.size() == 2 ? arguments[0] : "";
  if (mode != "--check" && mode != "--update" && mode != "--completion") {
    throw Error("usage: moblur_manual --check PAGE | --update PAGE | --completion DIRECTORY");
  }
  const cli::Invocations all = cli::make_invocations();
  const std::filesystem::path path = arguments[1];
  if (mode == "--completion") {
    write_atomically(make_encoded_file(path / "moblur", make_bash_completion(all)));
    write_atomically(make_encoded_file(path / "_moblur", make_zsh_completion(all)));
    write_atomically(make_encoded_file(path / "moblur.fish", make_fish_completion(all)));
    return;
  }
  std::ostringstream page;
  page << std::ifstream(path).rdbuf();
  const std::string refreshed = update_man_page(page.str(), all);
  if (refreshed == page.str()) return;
  if (mode == "--check") {
    throw Error(path.string() +
                " differs from --help. Refresh it: cmake --build build --target update-manual");
  }
  write_atomically(make_encoded_file(path, refreshed));
}

}  // namespace
}  // namespace moblur::manual

int main(int argc, char** argv) {
  try {
    moblur::manual::run({argv + 1, argv + argc});
    return 0;
  } catch (const std::exception& failure) {
    std::fputs(failure.what(), stderr);
    std::fputc('\n', stderr);
    return 1;
  }
}
