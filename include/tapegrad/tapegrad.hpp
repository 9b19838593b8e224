// All of tapegrad but <tapegrad/xtensor.hpp>. Programs include these two, and not the headers below.
#pragma once

#include <tapegrad/autodiff/gradient_tape.hpp>
#include <tapegrad/core/error.hpp>
#include <tapegrad/core/runtime.hpp>
#include <tapegrad/dispatch/op_registry.hpp>
#include <tapegrad/io/idx.hpp>
#include <tapegrad/ops/activation.hpp>
#include <tapegrad/ops/arithmetic.hpp>
#include <tapegrad/ops/comparison.hpp>
#include <tapegrad/ops/conversion.hpp>
#include <tapegrad/ops/factories.hpp>
#include <tapegrad/ops/joining.hpp>
#include <tapegrad/ops/math.hpp>
#include <tapegrad/ops/matmul.hpp>
#include <tapegrad/ops/op_kinds.hpp>
#include <tapegrad/ops/random.hpp>
#include <tapegrad/ops/reduction.hpp>
#include <tapegrad/ops/slice.hpp>
#include <tapegrad/ops/softmax.hpp>
#include <tapegrad/ops/view.hpp>
#include <tapegrad/optim/sgd.hpp>
