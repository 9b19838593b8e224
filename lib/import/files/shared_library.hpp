// Libraries that few programs need, and that would slow the start of all the others if they were linked.
#pragma once

#include <string>
#include <string_view>

namespace tapegrad::importer {

/// A library that is opened for good. Every fault is a `FileError` that names `package`.
class SharedLibrary {
 public:
  /// `path` is where the build found it. The loader's own search for that file name comes first.
  SharedLibrary(const std::string& path, std::string_view package);

  template <class Symbol>
  Symbol* find(const char* name) const {
    return reinterpret_cast<Symbol*>(address_of(name));
  }

 private:
  void* address_of(const char* name) const;
  [[noreturn]] void refuse(const std::string& reason) const;

  std::string_view package_;
  void* handle_;
};

}  // namespace tapegrad::importer

#define TAPEGRAD_QUOTED(name) #name
/// A member that points to the symbol `name` of `library`. The name may be a macro for the symbol of one version.
#define TAPEGRAD_SYMBOL(name) decltype(::name)* const name = library.find<decltype(::name)>(TAPEGRAD_QUOTED(name));
