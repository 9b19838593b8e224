#pragma once

#include <functional>
#include <unordered_map>

#include <tapegrad/dispatch/variable.hpp>

namespace tapegrad::detail {

/// Records what the first call of a function did to variables, such as the statistics of batch normalization. Each
/// later call starts from the values that the first started from, and leaves the values that the first left.
class SideEffects {
 public:
  void call_first(const std::function<void()>& function);
  void call_again(const std::function<void()>& function) const;

 private:
  class Reads;
  class Replay;

  struct Change {
    Variable variable;
    Tensor before, after;
  };
  using Changes = std::unordered_map<const VariableState*, Change>;

  Changes changes_;
  bool reads_its_updates_ = false;
};

}  // namespace tapegrad::detail
