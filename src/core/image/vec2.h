#pragma once

#include <algorithm>
#include <array>
#include <cmath>

#include "moblur/window.h"

namespace moblur {

struct Pixel {
  int x = 0;
  int y = 0;

  bool operator==(const Pixel&) const = default;
};

inline Pixel operator+(Pixel a, Pixel b) { return {a.x + b.x, a.y + b.y}; }
inline Pixel operator-(Pixel a, Pixel b) { return {a.x - b.x, a.y - b.y}; }
inline Pixel operator*(Pixel a, int scale) { return {a.x * scale, a.y * scale}; }

// The 8-neighborhood. The first four offsets are the 4-neighborhood.
inline constexpr std::array<Pixel, 8> kNeighborOffsets{
    {{1, 0}, {0, 1}, {-1, 0}, {0, -1}, {1, 1}, {-1, 1}, {-1, -1}, {1, -1}}};

inline bool contains(const Window& window, Pixel pixel) {
  return window.contains(pixel.x, pixel.y);
}
inline Pixel clamp_to_window(Pixel pixel, const Window& window) {
  return {std::clamp(pixel.x, window.x0, window.x1 - 1),
          std::clamp(pixel.y, window.y0, window.y1 - 1)};
}
inline Window get_neighborhood(Pixel center, int radius) {
  return grown({center.x, center.y, center.x + 1, center.y + 1}, radius, radius);
}

// A position or a displacement in pixels. The center of pixel (x, y) is the point (x, y).
struct Vec2 {
  float x = 0;
  float y = 0;

  bool operator==(const Vec2&) const = default;
};

inline Vec2 to_vec2(int x, int y) { return {static_cast<float>(x), static_cast<float>(y)}; }
inline Vec2 to_vec2(Pixel pixel) { return to_vec2(pixel.x, pixel.y); }
inline Vec2 get_center(const Window& window) {
  return {0.5F * (window.x0 + window.x1 - 1), 0.5F * (window.y0 + window.y1 - 1)};
}
inline Vec2 operator+(Vec2 a, Vec2 b) { return {a.x + b.x, a.y + b.y}; }
inline Vec2 operator-(Vec2 a, Vec2 b) { return {a.x - b.x, a.y - b.y}; }
inline Vec2 operator-(Vec2 a) { return {-a.x, -a.y}; }
inline Vec2 operator*(Vec2 a, float scale) { return {a.x * scale, a.y * scale}; }
inline float dot(Vec2 a, Vec2 b) { return a.x * b.x + a.y * b.y; }
inline float cross(Vec2 a, Vec2 b) { return a.x * b.y - a.y * b.x; }
inline float squared_length(Vec2 a) { return dot(a, a); }
inline float length(Vec2 a) { return std::sqrt(dot(a, a)); }
inline float l1_norm(Vec2 a) { return std::abs(a.x) + std::abs(a.y); }

// For values that fit an int. The standard functions are library calls on baseline x86-64.
inline int floor_int(float value) {
  const int truncated = static_cast<int>(value);
  return truncated - static_cast<int>(static_cast<float>(truncated) > value);
}
inline int ceil_int(float value) { return -floor_int(-value); }
inline int round_int(float value) { return floor_int(value + 0.5F); }
inline Pixel round_to_pixel(Vec2 a) { return {round_int(a.x), round_int(a.y)}; }

// 0 up to `low`, 1 from `high` on, and linear between.
inline float linear_step(float value, float low, float high) {
  return std::clamp((value - low) / (high - low), 0.0F, 1.0F);
}

// A linear map by columns: the images of the two unit vectors.
struct Matrix2 {
  Vec2 per_x;
  Vec2 per_y;

  float determinant() const { return cross(per_x, per_y); }
  Matrix2 inverse() const {
    const float scale = 1 / determinant();
    return {Vec2{per_y.y, -per_x.y} * scale, Vec2{-per_y.x, per_x.x} * scale};
  }
};

inline constexpr Matrix2 kIdentity2{{1, 0}, {0, 1}};

inline Vec2 operator*(const Matrix2& m, Vec2 a) { return m.per_x * a.x + m.per_y * a.y; }
inline Matrix2 operator+(const Matrix2& a, const Matrix2& b) {
  return {a.per_x + b.per_x, a.per_y + b.per_y};
}

}  // namespace moblur
