#pragma once

#include <functional>

#include "dispatch/recorder.hpp"

namespace tapegrad::detail {

/// An op that has just run, as its rules see it. They see only what a tape would have kept, so that a wrong `Keeps`
/// fails alike in both modes.
class AppliedCall {
 public:
  AppliedCall(const Application& application, const std::function<bool(std::size_t input)>& wants, Recorder* recorder);
  AppliedCall(const AppliedCall&) = delete;
  AppliedCall& operator=(const AppliedCall&) = delete;
  ~AppliedCall() = default;

  OpCall get() const;

 private:
  const Application& application_;
  RuleContext context_;
  pool::Vector<ValueInfo> infos_;
  pool::Vector<Port> ports_;
};

}  // namespace tapegrad::detail
