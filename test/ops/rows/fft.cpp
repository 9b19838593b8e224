#include "ops/row.hpp"

namespace tapegrad::testing {
namespace {

Tensor parts(const Spectrum& spectrum) { return flat({spectrum.real, spectrum.imag}); }

std::vector<Sample> spectra(const std::vector<Shape>& list) {
  std::vector<Sample> samples;
  samples.reserve(list.size());
  for (const Shape& shape : list) samples.push_back({{shape}, {shape}});
  return samples;
}

Rows rows() {
  return {
      {"rfft",
       [](In x) { return parts(rfft(x[0])); },
       "parts(torch.fft.rfft(a))",
       shapes({{8}, {1}, {2}, {2, 3}, {4}, {2, 2, 6}, {2, 17}, {38}}),
       {{[] { return rfft(ones({})).real; }, "no axes"},
        {[] { return rfft(ones({2, 0})).real; }, "Pass a length"},
        {[] { return rfft(ones({4}), {.length = 0}).real; }, "not 0"},
        {[] { return rfft(ones({4}), {.length = 1LL << 40}).real; }, "from 1 to 536870912"},
        {[] { return rfft(ones({4}, int32)).real; }, "int32[4]"}}},
      {"rfft real", [](In x) { return rfft(x[0], {.axis = 0}).real; }, "torch.fft.rfft(a, dim=0).real",
       shapes({{5, 2, 3}})},
      {"rfft imag", [](In x) { return rfft(x[0]).imag; }, "torch.fft.rfft(a).imag", shapes({{2, 6}})},
      {"rfft length", [](In x) { return parts(rfft(x[0], {.length = 5, .axis = -2})); },
       "parts(torch.fft.rfft(a, 5, -2))", shapes({{3, 2}, {2, 8, 2}})},
      {"irfft",
       [](In x) { return irfft(x[0], x[1]); },
       "torch.fft.irfft(torch.complex(a, b))",
       spectra({{5}, {2}, {3}, {2, 4}, {2, 18}}),
       {{[] { return irfft(ones({1}), ones({1})); }, "Pass a length"},
        {[] { return irfft(ones({3}), ones({2, 3})); }, "float32[3] and float32[2, 3]"},
        {[] { return irfft(ones({3}), ones({3}), {.length = -4}); }, "not -4"},
        {[] { return irfft(ones({3}), ones({3}), {.axis = 1}); }, "axis 1"},
        {[] { return irfft(ones({3}), ones({3}, float64)); }, "cast"}}},
      {"irfft length", [](In x) { return irfft(x[0], x[1], {.length = 7, .axis = 0}); },
       "torch.fft.irfft(torch.complex(a, b), 7, 0)", spectra({{4, 2}, {2}, {6, 1, 2}})},
      {"irfft prime", [](In x) { return irfft(x[0], x[1], {.length = 19}); },
       "torch.fft.irfft(torch.complex(a, b), 19)", spectra({{2, 10}})},
      {"irfft one", [](In x) { return irfft(x[0], x[1], {.length = 1}); }, "torch.fft.irfft(torch.complex(a, b), 1)",
       spectra({{3, 1}})},
  };
}

const Family family("fft", rows);

}  // namespace
}  // namespace tapegrad::testing
