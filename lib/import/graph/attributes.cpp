#include "core/fail.hpp"
#include "import/graph/graph.hpp"
#include "import/graph/kernel.hpp"

namespace tapegrad {
namespace {

using Values = std::map<std::string, detail::Attribute, std::less<>>;

template <class T>
T get(const Values& values, std::string_view name, std::string_view kind, std::optional<T> fallback = {}) {
  const auto found = values.find(name);
  if (found == values.end()) {
    if (!fallback) throw FileError(detail::message("the attribute \"", name, "\" is missing."));
    return *std::move(fallback);
  }
  if (const T* value = std::get_if<T>(&found->second)) return *value;
  throw FileError(detail::message("the attribute \"", name, "\" is not ", kind, "."));
}

template <class T>
std::vector<T> get_list(const Values& values, std::string_view name, std::string_view kind) {
  const auto found = values.find(name);
  if (found == values.end() || std::holds_alternative<std::monostate>(found->second)) return {};
  return get<std::vector<T>>(values, name, kind);
}

}  // namespace

bool OpAttributes::flag(std::string_view name, std::optional<bool> fallback) const {
  return get(values_, name, "a boolean", fallback);
}

std::int64_t OpAttributes::integer(std::string_view name, std::optional<std::int64_t> fallback) const {
  return get(values_, name, "an integer", fallback);
}

double OpAttributes::real(std::string_view name, std::optional<double> fallback) const {
  return get(values_, name, "a floating number", fallback);
}

std::string OpAttributes::text(std::string_view name, std::optional<std::string_view> fallback) const {
  return get(values_, name, "a string", std::optional<std::string>(fallback));
}

DType OpAttributes::dtype(std::string_view name, std::optional<DType> fallback) const {
  if (fallback && !has(name)) return *fallback;
  const auto type = get<detail::ElementType>(values_, name, "a type");
  const std::optional<DType> dtype = importer::dtype_for(type);
  if (!dtype) importer::unsupported(detail::message("on ", importer::name_of(type)));
  return *dtype;
}

PartialShape OpAttributes::shape(std::string_view name) const {
  return has(name) ? get<PartialShape>(values_, name, "a shape") : std::nullopt;
}

Tensor OpAttributes::tensor(std::string_view name) const { return get<Tensor>(values_, name, "a real tensor"); }

std::vector<std::int64_t> OpAttributes::integers(std::string_view name) const {
  return get_list<std::int64_t>(values_, name, "a list of integers");
}

std::vector<double> OpAttributes::reals(std::string_view name) const {
  return get_list<double>(values_, name, "a list of floating numbers");
}

std::vector<std::string> OpAttributes::texts(std::string_view name) const {
  return get_list<std::string>(values_, name, "a list of strings");
}

detail::ElementType importer::Node::element_type(std::string_view attribute,
                                                 std::optional<ElementType> fallback) const {
  return get(attributes(), attribute, "a type", fallback);
}

}  // namespace tapegrad
