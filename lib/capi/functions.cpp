// The C functions that run a model, each of which only gathers its arguments.
#include "capi/derivatives.hpp"

namespace {

namespace capi = tapegrad::capi;

template <class Real>
tapegrad_array array(const Real* data, size_t length) {
  return {data, length, capi::code_of(tapegrad::dtype_of<Real>), 0, nullptr};
}

template <class Real>
tapegrad_buffer buffer(Real* data, size_t length) {
  return {data, length, capi::code_of(tapegrad::dtype_of<Real>)};
}

const tapegrad_array* unless_left_out(const tapegrad_array& weights) {
  return capi::is_given(weights) ? &weights : nullptr;
}

// A model with one input and one output, in either precision.
struct SimpleCall {
  const char* function;
  const tapegrad_model* model;
  tapegrad_array x;
  tapegrad_buffer y;

  capi::Request request() const { return {model, &x, 1, &y, 1}; }

  tapegrad_status value() const { return capi::value(function, request()); }
  tapegrad_status vjp(const tapegrad_array& weights, const tapegrad_buffer& gradient) const {
    return capi::vjp(function, request(), unless_left_out(weights), &gradient);
  }
  tapegrad_status jvp(const tapegrad_array& tangent, const tapegrad_buffer& product) const {
    return capi::jvp(function, request(), &tangent, &product);
  }
  tapegrad_status jacobian(size_t rows, const tapegrad_buffer& matrix) const {
    return capi::jacobian(function, request(), rows, &matrix);
  }
  tapegrad_status hessian(size_t rows, const tapegrad_array& weights, const tapegrad_buffer& gradient,
                          const tapegrad_buffer& matrix) const {
    return capi::hessian(function, request(), rows, unless_left_out(weights), &gradient, &matrix);
  }
};

}  // namespace

tapegrad_status tapegrad_value_f32(const tapegrad_model* model, const float* x, size_t x_length, float* y,
                                   size_t y_length) {
  return SimpleCall{__func__, model, array(x, x_length), buffer(y, y_length)}.value();
}

tapegrad_status tapegrad_value_f64(const tapegrad_model* model, const double* x, size_t x_length, double* y,
                                   size_t y_length) {
  return SimpleCall{__func__, model, array(x, x_length), buffer(y, y_length)}.value();
}

tapegrad_status tapegrad_vjp_f32(const tapegrad_model* model, const float* x, size_t x_length, const float* weights,
                                 size_t weights_length, float* y, size_t y_length, float* gradient,
                                 size_t gradient_length) {
  return SimpleCall{__func__, model, array(x, x_length), buffer(y, y_length)}.vjp(array(weights, weights_length),
                                                                                  buffer(gradient, gradient_length));
}

tapegrad_status tapegrad_vjp_f64(const tapegrad_model* model, const double* x, size_t x_length, const double* weights,
                                 size_t weights_length, double* y, size_t y_length, double* gradient,
                                 size_t gradient_length) {
  return SimpleCall{__func__, model, array(x, x_length), buffer(y, y_length)}.vjp(array(weights, weights_length),
                                                                                  buffer(gradient, gradient_length));
}

tapegrad_status tapegrad_jvp_f32(const tapegrad_model* model, const float* x, size_t x_length, const float* tangent,
                                 size_t tangent_length, float* y, size_t y_length, float* product,
                                 size_t product_length) {
  return SimpleCall{__func__, model, array(x, x_length), buffer(y, y_length)}.jvp(array(tangent, tangent_length),
                                                                                  buffer(product, product_length));
}

tapegrad_status tapegrad_jvp_f64(const tapegrad_model* model, const double* x, size_t x_length, const double* tangent,
                                 size_t tangent_length, double* y, size_t y_length, double* product,
                                 size_t product_length) {
  return SimpleCall{__func__, model, array(x, x_length), buffer(y, y_length)}.jvp(array(tangent, tangent_length),
                                                                                  buffer(product, product_length));
}

tapegrad_status tapegrad_jacobian_f32(const tapegrad_model* model, size_t rows, const float* x, size_t x_length,
                                      float* y, size_t y_length, float* jacobian, size_t jacobian_length) {
  return SimpleCall{__func__, model, array(x, x_length), buffer(y, y_length)}.jacobian(
      rows, buffer(jacobian, jacobian_length));
}

tapegrad_status tapegrad_jacobian_f64(const tapegrad_model* model, size_t rows, const double* x, size_t x_length,
                                      double* y, size_t y_length, double* jacobian, size_t jacobian_length) {
  return SimpleCall{__func__, model, array(x, x_length), buffer(y, y_length)}.jacobian(
      rows, buffer(jacobian, jacobian_length));
}

tapegrad_status tapegrad_hessian_f32(const tapegrad_model* model, size_t rows, const float* x, size_t x_length,
                                     const float* weights, size_t weights_length, float* y, size_t y_length,
                                     float* gradient, size_t gradient_length, float* hessian, size_t hessian_length) {
  return SimpleCall{__func__, model, array(x, x_length), buffer(y, y_length)}.hessian(
      rows, array(weights, weights_length), buffer(gradient, gradient_length), buffer(hessian, hessian_length));
}

tapegrad_status tapegrad_hessian_f64(const tapegrad_model* model, size_t rows, const double* x, size_t x_length,
                                     const double* weights, size_t weights_length, double* y, size_t y_length,
                                     double* gradient, size_t gradient_length, double* hessian, size_t hessian_length) {
  return SimpleCall{__func__, model, array(x, x_length), buffer(y, y_length)}.hessian(
      rows, array(weights, weights_length), buffer(gradient, gradient_length), buffer(hessian, hessian_length));
}

tapegrad_status tapegrad_output_shape(const tapegrad_model* model, const tapegrad_array* inputs, size_t input_count,
                                      size_t index, int* rank, int64_t* shape, size_t capacity) {
  return capi::output_shape(__func__, {model, inputs, input_count, nullptr, 0}, index, rank, shape, capacity);
}

tapegrad_status tapegrad_value(const tapegrad_model* model, const tapegrad_array* inputs, size_t input_count,
                               const tapegrad_buffer* outputs, size_t output_count) {
  return capi::value(__func__, {model, inputs, input_count, outputs, output_count});
}

tapegrad_status tapegrad_vjp(const tapegrad_model* model, const tapegrad_array* inputs, size_t input_count,
                             const tapegrad_array* weights, const tapegrad_buffer* outputs, size_t output_count,
                             const tapegrad_buffer* gradients) {
  return capi::vjp(__func__, {model, inputs, input_count, outputs, output_count}, weights, gradients);
}

tapegrad_status tapegrad_jvp(const tapegrad_model* model, const tapegrad_array* inputs, size_t input_count,
                             const tapegrad_array* tangents, const tapegrad_buffer* outputs, size_t output_count,
                             const tapegrad_buffer* products) {
  return capi::jvp(__func__, {model, inputs, input_count, outputs, output_count}, tangents, products);
}

tapegrad_status tapegrad_jacobian(const tapegrad_model* model, size_t rows, const tapegrad_array* inputs,
                                  size_t input_count, const tapegrad_buffer* outputs, size_t output_count,
                                  const tapegrad_buffer* jacobians) {
  return capi::jacobian(__func__, {model, inputs, input_count, outputs, output_count}, rows, jacobians);
}

tapegrad_status tapegrad_hessian(const tapegrad_model* model, size_t rows, const tapegrad_array* inputs,
                                 size_t input_count, const tapegrad_array* weights, const tapegrad_buffer* outputs,
                                 size_t output_count, const tapegrad_buffer* gradients,
                                 const tapegrad_buffer* hessians) {
  return capi::hessian(__func__, {model, inputs, input_count, outputs, output_count}, rows, weights, gradients,
                       hessians);
}
