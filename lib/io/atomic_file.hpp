// A file that is replaced whole or not at all.
#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <string>
#include <string_view>
#include <utility>

#include "core/fail.hpp"
#include "io/byte_reader.hpp"

namespace tapegrad::detail {

/// Collects contents in a temporary file beside the target, which `commit` renames over it. Without that, nothing is
/// left, and what a killed process leaves is removed by the next writer of that target. A symbolic link is followed,
/// and permissions are kept. What cannot be replaced (a device, a pipe, an open descriptor such as /dev/stdout) is
/// written in place. Every fault is a `FileError` that names `op` and the path, and after one the file can only be
/// dropped. Nothing is buffered, so write in large pieces.
class AtomicFile {
 public:
  struct Options {
    Dash dash = Dash::file_name;
    /// Allows `rewrite_start`. A target that is written in place then gets nothing until `finish`.
    bool rewritable = false;
  };

  AtomicFile(std::string_view op, const std::filesystem::path& path, Options options);
  AtomicFile(std::string_view op, const std::filesystem::path& path) : AtomicFile(op, path, Options{}) {}

  void write(std::string_view bytes);
  /// Replaces the first bytes that were written.
  void rewrite_start(std::string_view bytes);
  /// Ends the contents and gets them onto the disk, so that `commit` has next to nothing left that can fail.
  void finish();
  /// Finishes, if that is still to do, and puts the file in its place.
  void commit();

  /// Whether it takes more contents: it is neither finished nor broken.
  bool is_open() const { return stage_ == Stage::open; }
  void check_open() const;

  /// Throws "op: path: pieces".
  template <class Kind = FileError, class... Pieces>
  [[noreturn]] void refuse(const Pieces&... pieces) const {
    fail<Kind>(op_, name_, ": ", pieces...);
  }

 private:
  enum class Stage { open, finished, committed, broken };

  class Descriptor {
   public:
    Descriptor() = default;
    explicit Descriptor(int number) : number_(number) {}
    Descriptor(const Descriptor&) = delete;
    Descriptor& operator=(Descriptor&& other) noexcept {
      std::swap(number_, other.number_);
      return *this;
    }
    ~Descriptor();

    int number() const { return number_; }
    explicit operator bool() const { return number_ >= 0; }

   private:
    int number_ = -1;
  };

  /// A path that is removed with this object, unless it has been cleared.
  struct TemporaryName {
    TemporaryName() = default;
    TemporaryName(const TemporaryName&) = delete;
    TemporaryName& operator=(const TemporaryName&) = delete;
    ~TemporaryName();

    std::filesystem::path path;
  };

  void open_target(const std::filesystem::path& path);
  void open_temporary(const std::filesystem::path& folder, unsigned permissions);
  /// `create` makes a file of the name that it is given, or fails with `errno` set.
  void name_temporary(const std::filesystem::path& folder,
                      const std::function<bool(const std::filesystem::path&)>& create);
  void write_to(const Descriptor& file, std::string_view bytes);
  void pass_on_temporary();
  void check(bool succeeded);

  std::string op_;
  std::string name_;
  std::filesystem::path target_;  // with links resolved
  Descriptor in_place_;
  Descriptor temporary_;          // locked for as long as it has a name
  TemporaryName temporary_name_;  // empty while the file has none
  Stage stage_ = Stage::open;
};

}  // namespace tapegrad::detail
