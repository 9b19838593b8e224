#include <unordered_map>
#include <unordered_set>

#include "core/fail.hpp"
#include "nn/layer_list.hpp"
#include "nn/member_visitor.hpp"

namespace tapegrad::detail {
namespace {

// The clone of each handle, by the identity of the original.
template <class Handle>
class Clones {
 public:
  /// Whether the original had no clone yet.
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

// A holder makes its own clones, so it goes first, and members that are tied to its variables follow it.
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

}  // namespace

void clone_members(ModuleReference module) {
  HandleCloner handles;
  HolderCloner(handles.variables).walk(module);
  handles.walk(module);
}

}  // namespace tapegrad::detail
