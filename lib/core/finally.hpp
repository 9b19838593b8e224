#pragma once

namespace tapegrad::detail {

/// Runs `action` when it ends, however that is.
template <class Action>
class Finally {
 public:
  explicit Finally(Action action) : action_(action) {}
  Finally(const Finally&) = delete;
  Finally& operator=(const Finally&) = delete;
  ~Finally() { action_(); }

 private:
  Action action_;
};

}  // namespace tapegrad::detail
