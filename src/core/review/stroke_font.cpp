#include "core/review/stroke_font.h"

#include <algorithm>
#include <array>
#include <sstream>
#include <string>

namespace moblur {
namespace {

// y runs from 0 at the cap line to 10 at the baseline. M x y starts a stroke, L x y draws a line,
// and Q cx cy x y a quadratic Bezier curve.
struct Glyph {
  std::string_view character;
  float width;
  const char* path;
};

constexpr float kCapitalHeight = 10;
constexpr float kGap = 2.9F;

constexpr auto kGlyphs = std::to_array<Glyph>({
    {" ", 2, ""},
    {"0", 5.6F, "M2.8 0 Q5.6 0 5.6 3.5 L5.6 6.5 Q5.6 10 2.8 10 Q0 10 0 6.5 L0 3.5 Q0 0 2.8 0"},
    {"1", 3.4F, "M0 2 L3 0 L3 10"},
    {"2", 5.6F, "M0.1 2.2 Q0.5 0 2.8 0 Q5.5 0 5.5 2.6 Q5.5 4 4.2 5.4 L0 10 L5.6 10"},
    {"3", 5.6F,
     "M0.2 1.9 Q0.7 0 2.8 0 Q5.3 0 5.3 2.4 Q5.3 4.8 2.4 4.8 Q5.6 4.8 5.6 7.4 Q5.6 10 2.8 10 "
     "Q0.5 10 0 8"},
    {"4", 6.2F, "M4.7 10 L4.7 0 L0 7.3 L6.2 7.3"},
    {"5", 5.6F,
     "M5.2 0 L0.8 0 L0.4 4.6 Q1.4 3.7 2.8 3.7 Q5.6 3.7 5.6 6.8 Q5.6 10 2.7 10 Q0.5 10 0 8.2"},
    {"6", 5.6F, "M4.4 0 Q0 0.4 0 6.6 Q0 10 2.8 10 Q5.6 10 5.6 7 Q5.6 4 2.8 4 Q0.4 4 0 6.6"},
    {"7", 5.6F, "M0 0 L5.6 0 L1.8 10"},
    {"8", 5.6F,
     "M2.8 4.7 Q0.3 4.7 0.3 2.4 Q0.3 0 2.8 0 Q5.3 0 5.3 2.4 Q5.3 4.7 2.8 4.7 Q0 4.7 0 7.4 "
     "Q0 10 2.8 10 Q5.6 10 5.6 7.4 Q5.6 4.7 2.8 4.7"},
    {"9", 5.6F, "M1.2 10 Q5.6 9.6 5.6 3.4 Q5.6 0 2.8 0 Q0 0 0 3 Q0 6 2.8 6 Q5.2 6 5.6 3.4"},
    {"A", 7, "M0 10 L3.5 0 L7 10 M1.1 7 L5.9 7"},
    {"B", 6,
     "M0 4.7 L3 4.7 Q5.6 4.7 5.6 2.4 Q5.6 0 3 0 L0 0 L0 10 L3.2 10 Q6 10 6 7.4 Q6 4.7 3 4.7"},
    {"C", 6.4F, "M6.4 2.2 Q5.8 0 3.3 0 Q0 0 0 4 L0 6 Q0 10 3.3 10 Q5.8 10 6.4 7.8"},
    {"D", 6.2F, "M0 0 L0 10 L2.6 10 Q6.2 10 6.2 6 L6.2 4 Q6.2 0 2.6 0 L0 0"},
    {"E", 5.4F, "M5.4 0 L0 0 L0 10 L5.4 10 M0 4.9 L4.7 4.9"},
    {"F", 5.2F, "M5.2 0 L0 0 L0 10 M0 5 L4.5 5"},
    {"G", 6.5F,
     "M6.4 2.2 Q5.8 0 3.3 0 Q0 0 0 4 L0 6 Q0 10 3.3 10 Q6.5 10 6.5 6.6 L6.5 5.3 L3.6 5.3"},
    {"H", 6.2F, "M0 0 L0 10 M6.2 0 L6.2 10 M0 4.9 L6.2 4.9"},
    {"I", 0.4F, "M0.2 0 L0.2 10"},
    {"J", 4.8F, "M4.8 0 L4.8 7.2 Q4.8 10 2.3 10 Q0.4 10 0 8"},
    {"K", 6, "M0 0 L0 10 M5.7 0 L0 6.4 M2.1 4.2 L6 10"},
    {"L", 5, "M0 0 L0 10 L5 10"},
    {"M", 8, "M0 10 L0 0 L4 8 L8 0 L8 10"},
    {"N", 6.4F, "M0 10 L0 0 L6.4 10 L6.4 0"},
    {"O", 6.8F, "M3.4 0 Q6.8 0 6.8 4 L6.8 6 Q6.8 10 3.4 10 Q0 10 0 6 L0 4 Q0 0 3.4 0"},
    {"P", 5.8F, "M0 10 L0 0 L3 0 Q5.8 0 5.8 2.8 Q5.8 5.7 3 5.7 L0 5.7"},
    {"Q", 6.8F,
     "M3.4 0 Q6.8 0 6.8 4 L6.8 6 Q6.8 10 3.4 10 Q0 10 0 6 L0 4 Q0 0 3.4 0 M4 7.6 L7 10.8"},
    {"R", 6, "M0 10 L0 0 L3 0 Q5.8 0 5.8 2.7 Q5.8 5.4 3 5.4 L0 5.4 M3.2 5.4 L6 10"},
    {"S", 6,
     "M5.7 1.8 Q5.1 0 3 0 Q0.2 0 0.2 2.4 Q0.2 4.2 3 4.9 Q6 5.6 6 7.5 Q6 10 3 10 Q0.6 10 0 8"},
    {"T", 6.2F, "M0 0 L6.2 0 M3.1 0 L3.1 10"},
    {"U", 6.2F, "M0 0 L0 6.6 Q0 10 3.1 10 Q6.2 10 6.2 6.6 L6.2 0"},
    {"V", 6.8F, "M0 0 L3.4 10 L6.8 0"},
    {"W", 10, "M0 0 L2.4 10 L5 0.6 L7.6 10 L10 0"},
    {"X", 6.4F, "M0.2 0 L6.4 10 M6.2 0 L0 10"},
    {"Y", 6.6F, "M0 0 L3.3 5.8 L6.6 0 M3.3 5.8 L3.3 10"},
    {"Z", 6, "M0.2 0 L6 0 L0 10 L6 10"},
    {"°", 3.4F, "M1.7 0 Q3.4 0 3.4 1.7 Q3.4 3.4 1.7 3.4 Q0 3.4 0 1.7 Q0 0 1.7 0"},
    {"%", 9,
     "M1.6 0 Q3.2 0 3.2 2 Q3.2 4 1.6 4 Q0 4 0 2 Q0 0 1.6 0 M7.4 0 L1.6 10 "
     "M7.4 6 Q9 6 9 8 Q9 10 7.4 10 Q5.8 10 5.8 8 Q5.8 6 7.4 6"},
    {".", 0.4F, "M0.2 9.7 L0.2 10"},
    {",", 0.8F, "M0.8 9.4 L0 11.6"},
    {":", 0.4F, "M0.2 3.5 L0.2 3.8 M0.2 9.7 L0.2 10"},
    {"·", 0.4F, "M0.2 4.9 L0.2 5.2"},
    {"-", 3.6F, "M0 5.8 L3.6 5.8"},
    {"+", 5.6F, "M0 5.4 L5.6 5.4 M2.8 2.6 L2.8 8.2"},
    {"_", 5.6F, "M0 11.4 L5.6 11.4"},
    {"/", 4, "M4 0 L0 10.6"},
    {"(", 2, "M2 -0.6 Q-2 5.2 2 11"},
    {")", 2, "M0 -0.6 Q4 5.2 0 11"},
});

constexpr Glyph kBox{"", 5, "M0 1 L5 1 L5 10 L0 10 L0 1"};

std::vector<const Glyph*> find_glyphs(std::string_view text) {
  std::string capitals(text);
  for (char& letter : capitals) {
    if (letter >= 'a' && letter <= 'z') letter -= 'a' - 'A';
  }
  std::vector<const Glyph*> glyphs;
  for (std::string_view rest = capitals; !rest.empty(); rest.remove_prefix(1)) {
    const bool continues_character = (rest.front() & 0xc0) == 0x80;
    if (continues_character) continue;
    const auto* glyph = std::ranges::find_if(
        kGlyphs, [&](const Glyph& known) { return rest.starts_with(known.character); });
    glyphs.push_back(glyph == kGlyphs.end() ? &kBox : glyph);
  }
  return glyphs;
}

void add_glyph_strokes(const Glyph& glyph, Vec2 corner, float scale, std::vector<Stroke>& strokes) {
  constexpr int kCurveSteps = 8;
  std::istringstream path(glyph.path);
  path.imbue(std::locale::classic());
  const auto read_point = [&] {
    Vec2 position;
    path >> position.x >> position.y;
    return corner + position * scale;
  };
  for (char command = 0; path >> command;) {
    Stroke& stroke = command == 'M' ? strokes.emplace_back() : strokes.back();
    if (command != 'Q') {
      stroke.push_back(read_point());
      continue;
    }
    const Vec2 from = stroke.back();
    const Vec2 control = read_point();
    const Vec2 to = read_point();
    for (int step = 1; step <= kCurveSteps; ++step) {
      const float t = static_cast<float>(step) / kCurveSteps;
      const float s = 1 - t;
      stroke.push_back(from * (s * s) + control * (2 * s * t) + to * (t * t));
    }
  }
}

}  // namespace

std::vector<Stroke> layout_stroke_text(std::string_view text, Vec2 corner, float height) {
  const float scale = height / kCapitalHeight;
  std::vector<Stroke> strokes;
  for (const Glyph* glyph : find_glyphs(text)) {
    add_glyph_strokes(*glyph, corner, scale, strokes);
    corner.x += (glyph->width + kGap) * scale;
  }
  return strokes;
}

float measure_text_width(std::string_view text, float height) {
  float width = 0;
  for (const Glyph* glyph : find_glyphs(text)) width += glyph->width + kGap;
  return std::max(width - kGap, 0.0F) * height / kCapitalHeight;
}

}  // namespace moblur
