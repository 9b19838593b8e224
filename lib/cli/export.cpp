#include "cli/export.hpp"

#include <algorithm>
#include <limits>

#include <tapegrad/export/export_model.hpp>

#include "cli/failure.hpp"
#include "cli/input_file.hpp"

namespace tapegrad::cli {

void write_export(const Job& job, const Arguments& arguments) {
  const Path to = arguments.to;
  if (to.extension() != ".onnx" && to.extension() != ".c")
    fail<UsageError>("--to must name a file that ends in .onnx or .c.");
  if (job.target && arguments.derivatives.empty())
    fail<UsageError>("--of needs --with, which says what derivatives to write.");

  Console console(/*prints_results=*/true);
  std::vector<Tensor> examples;
  for (std::size_t i = 0; i < job.inputs.size(); ++i) {
    const TensorSpec& input = job.model.inputs()[i];
    InputFile file(job.inputs[i], input, "the input " + input.name, job.csv[i], console);
    examples.push_back(file.shaped(file.take(std::numeric_limits<std::int64_t>::max()), input.shape));
  }
  const auto wants = [&](const char* kind) { return std::ranges::count(arguments.derivatives, kind) > 0; };
  export_model(to, job.model, examples,
               {.gradient = wants("gradient"),
                .jacobian = wants("jacobian"),
                .hessian = wants("hessian"),
                .of = job.target ? job.model.outputs()[*job.target].name : "",
                .batched = arguments.batched});
}

}  // namespace tapegrad::cli
