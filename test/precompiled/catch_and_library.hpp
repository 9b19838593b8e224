// What every test includes, compiled once.
#include <filesystem>
#include <functional>
#include <map>

#include "catch.hpp"
