#pragma once

#include "dispatch/recorder.hpp"

namespace tapegrad::detail {

/// An application that owns all that it refers to, so that it can be recorded later.
class StoredApplication {
 public:
  explicit StoredApplication(const Application& application)
      : op_(application.op), outputs_(application.outputs.begin(), application.outputs.end()) {
    for (const Tensor* input : application.inputs) inputs_.push_back(*input);
    if (!op_.copy_attributes) return;
    attributes_.resize(op_.attribute_size / sizeof(void*) + 1);
    op_.copy_attributes(application.attributes, attributes_.data());
  }
  StoredApplication(const StoredApplication&) = delete;
  StoredApplication& operator=(const StoredApplication&) = delete;
  ~StoredApplication() {
    if (!attributes_.empty()) op_.destroy_attributes(attributes_.data());
  }

  std::span<const Tensor> inputs() const { return inputs_; }
  std::span<const Tensor> outputs() const { return outputs_; }

  void pass_to(const auto& listener) const {
    pool::Vector<const Tensor*> pointers;
    for (const Tensor& input : inputs_) pointers.push_back(&input);
    listener(Application{op_, attributes_.data(), pointers, outputs_});
  }

 private:
  const OpDefinition& op_;
  pool::Vector<void*> attributes_;
  pool::Vector<Tensor> inputs_, outputs_;
};

}  // namespace tapegrad::detail
