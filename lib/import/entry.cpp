#include "import/entry.hpp"

#include <algorithm>

#include "core/fail.hpp"
#include "import/graph/partial_shape.hpp"
#include "import/rethrow.hpp"
#include "import/wording.hpp"

namespace tapegrad::importer {
namespace {

using detail::fail;

std::vector<std::string> names_of(const std::vector<Terminal>& terminals) {
  std::vector<std::string> names;
  names.reserve(terminals.size());
  for (const Terminal& terminal : terminals) names.push_back(terminal.spec.name);
  return names;
}

std::string list_all(const std::vector<TensorSpec>& specs) {
  std::string list;
  for (const TensorSpec& spec : specs) list += (list.empty() ? "\"" : ", \"") + spec.name + '"';
  return list;
}

bool one_tensor_fits(const TensorSpec& a, const TensorSpec& b) {
  if (a.dtype && b.dtype && a.dtype != b.dtype) return false;
  const auto agree = [](std::int64_t m, std::int64_t n) { return m < 0 || n < 0 || m == n; };
  return !a.shape || !b.shape || std::ranges::equal(*a.shape, *b.shape, agree);
}

std::string list_signatures(const Contents& contents) {
  std::vector<std::string> keys;
  keys.reserve(contents.signatures.size());
  for (const auto& [key, signature] : contents.signatures) keys.push_back(key);
  return quoted_list(keys);
}

const Terminal* find_in(const std::vector<Terminal>& terminals, const std::string& name) {
  auto found = std::ranges::find(terminals, name, [](const Terminal& t) { return t.spec.name; });
  if (found == terminals.end()) {
    found = std::ranges::find(terminals, name, [](const Terminal& t) { return t.spec.tensor_name; });
  }
  return found == terminals.end() ? nullptr : &*found;
}

bool is_tensor(const Terminal& terminal) {
  return terminal.edge && (terminal.spec.dtype || terminal.type_name.empty());
}

}  // namespace

Entry::Entry(std::shared_ptr<const Contents> contents, std::string_view key) : contents_(std::move(contents)) {
  const auto& all = contents_->signatures;
  const auto found = !key.empty() ? all.find(key) : all.size() == 1 ? all.begin() : all.find("serving_default");
  if (found != all.end()) {
    key_ = found->first;
    adopt(found->second);
  } else if (!key.empty()) {
    fail<ValueError>(contents_->path, "there is no signature \"", key, "\". It has ", list_signatures(*contents_), ".");
  }
}

void Entry::adopt(Signature signature) {
  signature_ = std::move(signature);
  inputs_.clear();
  outputs_.clear();
  for (const Terminal& input : signature_->inputs) inputs_.push_back(input.spec);
  for (const Terminal& output : signature_->outputs) outputs_.push_back(output.spec);
  rival_order_.clear();
  for (const std::size_t place : signature_->rival_order) rival_order_.push_back(inputs_[place]);
}

void Entry::check_chosen() const {
  if (signature_) return;
  if (contents_->signatures.empty()) {
    fail<ValueError>(contents_->path, "it has no signature. Save it with one: ",
                     "tf.saved_model.save(module, folder, signatures=function), where the tf.function has an ",
                     "input_signature.");
  }
  fail<ValueError>(contents_->path, "it has no default signature. Choose one of ", list_signatures(*contents_), ".");
}

const std::vector<TensorSpec>& Entry::inputs() const { return check_chosen(), inputs_; }
const std::vector<TensorSpec>& Entry::outputs() const { return check_chosen(), outputs_; }

const Plan& Entry::plan() const {
  if (planned_.load(std::memory_order_acquire)) return *plan_;
  check_chosen();
  const std::scoped_lock lock(mutex_);
  if (plan_) return *plan_;

  const auto name_of = [&](const Node& node) {
    for (const auto& [key, signature] : contents_->signatures) {
      for (const Terminal& input : signature.inputs) {
        if (input.edge && contents_->graph->nodes[input.edge->node].name == node.name) return input.spec.name;
      }
    }
    return node.name + ":0";
  };
  Cut cut;
  for (const Terminal& input : signature_->inputs) {
    if (input.edge) cut.feeds.push_back(*input.edge);
  }
  for (const Terminal& output : signature_->outputs) {
    if (output.edge) cut.fetches.push_back(*output.edge);
  }
  try {
    const DeviceScope beside_model(contents_->device);
    const auto graph = contents_->graph_between ? contents_->graph_between(cut.feeds, cut.fetches) : contents_->graph;
    // The unsupported ops come first, as they are what made a value that is not a tensor.
    plan_.emplace(graph, cut, contents_->dialect, name_of, constants_);
    for (const auto* side : {&signature_->inputs, &signature_->outputs}) {
      const auto other = std::ranges::find_if_not(*side, is_tensor);
      if (other == side->end()) continue;
      throw UnsupportedError(detail::message("\"", other->spec.name, "\" is ", other->type_name, ", which no tensor ",
                                             "can hold. Select the other inputs and outputs."));
    }
  } catch (...) {
    plan_.reset();
    rethrow_at(contents_->path);
  }
  planned_.store(true, std::memory_order_release);
  return *plan_;
}

std::shared_ptr<Entry> Entry::signature(std::string_view key) const {
  const std::scoped_lock lock(mutex_);
  if (const auto found = signatures_.find(key); found != signatures_.end()) return found->second;
  return signatures_.emplace(key, std::make_shared<Entry>(contents_, key)).first->second;
}

std::vector<Terminal> Entry::find_all(const Names& names, std::vector<Terminal> Signature::* side) const {
  const Signature none;
  const Signature& own = signature_ ? *signature_ : none;
  const Signature& saved = key_.empty() ? none : contents_->signatures.find(key_)->second;
  const std::string_view role = side == &Signature::inputs ? "input" : "output";
  std::vector<Terminal> terminals;
  for (const std::string& name : names) {
    const Terminal* known = find_in(own.*side, name);
    if (!known) known = find_in(saved.*side, name);
    const std::optional<Terminal> terminal = known ? *known : contents_->find_tensor(name);
    if (!terminal) {
      check_chosen();
      fail<ValueError>(contents_->path, "there is no ", role, " or tensor \"", name, "\". The ", role, "s are ",
                       quoted_list(names_of(key_.empty() ? own.*side : saved.*side)), ".");
    }
    if (side == &Signature::inputs && terminal->edge &&
        std::ranges::count(terminals, terminal->edge, &Terminal::edge)) {
      fail<ValueError>(contents_->path, "the input \"", name, "\" is given twice.");
    }
    terminals.push_back(*terminal);
  }
  return terminals;
}

std::shared_ptr<Entry> Entry::select(const Names* inputs, const Names* outputs) const {
  if (!inputs || !outputs) check_chosen();
  const std::pair names{inputs ? std::optional(*inputs) : std::nullopt,
                        outputs ? std::optional(*outputs) : std::nullopt};
  const std::scoped_lock lock(mutex_);
  if (const auto found = selections_.find(names); found != selections_.end()) return found->second;
  auto entry = std::make_shared<Entry>(contents_, key_);
  entry->adopt({inputs ? find_all(*inputs, &Signature::inputs) : signature_->inputs,
                outputs ? find_all(*outputs, &Signature::outputs) : signature_->outputs,
                inputs ? std::vector<std::size_t>() : signature_->rival_order});
  return selections_[names] = std::move(entry);
}

std::shared_ptr<Entry> Entry::with_constants(std::shared_ptr<const std::vector<Variable>> variables) const {
  check_chosen();
  auto entry = std::make_shared<Entry>(contents_, key_);
  entry->adopt(*signature_);
  entry->constants_ = std::move(variables);
  return entry;
}

std::string Entry::order_note() const {
  if (rival_order_.empty()) return "";
  const std::string own = list_all(rival_order_);
  return detail::message(" Positions follow the sorted names, (", list_all(inputs_),
                         "), but the saved function takes (", own,
                         "). Pass the inputs by name to run, or call model.select({.inputs = {", own, "}}).");
}

void Entry::check_order() const {
  if (rival_order_.empty() || !std::ranges::equal(inputs_, rival_order_, one_tensor_fits)) return;
  fail<ValueError>(contents_->path, "a call by position could swap its inputs.", order_note());
}

void Entry::check_inputs(std::span<const Tensor> given) const {
  const std::string& path = contents_->path;
  if (given.size() != inputs().size()) {
    fail<ValueError>(path, "it takes ", counted(inputs_.size(), "input"), " (",
                     quoted_list(names_of(signature_->inputs)), "), but was given ", given.size(), ".");
  }
  for (std::size_t i = 0; i < given.size(); ++i) {
    const TensorSpec& spec = inputs_[i];
    const Tensor& x = given[i];
    if (!x.defined()) fail<ValueError>(path, "the input \"", spec.name, "\" is an undefined tensor.");
    if (x.device() != contents_->device) {
      fail<DeviceError>(path, "the model is on ", contents_->device, ", but the input \"", spec.name, "\" is on ",
                        x.device(), ". Move it with to(device), or load the model under a DeviceScope.");
    }
    if (spec.dtype && x.dtype() != *spec.dtype) {
      fail<DTypeError>(path, "the input \"", spec.name, "\" must be ", *spec.dtype, ", not ", x,
                       ". Convert it with cast.", order_note());
    }
    if (!fits(x.shape(), spec.shape)) {
      const bool lacks_batch = spec.shape->size() == x.shape().size() + 1;
      fail<ShapeError>(path, "the input \"", spec.name, "\" must have the shape ", shape_text(spec.shape), ", not ",
                       x.shape(), ".", lacks_batch ? " Does it lack a batch axis?" : "", order_note());
    }
  }
}

}  // namespace tapegrad::importer
