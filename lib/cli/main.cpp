#include <fcntl.h>
#include <unistd.h>

#include <exception>
#include <iostream>
#include <new>
#include <string_view>

#include <tapegrad/core/runtime.hpp>
#include <tapegrad/import/model.hpp>

#include "cli/arguments.hpp"
#include "cli/batches.hpp"
#include "cli/console.hpp"
#include "cli/export.hpp"
#include "cli/failure.hpp"
#include "cli/files.hpp"
#include "cli/interruption.hpp"
#include "cli/job.hpp"

namespace tapegrad::cli {
namespace {

constexpr int bad_model_or_data = 1;
constexpr int bad_usage = 2;

// The number of a standard stream that is closed would go to a result's file, and what is printed would follow it.
// Each is opened the wrong way round, so that using it still fails.
void reserve_standard_streams() {
  for (const int stream : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) {
    if (fcntl(stream, F_GETFD) < 0) open("/dev/null", stream == STDIN_FILENO ? O_WRONLY : O_RDONLY);
  }
}

void use_threads(int count) try { set_num_threads(count); } catch (const ValueError& error) {
  fail<UsageError>("--threads: ", error.what());
}

void inspect(const Model& model) {
  std::cout << model << '\n';
  try {
    if (model.is_stateful()) std::cout << "a call assigns variables\n";
  } catch (const Error& error) {
    // A model loads if any part of it can run, or before its signature is chosen.
    Console(true).note(error.what());
  }
}

void obey(const Arguments& arguments) {
  if (arguments.threads) use_threads(*arguments.threads);
  const DeviceScope device(arguments.device == "cuda" ? Device::cuda() : Device::cpu());
  const Model model =
      load_model(arguments.model,
                 {.signature = arguments.signature, .tags = arguments.tags, .use_float64 = arguments.use_float64});
  if (arguments.action == Action::inspect) {
    check_files(arguments.model, {}, {"-"});
    inspect(model);
  } else if (arguments.action == Action::export_model) {
    write_export(plan_job(model, arguments), arguments);
  } else {
    carry_out(plan_job(model, arguments), arguments.batch_size);
  }
}

int report(std::string_view message, int status) {
  end_if_pipe_closed();
  std::cerr << "tapegrad: " << message << (status == bad_usage ? "\nSee tapegrad --help.\n" : "\n");
  return status;
}

}  // namespace
}  // namespace tapegrad::cli

int main(int argc, char** argv) {
  using namespace tapegrad::cli;
  try {
    reserve_standard_streams();
    watch_signals();
    if (const auto arguments = parse_arguments(argc, argv)) obey(*arguments);
    return std::cout.flush() ? 0 : report("cannot write to standard output.", bad_model_or_data);
  } catch (const UsageError& error) {
    return report(error.what(), bad_usage);
  } catch (const tapegrad::FileError& error) {
    return report(with_flags_for_options(error.what()), bad_model_or_data);
  } catch (const std::bad_alloc&) {
    return report("out of memory.", bad_model_or_data);
  } catch (const std::exception& error) {
    return report(error.what(), bad_model_or_data);
  }
}
