#pragma once

#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include <tapegrad/nn/sequential.hpp>

#include "dispatch/variable_state.hpp"
#include "ops/generator_state.hpp"

namespace tapegrad::detail {

class SequentialLayer;

/// An address that is the same for all copies of a handle.
inline const void* identity_of(const Variable& variable) { return &VariableAccess::state(variable); }
inline const void* identity_of(const random::Generator& generator) { return &GeneratorAccess::state(generator); }

/// A member that manages its own variables, such as a loaded model. `clone` replaces the member with its clone, and
/// returns the clone's variables.
struct Holder {
  const char* signature;
  const std::vector<Variable>& variables;
  const std::function<std::vector<Variable>()>& clone;
};

/// Walks through a module's members, depth first. A subclass overrides the callbacks that it needs.
class MemberVisitor {
 public:
  MemberVisitor() = default;
  MemberVisitor(const MemberVisitor&) = delete;
  MemberVisitor& operator=(const MemberVisitor&) = delete;
  virtual ~MemberVisitor() = default;

  virtual void on_variable(const std::string& /*path*/, Variable& /*variable*/) {}
  virtual void on_generator(const std::string& /*path*/, random::Generator& /*generator*/) {}
  /// Called for a layer that draws from the default generator, which is not one of its members.
  virtual void on_default_generator() {}

  /// By default, visits the module's members.
  virtual void on_module(const std::string& path, ModuleReference module);

  /// By default, visits copies of the handles to its variables, under their own names.
  virtual void on_holder(const std::string& path, const Holder& holder);

  /// Called before the layers of a Sequential are visited.
  virtual void on_layers(std::shared_ptr<LayerList>& /*list*/) {}
  /// Called after each layer of a Sequential is visited, even if it is a plain function.
  virtual void on_layer(std::size_t /*index*/, SequentialLayer& /*layer*/) {}

  void walk(ModuleReference root) { on_module("", root); }
  void walk(AnyLayer& layer) { layer.show("layer", members_); }

  /// The path of a member of the module that is being visited.
  std::string path_to(std::string_view name) const;

 private:
  nn::Members members_{*this};
  std::string path_;
};

}  // namespace tapegrad::detail
