#include "train/restoration.hpp"

#include <cstring>

#include <tapegrad/dispatch/operand.hpp>

#include "core/block.hpp"
#include "core/fail.hpp"
#include "dispatch/interceptor.hpp"
#include "dispatch/variable_state.hpp"
#include "io/safetensors_header.hpp"
#include "launch/copy.hpp"

namespace tapegrad::detail {
namespace {

bool have_same_bits(const Tensor& a, const Tensor& b) {
  const std::size_t size = static_cast<std::size_t>(a.size()) * item_size(a.dtype());
  return size == 0 || std::memcmp(data_of(a), data_of(b), size) == 0;
}

}  // namespace

Restoration::Restoration(std::string_view op, const std::filesystem::path& path, FileContents contents,
                         RestoreOptions options)
    : op_(op), path_(path.string()), options_(options), unclaimed_(std::move(contents)), faults_(unclaimed_.damage) {}

const std::string* Restoration::metadata(const std::string& key) const {
  const auto found = unclaimed_.metadata.find(key);
  return found == unclaimed_.metadata.end() ? nullptr : &found->second;
}

Tensor Restoration::take(const std::string& name, DType dtype, const Shape& shape) {
  const auto claimed = unclaimed_.tensors.extract(name);
  if (claimed.empty()) {
    note(message(in_quotes(name), " is missing from the file"));
    return {};
  }
  const Tensor& x = claimed.mapped();
  if (x.dtype() == dtype && x.shape() == shape) return x;
  note(message(in_quotes(name), " is ", x, " in the file and ", dtype, shape, " here"));
  return {};
}

Tensor Restoration::take_for(const void* identity, const std::string& name, DType dtype, const Shape& shape) {
  Tensor x = take(name, dtype, shape);
  if (!x.defined()) return x;
  const auto [claim, is_first] = first_claims_.try_emplace(identity, name, x);
  const auto& [first_name, first] = claim->second;
  if (!is_first && !have_same_bits(first, x)) {
    note(message(in_quotes(first_name), " and ", in_quotes(name), " differ in the file and are one thing here"));
  }
  return first;
}

std::map<std::string, Tensor> Restoration::take_all(const std::string& prefix) {
  std::map<std::string, Tensor> taken;
  auto& tensors = unclaimed_.tensors;
  for (auto at = tensors.lower_bound(prefix); at != tensors.end() && at->first.starts_with(prefix);) {
    taken[at->first.substr(prefix.size())] = at->second;
    at = tensors.erase(at);
  }
  return taken;
}

void Restoration::assign(const std::string& name, const Variable& variable) {
  const Tensor x = take_for(&state_of(variable), name, variable.dtype(), variable.shape());
  plan([this, variable, x]() -> Change {
    return [variable, value = kernel::on_device(op_, x, variable.device())] { variable.assign(value); };
  });
}

void Restoration::note_extra(const std::string& name) {
  if (options_.ignore_extra) return;
  note(message(in_quotes(name), " is extra: nothing here takes it"));
  ++extra_count_;
}

void Restoration::commit() {
  for (const auto& [name, x] : unclaimed_.tensors) note_extra(name);
  if (!faults_.empty()) {
    std::string list;
    for (const std::string& fault : faults_) list += message("  ", fault, fault.ends_with('.') ? "\n" : ".\n");
    fail<FileError>(op_, path_, ": nothing was changed, for ", faults_.size(),
                    faults_.size() == 1 ? " reason:\n" : " reasons:\n", list,
                    !unclaimed_.damage.empty()       ? "Restore another copy."
                    : extra_count_ == faults_.size() ? "To take only a part of the file, pass {.ignore_extra = true}."
                                                     : "Build and name everything as the program that saved it did.");
  }
  if (!updates_allowed()) return;
  std::vector<Change> changes;
  changes.reserve(plans_.size());
  for (const auto& prepare : plans_) changes.push_back(prepare());
  for (const Change& change : changes) change();
}

}  // namespace tapegrad::detail
