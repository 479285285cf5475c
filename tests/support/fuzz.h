#pragma once

#include <cstdlib>
#include <random>
#include <string>
#include <vector>

namespace moblur::test {

// Returns `default_count` times $MOBLUR_FUZZ, if that is set.
inline int get_fuzz_round_count(int default_count) {
  const char* factor = std::getenv("MOBLUR_FUZZ");
  return factor == nullptr ? default_count : default_count * std::stoi(factor);
}

// Concatenates up to `max_word_count` random `words`, with an occasional random byte.
inline std::string make_random_text(std::mt19937& random, const std::vector<std::string>& words,
                                    unsigned max_word_count) {
  std::string text;
  for (unsigned count = random() % (max_word_count + 1); count > 0; --count) {
    text += random() % 20 == 0 ? std::string(1, static_cast<char>(1 + random() % 255))
                               : words[random() % words.size()];
  }
  return text;
}

}  // namespace moblur::test
