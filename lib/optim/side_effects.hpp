#pragma once

#include <functional>
#include <unordered_map>

#include <tapegrad/dispatch/variable.hpp>

namespace tapegrad::detail {

/// What the first call of a function did to variables, such as the statistics of batch normalization. Later calls
/// start from the values that it started from, and leave those that it left.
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
