#include "import/rethrow.hpp"

#include <new>

#include <tapegrad/import/model.hpp>

#include "core/batched.hpp"
#include "core/rethrow.hpp"

namespace tapegrad::importer {

void rethrow_at(const std::string& place) {
  try {
    throw;
  } catch (const Error& error) {
    detail::rethrow_within<UnsupportedError, detail::BatchedReadout>(place, error);
  } catch (const std::bad_alloc&) {
    throw MemoryError(place + ": out of memory.");
  } catch (const std::length_error&) {
    throw MemoryError(place + ": out of memory.");
  }
}

}  // namespace tapegrad::importer
