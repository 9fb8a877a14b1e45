#include "simd/dispatch.hpp"

#include <atomic>
#include <stdexcept>
#include <xsimd/config/xsimd_cpuid.hpp>

#if defined(__aarch64__) && defined(__linux__)
#include <sys/auxv.h>
#endif

namespace facescan {
namespace {

using Targets = std::vector<const Kernels*>;

#if defined(__aarch64__) || defined(_M_ARM64)

bool has_dot_product() {
#if defined(__linux__)
  return getauxval(AT_HWCAP) & HWCAP_ASIMDDP;
#elif defined(__APPLE__)
  return true;
#else
  return false;
#endif
}

Targets find_targets() {
  if (has_dot_product()) return {&neon_dot_kernels, &neon_kernels};
  return {&neon_kernels};
}

#else

Targets find_targets() {
  const auto cpu = xsimd::available_architectures();
  const bool avx512_vnni = cpu.avx512bw && cpu.avx512dq && cpu.avx512vnni_bw;
  Targets found;
  if (avx512_vnni && cpu.avx512vbmi && cpu.avx512vbmi2) found.push_back(&avx512_kernels);
  if (avx512_vnni) found.push_back(&avx512_vnni_kernels);
  if (cpu.avx2 && cpu.avxvnni) found.push_back(&avx_vnni_kernels);
  if (cpu.avx2) found.push_back(&avx2_kernels);
  if (cpu.sse4_1) found.push_back(&baseline_kernels);
  if (found.empty()) throw std::runtime_error("pyfacescan needs a processor with SSE4.1 or NEON");
  return found;
}

#endif

const Targets& targets() {
  static const auto* found = new Targets(find_targets());  // daemon threads outlive static destructors
  return *found;
}

std::atomic<size_t> chosen = 0;

}  // namespace

std::vector<std::string> simd_targets() {
  std::vector<std::string> names;
  for (const Kernels* target : targets()) names.push_back(target->name);
  return names;
}

std::string simd_target() { return kernels().name; }

void use_simd_target(const std::string& name) {
  std::string names;
  for (size_t index = 0; index < targets().size(); ++index) {
    if (targets()[index]->name == name) {
      chosen = index;
      return;
    }
    names += std::string(index ? ", " : "") + targets()[index]->name;
  }
  throw std::invalid_argument("PYFACESCAN_SIMD is '" + name + "', but this processor runs only " + names);
}

const Kernels& kernels() { return *targets()[chosen]; }

}  // namespace facescan
