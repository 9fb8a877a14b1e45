#include "simd/dispatch.hpp"

#include <atomic>
#include <stdexcept>
#include <xsimd/config/xsimd_cpuid.hpp>

namespace facescan {
namespace {

struct Target {
  std::string name;
  const Kernels* kernels;
};

std::vector<Target> find_targets() {
#if defined(__aarch64__) || defined(_M_ARM64)
  return {{"neon", &neon_kernels}};
#else
  const auto cpu = xsimd::available_architectures();
  std::vector<Target> found;
  if (cpu.avx512bw && cpu.avx512vbmi && cpu.avx512vnni_vbmi2) found.push_back({"avx512", &avx512_kernels});
  if (cpu.avx2) found.push_back({"avx2", &avx2_kernels});
  if (cpu.sse4_1) found.push_back({"baseline", &baseline_kernels});
  if (found.empty()) throw std::runtime_error("pyfacescan needs a processor with SSE4.1 or NEON");
  return found;
#endif
}

const std::vector<Target>& targets() {
  static const auto* found = new std::vector<Target>(find_targets());  // daemon threads outlive static destructors
  return *found;
}

std::atomic<size_t> chosen = 0;

}  // namespace

std::vector<std::string> simd_targets() {
  std::vector<std::string> names;
  for (const Target& target : targets()) names.push_back(target.name);
  return names;
}

std::string simd_target() { return targets()[chosen].name; }

void use_simd_target(const std::string& name) {
  std::string names;
  for (size_t index = 0; index < targets().size(); ++index) {
    if (targets()[index].name == name) {
      chosen = index;
      return;
    }
    names += (index ? ", " : "") + targets()[index].name;
  }
  throw std::invalid_argument("PYFACESCAN_SIMD is '" + name + "', but this processor runs only " + names);
}

const Kernels& kernels() { return *targets()[chosen].kernels; }

}  // namespace facescan
