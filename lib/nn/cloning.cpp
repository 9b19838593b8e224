#include <unordered_map>
#include <unordered_set>

#include "core/fail.hpp"
#include "nn/layer_list.hpp"
#include "nn/member_visitor.hpp"
#include "nn/roster.hpp"

namespace tapegrad::detail {
namespace {

// The clone of each handle, by the identity of the original.
template <class Handle>
class Clones {
 public:
  /// Returns false if `original` already has a clone.
  bool add(const Handle& original, const Handle& clone) {
    return by_original_.try_emplace(identity_of(original), clone).second;
  }

  void rebind(Handle& member) {
    if (made_.contains(identity_of(member))) return;  // a member that is visited twice
    if (!by_original_.contains(identity_of(member))) add(member, member.clone());
    member = by_original_.at(identity_of(member));
    made_.insert(identity_of(member));
  }

 private:
  std::unordered_map<const void*, Handle> by_original_;
  std::unordered_set<const void*> made_;
};

// A `Holder` clones its own variables. This pass runs first, so that other members that are tied to those variables get
// the same clones.
class HolderCloner : public MemberVisitor {
 public:
  explicit HolderCloner(Clones<Variable>& variables) : variables_(variables) {}

  void on_layers(std::shared_ptr<LayerList>& list) override {
    std::shared_ptr<LayerList>& copy = lists_[list.get()];
    if (!copy) copy = list->copy();
    list = copy;
    lists_.try_emplace(list.get(), list);  // a list that is nested twice is visited again
  }

  void on_holder(const std::string& path, const Holder& holder) override {
    if (holder.variables.empty() || made_.contains(identity_of(holder.variables[0]))) return;
    const std::vector<Variable> clones = holder.clone();
    for (std::size_t index = 0; index < holder.variables.size(); ++index) {
      if (!variables_.add(holder.variables[index], clones.at(index))) {
        fail<ValueError>("clone", "the member \"", path, "\" shares ", describe(holder.variables[index]),
                         " with another model, and their clones could not share it. Keep the model in one member.");
      }
      made_.insert(identity_of(clones[index]));
    }
  }

 private:
  Clones<Variable>& variables_;
  std::unordered_map<const LayerList*, std::shared_ptr<LayerList>> lists_;
  std::unordered_set<const void*> made_;
};

struct HandleCloner : MemberVisitor {
  HandleCloner() { generators.add(random::default_generator(), random::default_generator()); }

  void on_variable(const std::string& /*path*/, Variable& variable) override { variables.rebind(variable); }
  void on_generator(const std::string& /*path*/, random::Generator& generator) override {
    generators.rebind(generator);
  }
  void on_holder(const std::string& /*path*/, const Holder& /*holder*/) override {}

  Clones<Variable> variables;
  Clones<random::Generator> generators;
};

// Refuses a member that the copy and the original share through a pointer, since rebinding it would change both.
class SharedMemberCheck : public MemberVisitor {
 public:
  SharedMemberCheck(ModuleReference copy, ModuleReference original) {
    walk(original);
    in_copy_ = true;
    walk(copy);
  }

  void on_variable(const std::string& path, Variable& variable) override { visit(path, &variable); }
  void on_generator(const std::string& path, random::Generator& generator) override { visit(path, &generator); }
  void on_holder(const std::string& /*path*/, const Holder& /*holder*/) override {}

 private:
  void visit(const std::string& path, const void* member) {
    if (!in_copy_) return void(originals_.insert(member));
    if (!originals_.contains(member)) return;
    fail<ValueError>("clone", "a copy of the module has the very member \"", path,
                     "\" of the original, through a pointer or a reference. Hold it by value.");
  }

  std::unordered_set<const void*> originals_;
  bool in_copy_ = false;
};

}  // namespace

void clone_members(ModuleReference copy, ModuleReference original) {
  HandleCloner handles;
  HolderCloner(handles.variables).walk(copy);
  const SharedMemberCheck check(copy, original);
  handles.walk(copy);
  check_complete("clone", Coverage::all, copy);
}

}  // namespace tapegrad::detail
