#pragma once

#include <optional>
#include <string>

#include "moblur/frame.h"
#include "passes/layout.h"

namespace moblur::passes {

// Returns the Cryptomatte that `layer` belongs to: "crypto_object" for "crypto_object01".
std::optional<std::string> find_cryptomatte_name(const Layer& layer, const FileLayout& file);
// Returns the prefix of that Cryptomatte's attributes, such as "cryptomatte/542cafa/".
std::optional<std::string> find_cryptomatte_key(const Layer& layer, const FileLayout& file);

// Properties of a layer's sampled values. If none is set, its header and name decide its class.
struct LayerStatistics {
  bool is_beauty_summand = false;     // it sums with other layers to the beauty
  bool is_bounded_by_beauty = false;  // it lies between 0 and the beauty
  bool is_signed = false;             // as positions and normals are
  bool has_ids = false;               // integers or hashes
};

// Whether `layer` is neither radiance nor coverage. docs/layers.md has the precedence of the rules.
bool is_data(const Layer& layer, const FileLayout& file, const LayerStatistics& statistics = {});
// Whether `layer` is alone in a part that is marked as data. False for mattes and mist, which are
// filtered.
bool is_marked_as_data(const Layer& layer, const FileLayout& file);

// Returns the component of `channel` in a non-data layer, or nullopt if the channel is data.
std::optional<Component> guess_component(const Layer& layer, const LayerChannel& channel);

}  // namespace moblur::passes
