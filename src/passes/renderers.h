#pragma once

#include <span>
#include <string_view>

#include "core/decode/encoding.h"
#include "passes/layout.h"

namespace moblur::passes {

// A renderer's pass names and encodings. Lists are space-separated, and pass names are normalized.
struct Renderer {
  std::string_view name;
  std::string_view attributes;  // patterns for header attributes that it writes
  std::string_view beauties;
  std::string_view depths;
  std::string_view vectors;
  VectorEncoding encoding;
  DepthMeaning depth = DepthMeaning::Z;
  // If false, the preset is an initial guess, to be measured.
  bool vectors_confirmed = false;
  bool depth_confirmed = false;
};

std::span<const Renderer> get_renderers();

// Throws Error for an unknown name.
const Renderer& find_renderer(std::string_view name);

// Whether `vectors` has one of the renderer's own vector pass names.
bool is_native_pass(const Renderer& renderer, const Layer& vectors);

struct RendererMatch {
  const Renderer* renderer = nullptr;
  // The user or the header names the renderer, and nothing suggests that the file was resaved.
  bool is_certain = false;
  std::string evidence;
};

// Identifies the writer of `file` from its attributes and the name of `vectors`, which may be null.
RendererMatch identify_renderer(const FileLayout& file, const Layer* vectors);

}  // namespace moblur::passes
