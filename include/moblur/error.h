#pragma once

#include <stdexcept>

namespace [[gnu::visibility("default")]] moblur {

// Bad data or settings. The message is for users: it names the file where there is one, the cause
// and the remedy.
class Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

}  // namespace moblur
