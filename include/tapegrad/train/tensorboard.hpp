// Logs of a run that TensorBoard plots.
#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <string_view>

#include <tapegrad/dispatch/operand.hpp>

namespace tapegrad {

namespace detail {
struct SummaryState;
}  // namespace detail

struct SummaryWriterOptions {
  /// The step from which a run is resumed. TensorBoard drops what the folder's earlier files hold for later steps.
  std::optional<std::int64_t> resume_after = {};
};

struct SummaryHistogramOptions {
  /// How many buckets of equal width lie between the least value and the greatest.
  std::int64_t buckets = 30;
};

/// A handle to an event file, for any thread. Each call adds a whole record before it returns, or throws a `FileError`
/// and adds nothing. A slash in a name groups plots, as in "test/loss".
class TAPEGRAD_API SummaryWriter {
 public:
  /// Starts a new file in `folder`, which is made if need be. TensorBoard shows a folder as one run.
  explicit SummaryWriter(const std::filesystem::path& folder, const SummaryWriterOptions& options = {});
  SummaryWriter(const SummaryWriter&) = default;
  SummaryWriter& operator=(const SummaryWriter&) & = default;
  ~SummaryWriter() = default;

  /// Logs a C++ number, or a tensor or variable with one element, as a float32.
  void scalar(std::string_view name, const Operand& value, std::int64_t step) const;

  /// Logs the distribution of the elements of `values`. Those that are not finite are left out, with a warning.
  void histogram(std::string_view name, const Tensor& values, std::int64_t step,
                 const SummaryHistogramOptions& options = {}) const;

  /// The file that it writes.
  const std::filesystem::path& path() const;

 private:
  std::shared_ptr<detail::SummaryState> state_;
};

}  // namespace tapegrad
