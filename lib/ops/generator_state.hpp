#pragma once

#include <cstdint>
#include <mutex>

#include <tapegrad/ops/random.hpp>

#include "dispatch/interceptor.hpp"

namespace tapegrad::detail {

class GeneratorState {
 public:
  /// The present position, which then moves on by `blocks`.
  StreamPosition advance(std::uint64_t blocks) {
    const std::scoped_lock lock(mutex_);
    const StreamPosition start = position_;
    position_.counter += blocks;
    return start;
  }

  void move_to(StreamPosition position) {
    const std::scoped_lock lock(mutex_);
    position_ = position;
  }

 private:
  std::mutex mutex_;
  StreamPosition position_;
};

struct GeneratorAccess {
  static GeneratorState& state(const random::Generator& generator) { return *generator.state_; }
  static const std::shared_ptr<GeneratorState>& owner(const random::Generator& generator) { return generator.state_; }
};

}  // namespace tapegrad::detail
