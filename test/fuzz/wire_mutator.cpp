#include "fuzz/wire_mutator.hpp"

#include <algorithm>
#include <array>
#include <cstring>
#include <limits>
#include <set>

namespace tapegrad::fuzz {
namespace {

using Kind = Field::Kind;

bool chance(int percent, Random& random) { return static_cast<int>(random() % 100) < percent; }

auto& one_of(auto& list, Random& random) { return list[random() % list.size()]; }

std::int64_t edge_integer(std::int64_t old, Random& random) {
  if (chance(30, random)) return static_cast<std::int64_t>(random() % 3) - 1;
  if (chance(30, random)) return static_cast<std::int64_t>(random() % 24) - 6;
  const auto near = [&](std::uint64_t value) { return static_cast<std::int64_t>(value + random() % 3 - 1); };
  if (chance(20, random)) return near(static_cast<std::uint64_t>(old));
  constexpr std::array powers{8, 16, 30, 31, 31, 32, 32, 40, 61, 62, 62, 63, 63, 63};
  const std::uint64_t power = std::uint64_t{1} << one_of(powers, random);
  return near(chance(75, random) ? power : -power);
}

double edge_real(Random& random) {
  using Limits = std::numeric_limits<double>;
  constexpr std::array sizes{
      0.0, 0.5, 1.0, 3.0, 1e-40, 1e-9, 1e5, 0x1p31, 0x1p63, 3e38, Limits::infinity(), Limits::quiet_NaN()};
  return one_of(sizes, random) * (chance(70, random) ? 1 : -1);
}

template <class Number>
void overwrite_element(std::string& bytes, Number value, Random& random) {
  if (bytes.size() < sizeof value) return;
  std::memcpy(&bytes[random() % (bytes.size() / sizeof value) * sizeof value], &value, sizeof value);
}

void overwrite_varint(std::string& bytes, Random& random) {
  const auto continues = [&](std::size_t at) { return static_cast<std::uint8_t>(bytes[at]) >= 0x80; };
  std::size_t first = random() % bytes.size();
  std::size_t last = first;
  while (first > 0 && continues(first - 1)) --first;
  while (last + 1 < bytes.size() && continues(last)) ++last;
  std::string others;
  for (auto count = chance(60, random) ? 1 : random() % 3; count > 0; --count) {
    append_varint(others, static_cast<std::uint64_t>(edge_integer(bytes[first], random)));
  }
  bytes.replace(first, last - first + 1, others);
}

// The bytes are a list of numbers, whose type is guessed from their count and from how many are zero.
void change_numbers(std::string& bytes, Random& random) {
  if (bytes.empty()) return;
  if (bytes.size() % 4 != 0 || chance(15, random)) return overwrite_varint(bytes, random);
  const bool is_integral =
      std::ranges::count(bytes, '\0') + std::ranges::count(bytes, '\xFF') >= std::ssize(bytes) * 2 / 3;
  const bool is_wide = bytes.size() % 8 == 0 && chance(is_integral ? 60 : 25, random);
  if (is_integral) {
    const std::int64_t value = edge_integer(1, random);
    if (is_wide) return overwrite_element(bytes, value, random);
    return overwrite_element(bytes, static_cast<std::int32_t>(value), random);
  }
  if (is_wide) return overwrite_element(bytes, edge_real(random), random);
  overwrite_element(bytes, static_cast<float>(edge_real(random)), random);
}

// The last three numbers on the way to a field stand for what it means.
std::uint32_t place_of(std::uint32_t holder_place, const Field& field) {
  return (holder_place << 8 | field.number) & 0xFFFFFF;
}

}  // namespace

struct WireMutator::Site {
  Field* holder;
  Field* field;
  std::uint32_t holder_place;

  std::uint32_t place() const { return place_of(holder_place, *field); }
};

WireMutator::WireMutator(const std::vector<std::string>& seeds, Hints hints) : seeds_(seeds), hints_(hints) {
  constexpr std::size_t largest_graft = 120;
  std::set<std::pair<std::uint32_t, std::string>> seen;
  for (const std::string& seed : seeds) {
    Field root = parsed(0, seed);
    std::vector<Site> sites;
    list_sites(root, 0, sites);
    for (const Site& site : sites) {
      const std::string contents = site.field->contents();
      if (contents.size() > largest_graft || !seen.emplace(site.place(), contents).second) continue;
      grafts_[site.holder_place].push_back(*site.field);
      if (site.field->kind == Kind::text) texts_[site.place()].push_back(contents);
    }
  }
}

void WireMutator::list_sites(Field& holder, std::uint32_t place, std::vector<Site>& sites) {
  for (Field& field : holder.fields) {
    sites.push_back({&holder, &field, place});
    list_sites(field, place_of(place, field), sites);
  }
}

void WireMutator::change(const Site& site, const std::vector<Site>& others, Random& random) const {
  Field& field = *site.field;
  std::vector<Field>& siblings = site.holder->fields;
  const auto position = siblings.begin() + (&field - siblings.data());
  if (chance(field.kind == Kind::message ? 50 : 25, random)) {
    if (chance(45, random)) return void(siblings.erase(position));
    if (chance(70, random)) return void(siblings.insert(position, Field(field)));
    return std::swap(field, one_of(siblings, random));
  }
  if (field.kind == Kind::integer) {
    field.integer = edge_integer(field.integer, random);
  } else if (field.kind == Kind::text) {
    // A name from the same input rewires the graph, and one from the seeds is another op or setting.
    std::vector<std::string> names;
    for (const Site& other : others) {
      if (other.place() == site.place()) names.push_back(other.field->contents());
    }
    const auto known = texts_.find(site.place());
    field.bytes = known != texts_.end() && chance(50, random) ? one_of(known->second, random) : one_of(names, random);
    if (chance(5, random)) field.bytes.resize(random() % (field.bytes.size() + 1));
  } else if (field.kind == Kind::fixed32) {
    overwrite_element(field.bytes, static_cast<float>(edge_real(random)), random);
  } else if (field.kind == Kind::fixed64) {
    overwrite_element(field.bytes, edge_real(random), random);
  } else if (field.kind == Kind::binary) {
    change_numbers(field.bytes, random);
  } else if (const auto known = grafts_.find(site.place()); known != grafts_.end()) {
    field.fields.push_back(one_of(known->second, random));
  }
}

std::string WireMutator::operator()(std::string_view bytes, Random& random) const {
  // A corpus fills up with inputs that are refused, whose changes are mostly refused too.
  if (const std::string& seed = one_of(seeds_, random); seed.size() < 4000 && chance(30, random)) bytes = seed;
  Field root = parsed(0, bytes);
  std::vector<Site> everywhere;
  list_sites(root, 0, everywhere);
  if (everywhere.empty()) return {};

  std::vector<Site> sites;
  if (hints_.is_focus != nullptr && chance(85, random)) {
    for (const Site& site : everywhere) {
      if (!hints_.is_focus(*site.field)) continue;
      sites.push_back(site);
      list_sites(*site.field, site.place(), sites);
    }
  }
  if (sites.empty()) sites = everywhere;

  // Most fields are names and the messages around them, but numbers find more.
  constexpr std::array kinds{Kind::integer, Kind::integer, Kind::integer, Kind::integer, Kind::binary,
                             Kind::binary,  Kind::fixed32, Kind::text,    Kind::message, Kind::message};
  const Kind kind = one_of(kinds, random);
  const Site* site = &one_of(sites, random);
  for (int tries = 0; tries < 100 && site->field->kind != kind; ++tries) site = &one_of(sites, random);
  change(*site, everywhere, random);

  if (hints_.repair != nullptr && chance(90, random)) root.walk(hints_.repair);
  return root.contents();
}

void fit_elements(Field& data, const std::vector<std::int64_t>& lengths, std::size_t width) {
  double size = static_cast<double>(width);
  for (const std::int64_t length : lengths) size *= static_cast<double>(length);
  const std::string old = data.contents();
  if (!(size >= 0 && size <= 2048)) return;
  data = {data.number, Kind::binary, 0, std::string(static_cast<std::size_t>(size), '\0')};
  for (std::size_t at = 0; at < data.bytes.size() && !old.empty(); ++at) data.bytes[at] = old[at % old.size()];
}

}  // namespace tapegrad::fuzz
