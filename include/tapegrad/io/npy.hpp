// NumPy's format for one array.
#pragma once

#include <filesystem>
#include <memory>

#include <tapegrad/core/tensor.hpp>

namespace tapegrad::io {

/// Reads a file from `numpy.save`, in either order and byte order. float16 becomes float32, and an integer type that
/// is not a dtype becomes int32 or int64.
TAPEGRAD_API Tensor read_npy(const std::filesystem::path& path);

/// Writes `x` for `numpy.load`. The file is replaced whole or not at all.
TAPEGRAD_API void write_npy(const std::filesystem::path& path, const Tensor& x);

/// Writes as `write_npy` does, a batch at a time. The file is untouched until `commit`.
class TAPEGRAD_API NpyWriter {
 public:
  explicit NpyWriter(const std::filesystem::path& path);
  NpyWriter(NpyWriter&& other) noexcept;
  NpyWriter& operator=(NpyWriter&& other) noexcept;
  ~NpyWriter();

  /// Extends the array along axis 0. The first batch sets the dtype and the other axes; a scalar must be the only one.
  void append(const Tensor& batch);
  /// Ends the contents and gets them onto the disk. To replace several files together, finish all, then commit all.
  void finish();
  /// Finishes, if that is still to do, and puts the file in its place.
  void commit();

 private:
  class State;
  std::unique_ptr<State> state_;
};

}  // namespace tapegrad::io
