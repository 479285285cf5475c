// Blurs a moving square in memory with the installed library, and checks its streak.

#include <moblur/blur.h>

#include <cmath>
#include <cstdio>
#include <exception>

namespace {

float measure_streak() {
  constexpr float kSpeedPx = 16;
  const auto plane = [](float on_square, float elsewhere) {
    moblur::Plane result =
        moblur::filled_plane({0, 0, 64, 64}, moblur::SampleType::Float, elsewhere);
    for (int y = 24; y < 40; ++y) {
      for (int x = 24; x < 40; ++x) result.set(x, y, on_square);
    }
    return result;
  };
  moblur::Frame frame;
  frame.beauty = {{plane(1, 0)}};
  frame.motion = {.previous_x = plane(-kSpeedPx, 0),
                  .previous_y = plane(0, 0),
                  .next_x = plane(kSpeedPx, 0),
                  .next_y = plane(0, 0),
                  .depth = plane(5, 10)};
  return moblur::blur(frame, {}, {}).beauty[0].get(41, 32);
}

}  // namespace

int main() try {
  // At 180 degrees the edge sweeps from x = 36 to 44, so it covers x = 41.5 for 2.5 of 8 pixels.
  const float streak = measure_streak();
  std::printf("the streak has %.3f of the square's light, and should have 0.313\n", streak);
  return std::abs(streak - 2.5F / 8) < 0.05F ? 0 : 1;
} catch (const std::exception& failure) {
  std::puts(failure.what());
  return 1;
}
