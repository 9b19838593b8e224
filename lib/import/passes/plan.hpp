#pragma once

#include <atomic>
#include <functional>
#include <memory>
#include <mutex>
#include <string>

#include "import/passes/program.hpp"

namespace tapegrad::importer {

/// A part of a graph, ready to run on any thread.
class Plan {
 public:
  /// Runs no op. All unsupported ones make one `UnsupportedError`, and `name_of` words a missing input's `ValueError`.
  /// Given the model's variables as `constants`, it reads them only once. It is for the default device.
  Plan(std::shared_ptr<const Graph> graph, const Cut& cut, const std::shared_ptr<const Dialect>& dialect,
       const std::function<std::string(const Node&)>& name_of,
       std::shared_ptr<const std::vector<Variable>> constants = nullptr);

  bool writes() const { return writes_; }
  bool draws() const { return draws_; }

  /// The first caller folds the constants.
  const Program& program() const;

 private:
  std::shared_ptr<const Graph> graph_;  // steps point to its nodes
  std::shared_ptr<const std::vector<Variable>> constants_;
  Device device_ = default_device();
  bool writes_ = false;
  bool draws_ = false;

  mutable Program program_;
  mutable std::atomic<bool> finished_ = false;
  mutable std::mutex finishing_;
};

}  // namespace tapegrad::importer
