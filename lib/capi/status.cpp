#include "capi/status.hpp"

#include <array>
#include <new>

#include <tapegrad/import/model.hpp>

namespace tapegrad::capi {
namespace {

struct Refusal : Error {
  Refusal(tapegrad_status given, const std::string& message) : Error(message), status(given) {}
  tapegrad_status status;
};

constinit thread_local const char* last_error = "";
constinit thread_local bool thread_is_ending = false;

// A handler of `atexit` may still make calls once the thread's objects are gone. It gets the status's name instead.
struct KeptMessage {
  KeptMessage() = default;
  KeptMessage(const KeptMessage&) = delete;
  KeptMessage& operator=(const KeptMessage&) = delete;
  ~KeptMessage() {
    thread_is_ending = true;
    last_error = "";
  }

  std::string text;
};

tapegrad_status keep(tapegrad_status status, const char* function, const char* message) noexcept {
  last_error = tapegrad_status_name(status);
  if (thread_is_ending) return status;
  try {
    thread_local KeptMessage kept;
    kept.text = std::string(function) + ": " + message;
    last_error = kept.text.c_str();
  } catch (const std::bad_alloc&) {
    return status;
  }
  return status;
}

template <class Kind>
bool is(const std::exception& error) {
  return dynamic_cast<const Kind*>(&error) != nullptr;
}

tapegrad_status status_of(const std::exception& error) {
  if (const auto* refusal = dynamic_cast<const Refusal*>(&error)) return refusal->status;
  if (is<ShapeError>(error)) return TAPEGRAD_ERROR_SHAPE;
  if (is<DTypeError>(error)) return TAPEGRAD_ERROR_DTYPE;
  if (is<IndexError>(error)) return TAPEGRAD_ERROR_INDEX;
  if (is<ValueError>(error)) return TAPEGRAD_ERROR_VALUE;
  if (is<FileError>(error)) return TAPEGRAD_ERROR_FILE;
  if (is<UnsupportedError>(error)) return TAPEGRAD_ERROR_UNSUPPORTED;
  if (is<GradientError>(error)) return TAPEGRAD_ERROR_GRADIENT;
  if (is<MemoryError>(error) || is<std::bad_alloc>(error)) return TAPEGRAD_ERROR_MEMORY;
  return TAPEGRAD_ERROR_OTHER;
}

}  // namespace

void refuse(tapegrad_status status, std::initializer_list<detail::Text> pieces) {
  std::string message;
  for (const detail::Text& piece : pieces) message += piece.text;
  throw Refusal(status, message);
}

void refuse_null(const char* name) { refuse(TAPEGRAD_ERROR_NULL, {"the argument \"", name, "\" is NULL."}); }

tapegrad_status report_failure(const char* function) noexcept {
  try {
    throw;
  } catch (const std::exception& error) {
    return keep(status_of(error), function, error.what());
  } catch (...) {
    return keep(TAPEGRAD_ERROR_OTHER, function, "an exception of an unknown type.");
  }
}

}  // namespace tapegrad::capi

const char* tapegrad_last_error() { return tapegrad::capi::last_error; }

const char* tapegrad_status_name(tapegrad_status status) {
  static constexpr std::array names{"TAPEGRAD_OK",
                                    "TAPEGRAD_ERROR_NULL",
                                    "TAPEGRAD_ERROR_LENGTH",
                                    "TAPEGRAD_ERROR_SHAPE",
                                    "TAPEGRAD_ERROR_DTYPE",
                                    "TAPEGRAD_ERROR_INDEX",
                                    "TAPEGRAD_ERROR_VALUE",
                                    "TAPEGRAD_ERROR_FILE",
                                    "TAPEGRAD_ERROR_UNSUPPORTED",
                                    "TAPEGRAD_ERROR_GRADIENT",
                                    "TAPEGRAD_ERROR_MEMORY",
                                    "TAPEGRAD_ERROR_OTHER"};
  static_assert(names.size() == TAPEGRAD_ERROR_OTHER + 1);
  const auto place = static_cast<std::size_t>(status);
  return place < names.size() ? names[place] : "an unknown status";
}
