#pragma once

#include <atomic>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "import/graph/contents.hpp"
#include "import/passes/plan.hpp"

namespace tapegrad::importer {

/// One way into a file's graph: a signature, or a selection of tensors. Any thread may use it.
class Entry {
 public:
  /// The signature `key`. If that is empty, it is the default one, and if there is none, every use is an error.
  Entry(std::shared_ptr<const Contents> contents, std::string_view key);

  const Contents& contents() const { return *contents_; }
  const std::string& key() const { return key_; }
  const std::vector<TensorSpec>& inputs() const;
  const std::vector<TensorSpec>& outputs() const;
  /// The inputs as the saved function takes them, if that is another order and none were selected.
  const std::vector<TensorSpec>& rival_order() const { return rival_order_; }

  /// Planned at first use.
  const Plan& plan() const;

  /// These are kept, so that asking again does not plan again. An absent list stands for this entry's own.
  std::shared_ptr<Entry> signature(std::string_view key) const;
  std::shared_ptr<Entry> select(const std::vector<std::string>* inputs, const std::vector<std::string>* outputs) const;

  /// The same entry, whose plan takes `variables` for constants. It must not assign them.
  std::shared_ptr<Entry> with_constants(std::shared_ptr<const std::vector<Variable>> variables) const;

  /// Checks their count, dtypes and shapes.
  void check_inputs(std::span<const Tensor> given) const;
  /// Refuses a call by position if inputs in the rival order could pass `check_inputs`.
  void check_order() const;

 private:
  using Names = std::vector<std::string>;

  void adopt(Signature signature);
  void check_chosen() const;
  std::string order_note() const;
  std::vector<Terminal> find_all(const Names& names, std::vector<Terminal> Signature::* side) const;

  std::shared_ptr<const Contents> contents_;
  std::string key_;
  std::optional<Signature> signature_;
  std::vector<TensorSpec> inputs_;
  std::vector<TensorSpec> outputs_;
  std::vector<TensorSpec> rival_order_;
  std::shared_ptr<const std::vector<Variable>> constants_;

  mutable std::mutex mutex_;
  mutable std::optional<Plan> plan_;
  mutable std::atomic<bool> planned_ = false;
  mutable std::map<std::string, std::shared_ptr<Entry>, std::less<>> signatures_;
  mutable std::map<std::pair<std::optional<Names>, std::optional<Names>>, std::shared_ptr<Entry>> selections_;
};

}  // namespace tapegrad::importer
