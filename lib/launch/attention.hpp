// Attention in one kernel, whose memory grows with the length and not with its square.
#pragma once

#include <array>
#include <string_view>

#include <tapegrad/core/tensor.hpp>

#include "device/attention.hpp"

namespace tapegrad::kernel {

/// Whether the operands' device has the kernel, and they are not empty.
bool can_attend(const Tensor& query, const Tensor& key, const Tensor& value);

Tensor attend(std::string_view op, AttentionForm form, const Tensor& query, const Tensor& key, const Tensor& value,
              Tensor* notes);

std::array<Tensor, 3> attention_gradients(std::string_view op, AttentionForm form, const Tensor& query,
                                          const Tensor& key, const Tensor& value, const Tensor& incoming, Tensor notes);

}  // namespace tapegrad::kernel
