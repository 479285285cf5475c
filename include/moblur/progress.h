#pragma once

#include <exception>
#include <functional>

namespace [[gnu::visibility("default")]] moblur {

// Is told what fraction of some work is done, rising to 1, and returns whether to go on. It is
// called from any thread, but from one at a time.
using Progress = std::function<bool(double share)>;

// Ends work whose Progress returned false. What the work was given is unharmed.
class Cancelled : public std::exception {
 public:
  const char* what() const noexcept override { return "cancelled"; }
};

}  // namespace moblur
