#include "import/files/shared_library.hpp"

#include <dlfcn.h>

#include "core/fail.hpp"

namespace tapegrad::importer {

SharedLibrary::SharedLibrary(const std::string& path, std::string_view package) : package_(package) {
  constexpr int mode = RTLD_NOW | RTLD_LOCAL;
  handle_ = dlopen(path.substr(path.rfind('/') + 1).c_str(), mode);
  if (handle_ != nullptr) return;
  const std::string reason = dlerror();
  handle_ = dlopen(path.c_str(), mode);
  if (handle_ == nullptr) refuse(reason);
}

void* SharedLibrary::address_of(const char* name) const {
  void* address = dlsym(handle_, name);
  if (address == nullptr) refuse(detail::message("it has no ", name));
  return address;
}

void SharedLibrary::refuse(const std::string& reason) const {
  throw FileError(detail::message("reading it takes a library that cannot be loaded (", reason,
                                  "). Install it, as with ", "`apt-get install ", package_,
                                  "`, or put its folder on LD_LIBRARY_PATH."));
}

}  // namespace tapegrad::importer
