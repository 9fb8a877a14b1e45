// A stage as the model file describes it. Nothing in it is trusted: every way to read a value checks it.
#pragma once

#include <algorithm>
#include <cstdint>
#include <map>
#include <span>
#include <stdexcept>
#include <string>
#include <variant>
#include <vector>

namespace facescan {

class StageSpec {
 public:
  using Values = std::variant<std::vector<int8_t>, std::vector<uint8_t>, std::vector<int16_t>, std::vector<int32_t>,
                              std::vector<float>>;
  struct Array {
    std::vector<int64_t> shape;
    Values values;
  };

  std::string kind, name;
  std::map<std::string, double> settings;
  std::map<std::string, Array> arrays;

  [[noreturn]] void fail(const std::string& problem) const {
    throw std::invalid_argument("stage '" + name + "': " + problem);
  }

  float number(const std::string& key, double low, double high) const {
    const auto found = settings.find(key);
    if (found == settings.end()) fail("'" + key + "' is missing");
    require_within(key, found->second, low, high);
    return float(found->second);
  }

  int integer(const std::string& key, int low, int high) const {
    const float value = number(key, low, high);
    if (value != float(int(value))) fail("'" + key + "' is not a whole number");
    return int(value);
  }

  int extent(const std::string& key, size_t axis, int low, int high) const {
    const auto& shape = find(key).shape;
    if (axis >= shape.size() || shape[axis] < low || shape[axis] > high) fail("'" + key + "' has the wrong shape");
    return int(shape[axis]);
  }

  template <class T>
  std::span<const T> array(const std::string& key, const std::vector<int64_t>& shape, double low, double high) const {
    const Array& found = find(key);
    const auto* values = std::get_if<std::vector<T>>(&found.values);
    if (!values) fail("'" + key + "' has the wrong type");
    if (found.shape != shape) fail("'" + key + "' has the wrong shape");
    for (const T value : *values) require_within(key, value, low, high);
    return *values;
  }

  template <class T>
  std::vector<T> copy(const std::string& key, const std::vector<int64_t>& shape, double low, double high) const {
    const auto values = array<T>(key, shape, low, high);
    return {values.begin(), values.end()};
  }

  // Where each of 1 to `parts` parts of a list ends. None is empty.
  std::vector<int32_t> rising(const std::string& key, int parts, int high) const {
    const auto ends = copy<int32_t>(key, {extent(key, 0, 1, parts)}, 1, high);
    if (std::ranges::adjacent_find(ends, std::greater_equal{}) != ends.end()) fail("'" + key + "' does not rise");
    return ends;
  }

 private:
  const Array& find(const std::string& key) const {
    const auto found = arrays.find(key);
    if (found == arrays.end()) fail("'" + key + "' is missing");
    return found->second;
  }

  void require_within(const std::string& key, double value, double low, double high) const {
    if (!(value >= low && value <= high)) fail("'" + key + "' is out of range");
  }
};

}  // namespace facescan
