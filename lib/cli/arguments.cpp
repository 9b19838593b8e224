#include "cli/arguments.hpp"

#include <algorithm>
#include <charconv>
#include <iostream>
#include <limits>
#include <map>
#include <sstream>

#include <CLI/CLI.hpp>

#include <tapegrad/version.h>

#include "cli/failure.hpp"

namespace tapegrad::cli {
namespace {

constexpr const char* files_help =
    "A FILE is .npy, .csv or .csv.gz, or - for CSV on standard input or output. A CSV has one row per example.\n"
    "A NAME is a key of the signature or the name of a tensor. NAME= may be left out where there is one candidate.\n"
    "Repeat a flag for several inputs or outputs. With no destination, the result goes to standard output.";

// CLI11's own conversion would read 010 as 8.
template <class Count>
void add_count(CLI::App& command, const std::string& flag, auto& count, const std::string& help, Count least) {
  const auto parse = [flag, least, &count](const std::string& word) {
    Count value = 0;
    const char* const end = word.data() + word.size();
    const auto [stop, error] = std::from_chars(word.data(), end, value);
    if (error != std::errc() || stop != end || value < least) {
      fail<UsageError>(flag, " takes a whole number from ", least, " to ", std::numeric_limits<Count>::max(),
                       ", not \"", word, "\".");
    }
    count = value;
  };
  command.add_option_function<std::string>(flag, parse, help)->type_name("N");
}

// An empty word is more likely a shell variable that is not set than a wish for the default.
void add_word(CLI::App& command, const std::string& flag, const std::string& kind, std::string& word,
              const std::string& help) {
  const auto store = [flag, &word](const std::string& given) {
    if (given.empty()) fail<UsageError>(flag, " must not be empty.");
    word = given;
  };
  command.add_option_function<std::string>(flag, store, help)->type_name(kind);
}

void add_files(CLI::App& command, const std::string& flag, std::vector<std::string>& files, const std::string& help) {
  command.add_option(flag, files, help)->type_name("[NAME=]FILE")->allow_extra_args(false);
}

void add_columns(CLI::App& command, const std::string& flag, std::vector<std::string>& lists, const std::string& help) {
  command.add_option(flag, lists, help)->type_name("[NAME=]A,B")->allow_extra_args(false);
}

template <class Value>
void add_choice(CLI::App& command, const std::string& flag, const std::string& kind, std::optional<Value>& chosen,
                const std::map<std::string, Value>& choices, const std::string& help) {
  const auto store = [flag, kind, choices, &chosen](const std::string& word) {
    if (!choices.contains(word)) fail<UsageError>(flag, " takes ", kind, ", not \"", word, "\".");
    chosen = choices.at(word);
  };
  command.add_option_function<std::string>(flag, store, help)->type_name(kind);
}

void add_truth(CLI::App& command, const std::string& flag, std::optional<bool>& truth, const std::string& help) {
  add_choice(command, flag, "true|false", truth, {{"true", true}, {"false", false}}, help);
}

// The reader's errors ask for these by their names in CsvOptions.
void add_csv_options(CLI::App& command, io::CsvOptions& csv) {
  add_choice<char>(
      command, "--delimiter", ",|;|tab|space|bar", csv.delimiter,
      {{",", ','}, {";", ';'}, {"tab", '\t'}, {"\t", '\t'}, {"space", ' '}, {" ", ' '}, {"bar", '|'}, {"|", '|'}},
      "What separates a CSV's cells, if that is in doubt");
  add_choice<char>(command, "--decimal-mark", ".|,", csv.decimal_mark, {{".", '.'}, {",", ','}},
                   "A CSV's decimal mark");
  add_truth(command, "--header", csv.header, "Whether a CSV's first row names the columns");
  add_truth(command, "--index-column", csv.index_column, "Whether its first column labels the rows");
  add_count(command, "--skip-lines", csv.skip_lines, "How many lines to pass over at the top of a CSV",
            std::int64_t{0});
}

void add_export_options(CLI::App& command, Arguments& arguments) {
  add_word(command, "--to", "FILE", arguments.to, "The file to write, which ends in .onnx or .c");
  command.get_option("--to")->required();
  add_files(command, "--input", arguments.inputs, "An example of an input, if the model leaves its shape open");
  command.add_option("--output", arguments.exported_outputs, "An output to write; by default all")
      ->type_name("NAME")
      ->allow_extra_args(false);
  command.add_option("--with", arguments.derivatives, "Any of gradient, jacobian and hessian")
      ->check(CLI::IsMember({"gradient", "jacobian", "hessian"}).description(""))
      ->delimiter(',')
      ->type_name("A,B")
      ->allow_extra_args(false);
  add_word(command, "--of", "OUTPUT", arguments.of, "The output to differentiate");
  add_truth(command, "--batched", arguments.batched,
            "Whether the inputs' first axis is a batch; by default if it is free");
}

void add_data_options(CLI::App& command, Arguments& arguments) {
  if (command.get_name() == "export") {
    add_export_options(command, arguments);
  } else {
    add_files(command, "--input", arguments.inputs, "Where to read an input");
    add_files(command, "--output", arguments.outputs, "Where to write an output");
    command.footer(files_help);
  }
  if (command.get_name() == "grad") {
    add_files(command, "--gradient", arguments.gradients, "Where to write the gradient of sum(weights * output)");
    add_word(command, "--of", "OUTPUT", arguments.of, "The output to differentiate");
    add_word(command, "--weights", "FILE", arguments.weights, "A weight for each element of it; ones by default");
    add_files(command, "--jacobian", arguments.jacobians, "Where to write its Jacobian, [batch, m, n]");
    add_files(command, "--hessian", arguments.hessians, "Where to write the Hessian of the sum, [batch, n, n]");
  }
  add_csv_options(command, arguments.csv);
  add_columns(command, "--use-columns", arguments.use_columns, "The columns of an input's CSV to read, in this order");
  add_columns(command, "--skip-columns", arguments.skip_columns, "The columns to leave out, such as an id or a label");
}

void add_command(CLI::App& app, Action action, const std::string& name, const std::string& help, Arguments& arguments) {
  CLI::App& command = *app.add_subcommand(name, help);
  command.callback([action, &arguments] { arguments.action = action; });
  command.add_option("MODEL", arguments.model, "A Keras or ONNX file, a frozen graph, or a SavedModel's folder")
      ->required()
      ->type_name("");
  if (action != Action::inspect) add_data_options(command, arguments);

  add_word(command, "--signature", "KEY", arguments.signature, "By default serving_default, or the only one");
  const auto store_tags = [&arguments](const std::string& list) { arguments.tags = split_at_commas(list); };
  command.add_option_function<std::string>("--tags", store_tags, "The graph's tags: by default serve, or the only set")
      ->type_name("A,B");
  command.add_flag("--float64", arguments.use_float64, "Compute in float64, whatever floating types the model has");
  if (action != Action::export_model) {
    add_count(command, "--batch-size", arguments.batch_size, "Rows at a time, where that cannot change the result",
              std::int64_t{1});
  }
  add_count(command, "--threads", arguments.threads, "How many threads to use; by default one per core", 1);
  command.add_option("--device", arguments.device, "Where to compute; by default cpu")
      ->check(CLI::IsMember({"cpu", "cuda"}).description(""))
      ->type_name("cpu|cuda");
}

}  // namespace

std::vector<std::string> split_at_commas(const std::string& list) {
  std::vector<std::string> parts;
  std::istringstream stream(list);
  for (std::string part; std::getline(stream, part, ',');) parts.push_back(part);
  return parts;
}

std::string with_flags_for_options(std::string message) {
  for (std::string name :
       {"delimiter", "decimal_mark", "header", "index_column", "skip_lines", "use_columns", "skip_columns"}) {
    const std::string phrase = "the " + name + " option";
    std::ranges::replace(name, '_', '-');
    for (std::size_t at = 0; (at = message.find(phrase)) != std::string::npos;)
      message.replace(at, phrase.size(), "--" + name);
  }
  return message;
}

std::optional<Arguments> parse_arguments(int count, const char* const* words) {
  Arguments arguments;
  CLI::App app("Runs, differentiates and exports a trained model.", "tapegrad");
  app.get_formatter()->column_width(32);
  app.set_version_flag("--version", "tapegrad " TAPEGRAD_VERSION, "Print the version and exit");
  add_command(app, Action::inspect, "inspect", "Print a model's signatures, inputs, outputs and size", arguments);
  add_command(app, Action::run, "run", "Compute a model's outputs", arguments);
  add_command(app, Action::grad, "grad", "Compute derivatives of an output by the inputs", arguments);
  add_command(app, Action::export_model, "export", "Write a model and its derivatives as ONNX or as C", arguments);
  app.require_subcommand(0, 1);
  app.footer(
      "Example: tapegrad grad model/ --input x.csv --output y.csv --gradient gradient.csv\n"
      "`tapegrad grad --help` lists that subcommand's flags.\n"
      "The exit status is 0, 1 for a bad model or bad data, or 2 for bad usage.");

  try {
    app.parse(count, words);
  } catch (const CLI::Success& request) {
    app.exit(request, std::cout);
    return std::nullopt;
  } catch (const CLI::ParseError& error) {
    if (!app.get_subcommands().empty()) throw UsageError(error.what());
  }
  if (app.get_subcommands().empty()) fail<UsageError>("the first argument must be inspect, run, grad or export.");
  return arguments;
}

}  // namespace tapegrad::cli
