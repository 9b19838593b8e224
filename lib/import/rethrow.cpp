#include "import/rethrow.hpp"

#include <new>
#include <typeinfo>

#include <tapegrad/import/model.hpp>

namespace tapegrad::importer {
namespace {

// Only these exact classes can be made again from a message.
template <class... Kinds>
void throw_like(const Error& error, const std::string& message) {
  ((typeid(error) == typeid(Kinds) ? throw Kinds(message) : void()), ...);
}

}  // namespace

void rethrow_at(const std::string& place) {
  try {
    throw;
  } catch (const Error& error) {
    throw_like<Error, ShapeError, DTypeError, IndexError, ValueError, GradientError, DeviceError, MemoryError,
               FileError, UnsupportedError>(error, place + ": " + error.what());
    throw;
  } catch (const std::bad_alloc&) {
    throw MemoryError(place + ": out of memory.");
  } catch (const std::length_error&) {
    throw MemoryError(place + ": out of memory.");
  }
}

}  // namespace tapegrad::importer
