// cuBLAS is column-major, so it sees a row-major matrix as its transpose. Every call therefore computes cᵀ = bᵀ aᵀ,
// with b first.
#include "cuda/cublas.hpp"

#include <algorithm>
#include <array>
#include <map>
#include <optional>
#include <string>

#include <cublasLt.h>
#include <cublas_v2.h>

#include <tapegrad/core/error.hpp>

#include "cuda/lease.hpp"

namespace tapegrad::cuda::cublas {
namespace {

constexpr std::uint64_t most_workspace = 32 << 20;
// Past this, a kernel of cuBLASLt with tiles of 32 would need more blocks than the second axis of a grid holds.
constexpr std::int64_t longest_with_bias = std::int64_t{65535} * 32;

void check(cublasStatus_t status, const char* call) {
  if (status == CUBLAS_STATUS_SUCCESS) return;
  const std::string failure =
      std::string(call) + " failed on cuda:" + std::to_string(selected_gpu()) + ": " + cublasGetStatusString(status);
  if (status != CUBLAS_STATUS_ALLOC_FAILED) throw DeviceError(failure + ".");
  throw MemoryError(failure + ". Free some tensors, and call release_cached_memory().");
}

cublasOperation_t operation(const Operand& operand) { return operand.by_columns ? CUBLAS_OP_T : CUBLAS_OP_N; }

/// How a product's numbers are stored, multiplied and scaled.
struct Arithmetic {
  explicit Arithmetic(const Product& product) {
    static constexpr std::array<float, 2> floats{0, 1};
    static constexpr std::array<double, 2> doubles{0, 1};
    const auto point_into = [&](const auto& numbers) {
      alpha = &numbers[1];
      beta = &numbers[product.accumulate ? 1 : 0];
    };
    if (product.dtype == float64) {
      point_into(doubles);
    } else {
      type = CUDA_R_32F;
      compute = allows_tf32() ? CUBLAS_COMPUTE_32F_FAST_TF32 : CUBLAS_COMPUTE_32F;
      point_into(floats);
    }
  }

  cudaDataType type = CUDA_R_64F;
  cublasComputeType_t compute = CUBLAS_COMPUTE_64F;
  const void* alpha = nullptr;
  const void* beta = nullptr;
};

/// What cuBLASLt needs for the products with a bias of one shape, layout and alignment.
class BiasPlan {
 public:
  BiasPlan(cublasLtHandle_t handle, const Product& product, const Arithmetic& arithmetic, std::uint32_t alignment) {
    check(cublasLtMatmulDescCreate(operation_.address(), arithmetic.compute, arithmetic.type),
          "cublasLtMatmulDescCreate");
    set(CUBLASLT_MATMUL_DESC_TRANSA, operation(product.b));
    set(CUBLASLT_MATMUL_DESC_TRANSB, operation(product.a));
    set(CUBLASLT_MATMUL_DESC_EPILOGUE, CUBLASLT_EPILOGUE_BIAS);
    // The heuristic takes the bias's alignment from its address, which it does not read.
    set(CUBLASLT_MATMUL_DESC_BIAS_POINTER, std::uintptr_t{alignment});
    lay_out(a_, arithmetic.type, product.a, product.m, product.k);
    lay_out(b_, arithmetic.type, product.b, product.k, product.n);
    lay_out(c_, arithmetic.type, {product.c, false, product.c_stride}, product.m, product.n);
    usable_ = choose(handle, alignment);
  }

  bool run(cublasLtHandle_t handle, const Product& product, const Arithmetic& arithmetic, const void* bias) {
    if (!usable_) return false;
    std::optional<Scratch> workspace;
    if (choice_.workspaceSize > 0) workspace.emplace(choice_.workspaceSize);
    set(CUBLASLT_MATMUL_DESC_BIAS_POINTER, reinterpret_cast<std::uintptr_t>(bias));
    const cublasStatus_t status = cublasLtMatmul(
        handle, operation_, arithmetic.alpha, product.b.data, b_, product.a.data, a_, arithmetic.beta, product.c, c_,
        product.c, c_, &choice_.algo, workspace ? workspace->data() : nullptr, choice_.workspaceSize, stream());
    usable_ = status != CUBLAS_STATUS_NOT_SUPPORTED && status != CUBLAS_STATUS_ARCH_MISMATCH;
    if (usable_) check(status, "cublasLtMatmul");
    return usable_;
  }

 private:
  using Layout = Descriptor<cublasLtMatrixLayout_t, cublasLtMatrixLayoutDestroy>;

  static void lay_out(Layout& layout, cudaDataType type, const Operand& operand, std::int64_t rows,
                      std::int64_t columns) {
    const auto contiguous = static_cast<std::uint64_t>(operand.by_columns ? rows : columns);
    const auto other = static_cast<std::uint64_t>(operand.by_columns ? columns : rows);
    check(cublasLtMatrixLayoutCreate(layout.address(), type, contiguous, other, operand.leading),
          "cublasLtMatrixLayoutCreate");
  }

  void set(cublasLtMatmulDescAttributes_t attribute, auto value) {
    check(cublasLtMatmulDescSetAttribute(operation_, attribute, &value, sizeof value),
          "cublasLtMatmulDescSetAttribute");
  }

  bool choose(cublasLtHandle_t handle, std::uint32_t alignment) {
    Descriptor<cublasLtMatmulPreference_t, cublasLtMatmulPreferenceDestroy> preference;
    check(cublasLtMatmulPreferenceCreate(preference.address()), "cublasLtMatmulPreferenceCreate");
    const auto prefer = [&](cublasLtMatmulPreferenceAttributes_t attribute, auto value) {
      check(cublasLtMatmulPreferenceSetAttribute(preference, attribute, &value, sizeof value),
            "cublasLtMatmulPreferenceSetAttribute");
    };
    prefer(CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES, most_workspace);
    prefer(CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_A_BYTES, alignment);
    prefer(CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_B_BYTES, alignment);
    prefer(CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_C_BYTES, alignment);
    prefer(CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_D_BYTES, alignment);
    int found = 0;
    const cublasStatus_t status =
        cublasLtMatmulAlgoGetHeuristic(handle, operation_, b_, a_, c_, c_, preference, 1, &choice_, &found);
    return status == CUBLAS_STATUS_SUCCESS && found > 0 && choice_.state == CUBLAS_STATUS_SUCCESS;
  }

  Descriptor<cublasLtMatmulDesc_t, cublasLtMatmulDescDestroy> operation_;
  Layout a_, b_, c_;
  cublasLtMatmulHeuristicResult_t choice_{};
  bool usable_ = false;
};

struct Session {
  Session() {
    check(cublasCreate(handle.address()), "cublasCreate");
    check(cublasSetStream(handle, stream()), "cublasSetStream");
    check(cublasLtCreate(light_handle.address()), "cublasLtCreate");
  }

  Descriptor<cublasHandle_t, cublasDestroy> handle;
  Descriptor<cublasLtHandle_t, cublasLtDestroy> light_handle;
  std::map<std::array<std::int64_t, 10>, BiasPlan> plans;
};

// The largest power of two, up to the 256 bytes that cuBLASLt assumes, that divides every address.
std::uint32_t common_alignment(const auto*... addresses) {
  const std::uintptr_t bits = (reinterpret_cast<std::uintptr_t>(addresses) | ... | 256U);
  return static_cast<std::uint32_t>(bits & -bits);
}

}  // namespace

void multiply(const Product& first, std::int64_t count, std::int64_t a_step, std::int64_t b_step) {
  const auto& [dtype, m, n, k, a, b, c, c_stride, accumulate] = first;
  const auto [type, compute, alpha, beta] = Arithmetic(first);
  const Lease<Session> session;
  if (count == 1) {
    return check(cublasGemmEx_64(session->handle, operation(b), operation(a), n, m, k, alpha, b.data, type, b.leading,
                                 a.data, type, a.leading, beta, c, type, c_stride, compute, CUBLAS_GEMM_DEFAULT),
                 "cublasGemmEx");
  }
  check(cublasGemmStridedBatchedEx_64(session->handle, operation(b), operation(a), n, m, k, alpha, b.data, type,
                                      b.leading, b_step, a.data, type, a.leading, a_step, beta, c, type, c_stride,
                                      m * c_stride, count, compute, CUBLAS_GEMM_DEFAULT),
        "cublasGemmStridedBatchedEx");
}

bool multiply_with_bias(const Product& product, const void* bias) {
  const auto& [dtype, m, n, k, a, b, c, c_stride, accumulate] = product;
  // Products with a vector have kernels of their own in cuBLAS proper.
  if (std::min({m, n, k}) == 1 || std::max({m, n, k, a.leading, b.leading, c_stride}) >= longest_with_bias)
    return false;
  const Arithmetic arithmetic(product);
  const std::uint32_t alignment = common_alignment(a.data, b.data, c, bias);
  const Lease<Session> session;
  if (session->plans.size() >= most_plans) session->plans.clear();
  const auto [entry, is_new] = session->plans.try_emplace(
      {m, n, k, a.leading, b.leading, c_stride, a.by_columns, b.by_columns, arithmetic.compute, alignment},
      session->light_handle, product, arithmetic, alignment);
  return entry->second.run(session->light_handle, product, arithmetic, bias);
}

void multiply_listed(const Product& first, std::int64_t count, void* const* addresses) {
  const auto& [dtype, m, n, k, a, b, c, c_stride, accumulate] = first;
  const auto [type, compute, alpha, beta] = Arithmetic(first);
  const Lease<Session> session;
  check(cublasGemmBatchedEx_64(session->handle, operation(b), operation(a), n, m, k, alpha, addresses + count, type,
                               b.leading, addresses, type, a.leading, beta, addresses + 2 * count, type, c_stride,
                               count, compute, CUBLAS_GEMM_DEFAULT),
        "cublasGemmBatchedEx");
}

}  // namespace tapegrad::cuda::cublas
