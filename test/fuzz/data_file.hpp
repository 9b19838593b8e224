// What the targets for files of data share: files in memory, gzip, and claims about what was read.
#pragma once

#include <filesystem>
#include <optional>
#include <span>
#include <stdexcept>
#include <string>
#include <string_view>

#include <tapegrad/core/error.hpp>
#include <tapegrad/core/tensor.hpp>

#include "fuzz/target.hpp"

namespace tapegrad::fuzz {

/// A claim that does not hold is a finding.
void require(bool holds, const char* claim);

/// What `read` gives, or nothing if it refuses. No input here is large enough to excuse running out of memory.
template <class Read>
auto unless_refused(const Read& read) -> std::optional<decltype(read())> {
  try {
    return read();
  } catch (const MemoryError&) {
    throw;
  } catch (const Error&) {
    return {};
  }
}

/// A target's `run` for which a refusal outside `unless_refused` is a finding too.
template <bool (*Accepts)(std::string_view bytes)>
void strictly(std::string_view bytes) {
  try {
    if (Accepts(bytes)) return;
  } catch (const Error& error) {
    throw std::logic_error(error.what());
  }
  throw Error("refused");
}

/// Takes a choice from 0 to `count - 1` off the front of `bytes`. A digit stands for itself, so seeds can be read.
unsigned take_choice(std::string_view& bytes, unsigned count);

/// `bytes` with one of `words` put in somewhere, or mostly nothing, which leaves the change to libFuzzer.
std::string with_a_word(std::string_view bytes, std::span<const std::string_view> words, Random& random);

/// A file that is never on a disk, so that the library's writers wait for none.
class MemoryFile {
 public:
  explicit MemoryFile(std::string_view contents = "");
  MemoryFile(const MemoryFile&) = delete;
  MemoryFile& operator=(const MemoryFile&) = delete;
  ~MemoryFile();

  std::filesystem::path path() const;
  std::string contents() const;

 private:
  int descriptor_;
};

/// Whether `bytes` are gzip already, which a reader would not inflate a second time.
inline bool is_gzipped(std::string_view bytes) { return bytes.starts_with("\x1f\x8b"); }

/// `bytes` as two gzip members. A fuzzer would hardly ever get the checksums right by itself.
std::string gzipped(std::string_view bytes);

/// Whether both were refused, or have the same dtype, shape and elements, with every NaN equal to any other.
bool are_same(const std::optional<Tensor>& a, const std::optional<Tensor>& b);

}  // namespace tapegrad::fuzz
