#pragma once

#include <map>
#include <mutex>

namespace moblur {

// Values that are computed once and shared between threads. A thread that asks for any of them
// waits while another computes one.
template <class Key, class Value>
class Cache {
 public:
  template <class Compute>
  Value get(const Key& key, Compute compute) const {
    const std::scoped_lock lock(mutex_);
    const auto found = values_.find(key);
    return found != values_.end() ? found->second : values_.emplace(key, compute()).first->second;
  }

 private:
  mutable std::mutex mutex_;
  mutable std::map<Key, Value> values_;
};

}  // namespace moblur
