// Convolutions on cuDNN. It takes our images' layout as it is, but needs symmetric padding, and the output channel as a
// kernel's first axis.
#include <algorithm>
#include <array>
#include <limits>
#include <map>
#include <optional>
#include <span>
#include <string>

#include <cudnn.h>

#include <tapegrad/core/error.hpp>

#include "cuda/convolution.hpp"
#include "cuda/lease.hpp"
#include "cuda/matrices.hpp"

namespace tapegrad::cuda {
namespace {

using kernel::Convolution;
using kernel::ConvolutionPass;
using kernel::ConvolutionTask;
using kernel::WindowAxis;

constexpr std::size_t most_workspace = std::size_t{1} << 30;
constexpr std::uintptr_t image_alignment = 16;
constexpr std::int64_t largest_int = std::numeric_limits<int>::max();

// Whether a call did its work. It is false if cuDNN declined, and any other failure is thrown.
bool accepted(cudnnStatus_t status, const char* call) {
  if (status == CUDNN_STATUS_SUCCESS) return true;
  if (CUDNN_STATUS_CATEGORY(status) == CUDNN_STATUS_NOT_SUPPORTED) return false;
  const std::string failure =
      std::string(call) + " failed on cuda:" + std::to_string(selected_gpu()) + ": " + cudnnGetErrorString(status);
  if (status == CUDNN_STATUS_INTERNAL_ERROR_DEVICE_ALLOCATION_FAILED) {
    throw MemoryError(failure + ". Free some tensors, and call release_cached_memory().");
  }
  throw DeviceError(failure + ". Set TAPEGRAD_CONVOLUTION=direct to do without cuDNN.");
}

std::array<std::int64_t, 3> along_axes(const Convolution& sizes, std::int64_t WindowAxis::* member) {
  const auto& [depth, height, width] = sizes.windows.axes;
  return {depth.*member, height.*member, width.*member};
}

// cuDNN counts the elements of a tensor in an int.
bool fits_int(std::int64_t outer, const std::array<std::int64_t, 3>& lengths, std::int64_t channels) {
  std::int64_t size = outer;
  for (const std::int64_t length : {lengths[0], lengths[1], lengths[2], channels}) {
    if (__builtin_mul_overflow(size, length, &size)) return false;
  }
  return size <= largest_int;
}

// The same convolution with padding that cuDNN accepts, or nothing if its sizes overflow cuDNN's ints. Along an axis
// whose padding is asymmetric or wider than a window, the input becomes a frame: a copy with the zeros written in.
std::optional<Convolution> evenly_padded(Convolution sizes) {
  for (WindowAxis& axis : sizes.windows.axes) {
    const std::int64_t span = (axis.size - 1) * axis.dilation + 1;
    if (std::max({span, axis.input, axis.stride, axis.before}) > largest_int / 4) return std::nullopt;
    const std::int64_t room = axis.input + 2 * axis.before - span;
    if (axis.before < span && room >= 0 && room / axis.stride + 1 == axis.output) continue;
    axis.input = (axis.output - 1) * axis.stride + span;
    axis.before = 0;
  }
  const bool fits = fits_int(sizes.windows.batch, along_axes(sizes, &WindowAxis::input), sizes.in) &&
                    fits_int(sizes.windows.batch, along_axes(sizes, &WindowAxis::output), sizes.out) &&
                    fits_int(sizes.out, along_axes(sizes, &WindowAxis::size), sizes.in / sizes.groups);
  return fits ? std::optional(sizes) : std::nullopt;
}

// Excludes the FFT and Winograd algorithms, which lose precision, and spread a NaN beyond the windows that read it.
bool sums_products(cudnnConvolutionFwdAlgo_t algorithm) { return algorithm <= CUDNN_CONVOLUTION_FWD_ALGO_DIRECT; }
bool sums_products(cudnnConvolutionBwdDataAlgo_t algorithm) { return algorithm <= CUDNN_CONVOLUTION_BWD_DATA_ALGO_1; }
bool sums_products(cudnnConvolutionBwdFilterAlgo_t algorithm) {
  return algorithm <= CUDNN_CONVOLUTION_BWD_FILTER_ALGO_1 || algorithm == CUDNN_CONVOLUTION_BWD_FILTER_ALGO_3;
}

/// The descriptors and the algorithm for one pass of one evenly padded shape.
class Plan {
 public:
  Plan(cudnnHandle_t handle, ConvolutionPass pass, DType dtype, const Convolution& sizes, bool tf32)
      : handle_(handle),
        pass_(pass),
        type_(dtype == float32 ? CUDNN_DATA_FLOAT : CUDNN_DATA_DOUBLE),
        rank_(std::max(sizes.windows.rank, 2)) {
    usable_ = describe_images(input_, sizes, &WindowAxis::input, sizes.in) &&
              describe_images(output_, sizes, &WindowAxis::output, sizes.out) && describe_filter(sizes) &&
              describe_windows(sizes, tf32) && choose();
  }

  bool is_usable() const { return usable_; }

  /// Returns false if cuDNN turns out not to support the plan, and then on every later call too.
  bool run(const void* first, const void* second, void* result) {
    std::optional<Scratch> workspace;
    if (workspace_bytes_ > 0) workspace.emplace(workspace_bytes_);
    void* room = workspace ? workspace->data() : nullptr;
    usable_ =
        type_ == CUDNN_DATA_FLOAT ? run<float>(first, second, result, room) : run<double>(first, second, result, room);
    return usable_;
  }

 private:
  using Images = Descriptor<cudnnTensorDescriptor_t, cudnnDestroyTensorDescriptor>;
  using Lengths = std::array<int, 5>;

  // cuDNN lists the channels second, wherever they lie, and has no convolution along one axis only.
  Lengths lengths(std::int64_t outer, std::int64_t channels, const Convolution& sizes,
                  std::int64_t WindowAxis::* member) const {
    Lengths list{static_cast<int>(outer), static_cast<int>(channels)};
    const auto spatial = along_axes(sizes, member);
    std::transform(spatial.end() - rank_, spatial.end(), list.begin() + 2, [](auto n) { return static_cast<int>(n); });
    return list;
  }

  bool describe_images(Images& images, const Convolution& sizes, std::int64_t WindowAxis::* member,
                       std::int64_t channels) const {
    const Lengths shape = lengths(sizes.windows.batch, channels, sizes, member);
    Lengths strides{shape[1], 1};
    for (auto axis = static_cast<std::size_t>(rank_) + 1; axis >= 2; --axis) {
      strides[axis] = strides[0];
      strides[0] *= shape[axis];
    }
    return accepted(cudnnCreateTensorDescriptor(images.address()), "cudnnCreateTensorDescriptor") &&
           accepted(cudnnSetTensorNdDescriptor(images, type_, rank_ + 2, shape.data(), strides.data()),
                    "cudnnSetTensorNdDescriptor");
  }

  bool describe_filter(const Convolution& sizes) {
    const Lengths shape = lengths(sizes.out, sizes.in / sizes.groups, sizes, &WindowAxis::size);
    return accepted(cudnnCreateFilterDescriptor(filter_.address()), "cudnnCreateFilterDescriptor") &&
           accepted(cudnnSetFilterNdDescriptor(filter_, type_, CUDNN_TENSOR_NHWC, rank_ + 2, shape.data()),
                    "cudnnSetFilterNdDescriptor");
  }

  bool describe_windows(const Convolution& sizes, bool tf32) {
    const Lengths padding = lengths(0, 0, sizes, &WindowAxis::before);
    const Lengths strides = lengths(0, 0, sizes, &WindowAxis::stride);
    const Lengths dilations = lengths(0, 0, sizes, &WindowAxis::dilation);
    // The default allows TF32 but not half precision, and leaves doubles alone.
    const cudnnMathType_t math = tf32 || type_ == CUDNN_DATA_DOUBLE ? CUDNN_DEFAULT_MATH : CUDNN_FMA_MATH;
    return accepted(cudnnCreateConvolutionDescriptor(windows_.address()), "cudnnCreateConvolutionDescriptor") &&
           accepted(cudnnSetConvolutionNdDescriptor(windows_, rank_, &padding[2], &strides[2], &dilations[2],
                                                    CUDNN_CROSS_CORRELATION, type_),
                    "cudnnSetConvolutionNdDescriptor") &&
           accepted(cudnnSetConvolutionGroupCount(windows_, static_cast<int>(sizes.groups)),
                    "cudnnSetConvolutionGroupCount") &&
           accepted(cudnnSetConvolutionMathType(windows_, math), "cudnnSetConvolutionMathType");
  }

  bool choose() {
    if (pass_ == ConvolutionPass::forward) {
      return choose<cudnnConvolutionFwdAlgoPerf_t>(cudnnGetConvolutionForwardAlgorithm_v7,
                                                   cudnnGetConvolutionForwardWorkspaceSize, input_, filter_, output_);
    }
    if (pass_ == ConvolutionPass::by_input) {
      return choose<cudnnConvolutionBwdDataAlgoPerf_t>(cudnnGetConvolutionBackwardDataAlgorithm_v7,
                                                       cudnnGetConvolutionBackwardDataWorkspaceSize, filter_, output_,
                                                       input_);
    }
    return choose<cudnnConvolutionBwdFilterAlgoPerf_t>(cudnnGetConvolutionBackwardFilterAlgorithm_v7,
                                                       cudnnGetConvolutionBackwardFilterWorkspaceSize, input_, output_,
                                                       filter_);
  }

  // These calls are only queries, so after any failure we can still fall back on the direct convolution.
  template <class Candidate>
  bool choose(auto list, auto measure, const auto& first, const auto& second, const auto& result) {
    // An algorithm can be listed once for each kind of math.
    constexpr int most_candidates = 2 * CUDNN_CONVOLUTION_FWD_ALGO_COUNT;
    std::array<Candidate, most_candidates> candidates{};
    int count = 0;
    if (list(handle_, first, second, windows_, result, most_candidates, &count, candidates.data()) !=
        CUDNN_STATUS_SUCCESS) {
      return false;
    }
    for (const Candidate& candidate : std::span(candidates).first(static_cast<std::size_t>(count))) {
      if (candidate.status == CUDNN_STATUS_SUCCESS && candidate.determinism == CUDNN_DETERMINISTIC &&
          sums_products(candidate.algo) &&
          measure(handle_, first, second, windows_, result, candidate.algo, &workspace_bytes_) ==
              CUDNN_STATUS_SUCCESS &&
          workspace_bytes_ <= most_workspace) {
        algorithm_ = candidate.algo;
        return true;
      }
    }
    return false;
  }

  template <class T>
  bool run(const void* first, const void* second, void* result, void* workspace) const {
    const T one = 1, zero = 0;
    if (pass_ == ConvolutionPass::forward) {
      return accepted(cudnnConvolutionForward(handle_, &one, input_, first, filter_, second, windows_,
                                              static_cast<cudnnConvolutionFwdAlgo_t>(algorithm_), workspace,
                                              workspace_bytes_, &zero, output_, result),
                      "cudnnConvolutionForward");
    }
    if (pass_ == ConvolutionPass::by_input) {
      return accepted(cudnnConvolutionBackwardData(handle_, &one, filter_, second, output_, first, windows_,
                                                   static_cast<cudnnConvolutionBwdDataAlgo_t>(algorithm_), workspace,
                                                   workspace_bytes_, &zero, input_, result),
                      "cudnnConvolutionBackwardData");
    }
    return accepted(cudnnConvolutionBackwardFilter(handle_, &one, input_, first, output_, second, windows_,
                                                   static_cast<cudnnConvolutionBwdFilterAlgo_t>(algorithm_), workspace,
                                                   workspace_bytes_, &zero, filter_, result),
                    "cudnnConvolutionBackwardFilter");
  }

  cudnnHandle_t handle_;
  ConvolutionPass pass_;
  cudnnDataType_t type_;
  int rank_;
  Images input_, output_;
  Descriptor<cudnnFilterDescriptor_t, cudnnDestroyFilterDescriptor> filter_;
  Descriptor<cudnnConvolutionDescriptor_t, cudnnDestroyConvolutionDescriptor> windows_;
  int algorithm_ = 0;
  std::size_t workspace_bytes_ = 0;
  bool usable_ = false;
};

class Session {
 public:
  /// Null if cuDNN declines.
  Plan* plan(ConvolutionPass pass, DType dtype, const Convolution& sizes) {
    if (!usable_) return nullptr;
    const bool tf32 = allows_tf32();
    Key key{static_cast<int>(pass),
            static_cast<int>(dtype),
            tf32,
            sizes.windows.rank,
            sizes.windows.batch,
            sizes.in,
            sizes.out,
            sizes.groups};
    auto* next = key.data() + 8;
    for (const WindowAxis& axis : sizes.windows.axes) {
      next = std::ranges::copy(std::array{axis.input, axis.size, axis.stride, axis.dilation, axis.before}, next).out;
    }
    if (plans_.size() >= most_plans) plans_.clear();
    Plan& found = plans_.try_emplace(key, handle_, pass, dtype, sizes, tf32).first->second;
    return found.is_usable() ? &found : nullptr;
  }

 private:
  using Key = std::array<std::int64_t, 8 + 3 * 5>;

  Descriptor<cudnnHandle_t, cudnnDestroy> handle_;
  bool usable_ = accepted(cudnnCreate(handle_.address()), "cudnnCreate") &&
                 accepted(cudnnSetStream(handle_, stream()), "cudnnSetStream");
  std::map<Key, Plan> plans_;
};

/// Brings the tensors of a task into cuDNN's layouts and back.
class Staging {
 public:
  Staging(const ConvolutionTask& task, const Convolution& padded)
      : dtype_(task.dtype),
        input_{padded.windows.batch, padded.in, along_axes(task.sizes, &WindowAxis::input),
               along_axes(padded, &WindowAxis::input), along_axes(task.sizes, &WindowAxis::before)},
        output_{padded.windows.batch,
                padded.out,
                along_axes(padded, &WindowAxis::output),
                along_axes(padded, &WindowAxis::output),
                {}},
        patch_(padded.windows.taps() * (padded.in / padded.groups)) {
    for (std::size_t axis = 0; axis < 3; ++axis) input_.shift[axis] -= padded.windows.axes[axis].before;
  }

  const void* input(const void* ours) { return framed(input_, ours, input_copy_); }
  const void* output(const void* ours) { return framed(output_, ours, output_copy_); }
  const void* filter(const void* ours) {
    transpose(ours, patch_, output_.channels, room_for_filter());
    return filter_copy_->data();
  }

  void* room_for_input(void* ours) { return is_whole(input_) ? ours : room(input_, input_copy_); }
  void* room_for_filter() { return filter_copy_.emplace(bytes(patch_ * output_.channels)).data(); }

  void return_input(void* ours) const {
    if (!input_copy_) return;
    const auto& [batch, channels, from, to, shift] = input_;
    frame(dtype_, {batch, channels, to, from, {-shift[0], -shift[1], -shift[2]}}, input_copy_->data(), ours);
  }
  void return_filter(void* ours) const { transpose(filter_copy_->data(), output_.channels, patch_, ours); }

 private:
  static bool is_whole(const Framing& framing) {
    return framing.from == framing.to && framing.shift == std::array<std::int64_t, 3>{};
  }

  std::size_t bytes(std::int64_t elements) const { return static_cast<std::size_t>(elements) * item_size(dtype_); }

  void* room(const Framing& framing, std::optional<Scratch>& copy) const {
    return copy.emplace(bytes(framing.batch * framing.to[0] * framing.to[1] * framing.to[2] * framing.channels)).data();
  }

  // Plans assume aligned images. Every result is aligned, but an operand may be a view that starts anywhere.
  const void* framed(const Framing& framing, const void* images, std::optional<Scratch>& copy) const {
    if (is_whole(framing) && reinterpret_cast<std::uintptr_t>(images) % image_alignment == 0) return images;
    frame(dtype_, framing, images, room(framing, copy));
    return copy->data();
  }

  void transpose(const void* from, std::int64_t rows, std::int64_t columns, void* to) const {
    pack(dtype_, {{from, 1, columns}}, 1, columns, rows, to, rows);
  }

  DType dtype_;
  Framing input_, output_;
  std::int64_t patch_;  // the weights of one output channel
  std::optional<Scratch> input_copy_, output_copy_, filter_copy_;
};

}  // namespace

bool convolve_with_cudnn(const ConvolutionTask& task) {
  const std::optional<Convolution> padded = evenly_padded(task.sizes);
  if (!padded) return false;
  const Lease<Session> session;
  Plan* plan = session->plan(task.pass, task.dtype, *padded);
  if (!plan) return false;

  Staging staging(task, *padded);
  if (task.pass == ConvolutionPass::forward) {
    return plan->run(staging.input(task.first), staging.filter(task.second), task.result);
  }
  if (task.pass == ConvolutionPass::by_input) {
    if (!plan->run(staging.output(task.first), staging.filter(task.second), staging.room_for_input(task.result))) {
      return false;
    }
    staging.return_input(task.result);
  } else {
    if (!plan->run(staging.input(task.first), staging.output(task.second), staging.room_for_filter())) return false;
    staging.return_filter(task.result);
  }
  return true;
}

}  // namespace tapegrad::cuda
