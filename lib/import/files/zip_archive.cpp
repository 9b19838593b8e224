#include "import/files/zip_archive.hpp"

#include <fcntl.h>
#include <unistd.h>
#include <zip.h>

#include <memory>

#include "core/fail.hpp"
#include "import/files/shared_library.hpp"

namespace tapegrad::importer {
namespace {

using detail::message;

struct Libzip {
  SharedLibrary library{TAPEGRAD_ZIP_LIBRARY, "libzip-dev"};
  TAPEGRAD_SYMBOL(zip_discard)
  TAPEGRAD_SYMBOL(zip_error_fini)
  TAPEGRAD_SYMBOL(zip_error_init_with_code)
  TAPEGRAD_SYMBOL(zip_error_strerror)
  TAPEGRAD_SYMBOL(zip_fclose)
  TAPEGRAD_SYMBOL(zip_fdopen)
  TAPEGRAD_SYMBOL(zip_file_strerror)
  TAPEGRAD_SYMBOL(zip_fopen_index)
  TAPEGRAD_SYMBOL(zip_fread)
  TAPEGRAD_SYMBOL(zip_stat)
  TAPEGRAD_SYMBOL(zip_strerror)
};

const Libzip& libzip() {
  static const Libzip loaded;
  return loaded;
}

[[noreturn]] void refuse_member(const std::string& name, std::string_view reason) {
  throw FileError(message(name, " cannot be unpacked: ", reason, ". Get a fresh copy."));
}

}  // namespace

ZipArchive::ZipArchive(const File& file) {
  const Libzip& api = libzip();
  const int descriptor = ::fcntl(file.descriptor(), F_DUPFD_CLOEXEC, 0);
  int code = 0;
  archive_ = api.zip_fdopen(descriptor, 0, &code);
  if (archive_ != nullptr) return;
  ::close(descriptor);
  zip_error_t error;
  api.zip_error_init_with_code(&error, code);
  const std::string reason = code == ZIP_ER_NOZIP ? "it lacks its directory" : api.zip_error_strerror(&error);
  api.zip_error_fini(&error);
  throw FileError(message("the archive is truncated or damaged: ", reason, ". Get a fresh copy."));
}

ZipArchive::~ZipArchive() { libzip().zip_discard(archive_); }

std::optional<std::string> ZipArchive::read(const std::string& name, std::uint64_t limit) const {
  const Libzip& api = libzip();
  zip_stat_t status = {};
  if (api.zip_stat(archive_, name.c_str(), 0, &status) != 0) return std::nullopt;
  if (status.size > limit) {
    throw FileError(message(name, " unpacks to ", status.size, " bytes, but the limit is ", limit, "."));
  }
  if (status.comp_method != ZIP_CM_STORE && status.comp_method != ZIP_CM_DEFLATE) {
    throw FileError(message(name, " is compressed by method ", status.comp_method, ", but only deflate is read. ",
                            "Unpack the archive, and load the folder."));
  }
  const std::unique_ptr<zip_file_t, int (*)(zip_file_t*)> member(api.zip_fopen_index(archive_, status.index, 0),
                                                                 api.zip_fclose);
  if (!member) refuse_member(name, api.zip_strerror(archive_));
  // The checksum is compared by the read that finds the end, so there is room for one more byte.
  std::string bytes(status.size + 1, '\0');
  std::size_t size = 0;
  for (zip_int64_t count = 1; count > 0 && size < bytes.size(); size += static_cast<std::size_t>(count)) {
    count = api.zip_fread(member.get(), bytes.data() + size, bytes.size() - size);
    if (count < 0) refuse_member(name, api.zip_file_strerror(member.get()));
  }
  if (size != status.size) refuse_member(name, "its length is not the one in the directory");
  bytes.pop_back();
  return bytes;
}

}  // namespace tapegrad::importer
