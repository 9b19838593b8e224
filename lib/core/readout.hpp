// A readout hands a tensor's elements to C++, as `item` does. No derivative can follow them there.
#pragma once

#include <tapegrad/core/tensor.hpp>

namespace tapegrad::detail {

/// Hears this thread's readouts while it is the newest that lives. This base class ignores them.
class ReadoutListener {
 public:
  ReadoutListener();
  ReadoutListener(const ReadoutListener&) = delete;
  ReadoutListener& operator=(const ReadoutListener&) = delete;
  virtual ~ReadoutListener();

  virtual void read_out(const Tensor& /*tensor*/) {}
  /// Its elements became `Real`s, which derivatives do follow.
  virtual void read_as_reals(const Tensor& tensor) {
    if (older_) older_->read_as_reals(tensor);
  }
  /// `copy` was made from `original` element by element, and by no op, as checked indices are.
  virtual void copied(const Tensor& original, const Tensor& copy) {
    if (older_) older_->copied(original, copy);
  }

  virtual bool only_checks() const { return false; }

 protected:
  void pass_on(const Tensor& tensor) const {
    if (older_) older_->read_out(tensor);
  }

 private:
  ReadoutListener* older_;
};

/// While it lives, readouts decide no more than whether to throw.
class OnlyChecking final : public ReadoutListener {
  bool only_checks() const override { return true; }
};

void report_readout(const Tensor& tensor);
void report_reals(const Tensor& tensor);

/// Gives `copy` back.
Tensor report_copy(const Tensor& original, Tensor copy);

}  // namespace tapegrad::detail
