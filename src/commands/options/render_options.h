#pragma once

#include "commands/options/options.h"
#include "passes/load.h"

// The option groups of commands that read renders. Each starts its own heading.
namespace moblur {

// As declare_input, for a command that takes a render saved as one sequence per pass.
void declare_render(Options& options, passes::InputOptions& input);
void declare_transfer(Options& options, std::optional<Transfer>& transfer);
// Declares the options that select the beauty, depth and vectors, and their encoding.
void declare_passes(Options& options, passes::InputOptions& input);

// Declares --include and --exclude, and --cryptomatte if `with_cryptomatte`.
void declare_layers(Options& options, passes::LayerChoices& layers, bool with_cryptomatte = true);

// These two join the current heading.
void declare_keep(Options& options, passes::Keep& keep);
void declare_compression(Options& options, std::string& compression);

}  // namespace moblur
