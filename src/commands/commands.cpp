#include "commands/command.h"

namespace moblur {

// Each is defined in the file of its name.
std::unique_ptr<Command> make_blur_command();
std::unique_ptr<Command> make_inspect_command();
std::unique_ptr<Command> make_wedge_command();
std::unique_ptr<Command> make_dilate_command();
std::unique_ptr<Command> make_trail_command();
std::unique_ptr<Command> make_average_command();
std::unique_ptr<Command> make_discs_command();

std::vector<std::unique_ptr<Command>> make_commands() {
  std::vector<std::unique_ptr<Command>> commands;
  commands.push_back(make_blur_command());
  commands.push_back(make_inspect_command());
  commands.push_back(make_wedge_command());
  commands.push_back(make_dilate_command());
  commands.push_back(make_trail_command());
  commands.push_back(make_average_command());
  commands.push_back(make_discs_command());
  return commands;
}

}  // namespace moblur
