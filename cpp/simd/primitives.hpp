// The vector types, and the few operations that xsimd lacks. Only products/ also names instruction sets.
#pragma once

#include <cstring>
#include <xsimd/xsimd.hpp>

#include "simd/kernels.hpp"

#if defined(__GNUC__)
#define FACESCAN_UNROLL _Pragma("GCC unroll 32")
#define FACESCAN_INLINE_LAMBDA __attribute__((always_inline))
#else
#define FACESCAN_UNROLL
#define FACESCAN_INLINE_LAMBDA
#endif

#if XSIMD_WITH_AVX512F || XSIMD_WITH_AVXVNNI
#define FACESCAN_VNNI 1
#elif defined(__ARM_FEATURE_DOTPROD) && !defined(FACESCAN_PLAIN_NEON)
#define FACESCAN_NEON_DOT 1
#endif

namespace facescan {
namespace {

// The name comes from what the compiler was told, so a table that claims to be a target holds that target's code.
#if XSIMD_WITH_AVX512VBMI
using Arch = xsimd::avx512vnni<xsimd::avx512vbmi2>;
constexpr char kTargetName[] = "avx512";
#elif XSIMD_WITH_AVX512F
using Arch = xsimd::avx512vnni<xsimd::avx512bw>;
constexpr char kTargetName[] = "avx512-vnni";
#elif XSIMD_WITH_AVXVNNI
using Arch = xsimd::avx2;
constexpr char kTargetName[] = "avx-vnni";
#elif XSIMD_WITH_AVX2
using Arch = xsimd::avx2;
constexpr char kTargetName[] = "avx2";
#elif FACESCAN_NEON_DOT
using Arch = xsimd::neon64;
constexpr char kTargetName[] = "neon-dot";
#elif XSIMD_WITH_NEON64
using Arch = xsimd::neon64;
constexpr char kTargetName[] = "neon";
#else
using Arch = xsimd::sse4_1;
constexpr char kTargetName[] = "baseline";
#endif

using I8 = xsimd::batch<int8_t, Arch>;
using U8 = xsimd::batch<uint8_t, Arch>;
using I16 = xsimd::batch<int16_t, Arch>;
using U16 = xsimd::batch<uint16_t, Arch>;
using I32 = xsimd::batch<int32_t, Arch>;
using F32 = xsimd::batch<float, Arch>;
constexpr int kBytes = U8::size, kShorts = U16::size, kInts = I32::size;

template <class To, class From>
XSIMD_INLINE To as(From from) {
  return xsimd::bitwise_cast<typename To::value_type>(from);
}

template <class T>
XSIMD_INLINE T lesser(T a, T b) {
  return b < a ? b : a;
}

template <class T>
XSIMD_INLINE T greater(T a, T b) {
  return a < b ? b : a;
}

XSIMD_INLINE int32_t load_quad(const void* bytes) {
  int32_t quad;
  std::memcpy(&quad, bytes, sizeof quad);
  return quad;
}

XSIMD_INLINE U8 repeated_quad(const void* bytes) { return as<U8>(I32(load_quad(bytes))); }

// The address need not be valid.
XSIMD_INLINE void prefetch([[maybe_unused]] const void* base, [[maybe_unused]] ptrdiff_t bytes_on) {
#if defined(__GNUC__)
  __builtin_prefetch(reinterpret_cast<const void*>(reinterpret_cast<uintptr_t>(base) + uintptr_t(bytes_on)));
#endif
}

// For values that are seldom touched, so that the compiler does not give them the registers of a loop's own.
template <class T>
XSIMD_INLINE void keep_in_memory([[maybe_unused]] T& values) {
#if defined(__GNUC__)
  asm("" : "+m"(values));
#endif
}

XSIMD_INLINE F32 lane_numbers() {
  static const float numbers[16] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
  return F32::load_unaligned(numbers);
}

// Correctly rounded on every target. On NEON, xsimd's square root and division of floats are only estimates.
#if XSIMD_WITH_NEON64
XSIMD_INLINE F32 root(F32 v) { return vsqrtq_f32(v); }
XSIMD_INLINE F32 quotient(F32 a, F32 b) { return vdivq_f32(a, b); }
#else
XSIMD_INLINE F32 root(F32 v) { return xsimd::sqrt(v); }
XSIMD_INLINE F32 quotient(F32 a, F32 b) { return a / b; }
#endif

// load_ints, load_shorts: one byte for each lane, widened.
// store_bytes: each lane as a byte. Ints saturate to 0..255; shorts are in that range already.
// narrowed: four vectors of ints as one of bytes, in order and saturated to 0..255.
// dot4: adds four products of bytes to each int. Neighbouring pairs of products must sum within a short.
// lookup64: a table of 64 bytes, indexed by each byte.
// load_triples: three bytes to each int, the fourth being arbitrary. Reads kBytes.
// last_lane: the last int in every lane.
#if XSIMD_WITH_AVX512F

XSIMD_INLINE I32 load_ints(const uint8_t* p) { return _mm512_cvtepu8_epi32(_mm_loadu_si128((const __m128i*)p)); }
XSIMD_INLINE U16 load_shorts(const uint8_t* p) { return _mm512_cvtepu8_epi16(_mm256_loadu_si256((const __m256i*)p)); }
XSIMD_INLINE void store_bytes(void* p, I32 v) {
  _mm_storeu_si128((__m128i*)p, _mm512_cvtusepi32_epi8(xsimd::max(v, I32(0))));
}
XSIMD_INLINE void store_bytes(void* p, U16 v) { _mm256_storeu_si256((__m256i*)p, _mm512_cvtepi16_epi8(v)); }
XSIMD_INLINE U8 narrowed(I32 a, I32 b, I32 c, I32 d) {
  const I32 order(0, 4, 8, 12, 1, 5, 9, 13, 2, 6, 10, 14, 3, 7, 11, 15);
  return _mm512_permutexvar_epi32(order, _mm512_packus_epi16(_mm512_packs_epi32(a, b), _mm512_packs_epi32(c, d)));
}
XSIMD_INLINE I32 dot4(I32 sum, U8 a, I8 b) {
#if defined(__GNUC__) && !defined(__clang__)
  // Around the intrinsic GCC copies each sum twice a step, and spills a full tile.
  __m512i total = sum;
  asm("vpdpbusd %2, %1, %0" : "+v"(total) : "v"(__m512i(a)), "v"(__m512i(b)));
  return total;
#else
  return _mm512_dpbusd_epi32(sum, a, b);
#endif
}
#if XSIMD_WITH_AVX512VBMI
XSIMD_INLINE U8 lookup64(const uint8_t* table, I8 index) {
  return _mm512_permutexvar_epi8(index, U8::load_unaligned(table));
}
XSIMD_INLINE U8 load_triples(const uint8_t* p) {
  const I32 order = xsimd::to_int(lane_numbers()) * 0x03030303 + 0x03020100;
  return _mm512_permutexvar_epi8(order, U8::load_unaligned(p));
}
#else
XSIMD_INLINE U8 lookup16(const uint8_t* table, I8 index) {
  return _mm512_shuffle_epi8(_mm512_broadcast_i32x4(_mm_loadu_si128((const __m128i*)table)), index);
}
XSIMD_INLINE U8 blend_by_sign(U8 clear, U8 set, U16 signs) {
  return _mm512_mask_blend_epi8(_mm512_movepi8_mask(signs), clear, set);
}
XSIMD_INLINE U8 load_triples(const uint8_t* p) {
  const I32 twelve_bytes_a_quarter(0, 1, 2, 3, 3, 4, 5, 6, 6, 7, 8, 9, 9, 10, 11, 12);
  return _mm512_shuffle_epi8(_mm512_permutexvar_epi32(twelve_bytes_a_quarter, U8::load_unaligned(p)),
                             _mm512_set4_epi32(0x0c0b0a09, 0x09080706, 0x06050403, 0x03020100));
}
#endif
XSIMD_INLINE I32 last_lane(I32 v) { return _mm512_permutexvar_epi32(I32(15), v); }

#elif XSIMD_WITH_AVX2

XSIMD_INLINE I32 load_ints(const uint8_t* p) { return _mm256_cvtepu8_epi32(_mm_loadu_si64(p)); }
XSIMD_INLINE U16 load_shorts(const uint8_t* p) { return _mm256_cvtepu8_epi16(_mm_loadu_si128((const __m128i*)p)); }
XSIMD_INLINE void store_bytes(void* p, I32 v) {
  const __m128i shorts = _mm_packs_epi32(_mm256_castsi256_si128(v), _mm256_extracti128_si256(v, 1));
  _mm_storeu_si64(p, _mm_packus_epi16(shorts, shorts));
}
XSIMD_INLINE void store_bytes(void* p, U16 v) {
  _mm_storeu_si128((__m128i*)p, _mm_packus_epi16(_mm256_castsi256_si128(v), _mm256_extracti128_si256(v, 1)));
}
XSIMD_INLINE U8 narrowed(I32 a, I32 b, I32 c, I32 d) {
  const I32 order(0, 4, 1, 5, 2, 6, 3, 7);
  return _mm256_permutevar8x32_epi32(_mm256_packus_epi16(_mm256_packs_epi32(a, b), _mm256_packs_epi32(c, d)), order);
}
#if XSIMD_WITH_AVXVNNI
XSIMD_INLINE I32 dot4(I32 sum, U8 a, I8 b) {
#if defined(__GNUC__) && !defined(__clang__)
  __m256i total = sum;  // as for AVX-512
  asm("%{vex%} vpdpbusd %2, %1, %0" : "+x"(total) : "x"(__m256i(a)), "x"(__m256i(b)));
  return total;
#else
  return _mm256_dpbusd_avx_epi32(sum, a, b);
#endif
}
#else
XSIMD_INLINE I16 pair_products(U8 a, I8 b) { return _mm256_maddubs_epi16(a, b); }
XSIMD_INLINE I32 sum_pairs(I16 v) { return _mm256_madd_epi16(v, I16(1)); }
#endif
XSIMD_INLINE U8 lookup16(const uint8_t* table, I8 index) {
  return _mm256_shuffle_epi8(_mm256_broadcastsi128_si256(_mm_loadu_si128((const __m128i*)table)), index);
}
XSIMD_INLINE U8 blend_by_sign(U8 clear, U8 set, U16 signs) { return _mm256_blendv_epi8(clear, set, signs); }
XSIMD_INLINE U8 load_triples(const uint8_t* p) {
  const I32 order(0x03020100, 0x06050403, 0x09080706, 0x0c0b0a09, 0x03020100, 0x06050403, 0x09080706, 0x0c0b0a09);
  return _mm256_shuffle_epi8(_mm256_loadu2_m128i((const __m128i*)(p + 12), (const __m128i*)p), order);
}
XSIMD_INLINE I32 last_lane(I32 v) { return _mm256_permutevar8x32_epi32(v, I32(7)); }

#elif XSIMD_WITH_NEON64

XSIMD_INLINE I32 load_ints(const uint8_t* p) {
  return vreinterpretq_s32_u32(vmovl_u16(vget_low_u16(vmovl_u8(vreinterpret_u8_s32(vdup_n_s32(load_quad(p)))))));
}
XSIMD_INLINE U16 load_shorts(const uint8_t* p) { return vmovl_u8(vld1_u8(p)); }
XSIMD_INLINE void store_bytes(void* p, I32 v) {
  const uint16x4_t shorts = vqmovun_s32(v);
  const uint32_t quad = vget_lane_u32(vreinterpret_u32_u8(vqmovn_u16(vcombine_u16(shorts, shorts))), 0);
  std::memcpy(p, &quad, sizeof quad);
}
XSIMD_INLINE void store_bytes(void* p, U16 v) { vst1_u8((uint8_t*)p, vmovn_u16(v)); }
XSIMD_INLINE U8 narrowed(I32 a, I32 b, I32 c, I32 d) {
  return vqmovun_high_s16(vqmovun_s16(vqmovn_high_s32(vqmovn_s32(a), b)), vqmovn_high_s32(vqmovn_s32(c), d));
}
#if FACESCAN_NEON_DOT
XSIMD_INLINE I32 dot4(I32 sum, U8 a, U8 b) {
  return vreinterpretq_s32_u32(vdotq_u32(vreinterpretq_u32_s32(sum), a, b));
}
#else
XSIMD_INLINE I32 dot4(I32 sum, U8 a, U8 b) {
  const uint16x8_t pairs = vpaddq_u16(vmull_u8(vget_low_u8(a), vget_low_u8(b)), vmull_high_u8(a, b));
  return vreinterpretq_s32_u32(vpadalq_u16(vreinterpretq_u32_s32(sum), pairs));
}
#endif
XSIMD_INLINE I32 dot4(I32 sum, U8 a, I8 b) {
  const int16x8_t low = vmulq_s16(vreinterpretq_s16_u16(vmovl_u8(vget_low_u8(a))), vmovl_s8(vget_low_s8(b)));
  const int16x8_t high = vmulq_s16(vreinterpretq_s16_u16(vmovl_high_u8(a)), vmovl_high_s8(b));
  return vpadalq_s16(sum, vpaddq_s16(low, high));
}
XSIMD_INLINE U8 lookup64(const uint8_t* table, I8 index) { return vqtbl4q_u8(vld1q_u8_x4(table), as<U8>(index)); }
XSIMD_INLINE U8 load_triples(const uint8_t* p) {
  return vqtbl1q_u8(vld1q_u8(p), as<U8>(I32(0x03020100, 0x06050403, 0x09080706, 0x0c0b0a09)));
}
XSIMD_INLINE I32 last_lane(I32 v) { return vdupq_laneq_s32(v, 3); }

#else

XSIMD_INLINE I32 load_ints(const uint8_t* p) { return _mm_cvtepu8_epi32(_mm_cvtsi32_si128(load_quad(p))); }
XSIMD_INLINE U16 load_shorts(const uint8_t* p) { return _mm_cvtepu8_epi16(_mm_loadu_si64(p)); }
XSIMD_INLINE void store_bytes(void* p, I32 v) {
  const __m128i shorts = _mm_packs_epi32(v, v);
  const int32_t quad = _mm_cvtsi128_si32(_mm_packus_epi16(shorts, shorts));
  std::memcpy(p, &quad, sizeof quad);
}
XSIMD_INLINE void store_bytes(void* p, U16 v) { _mm_storeu_si64(p, _mm_packus_epi16(v, v)); }
XSIMD_INLINE U8 narrowed(I32 a, I32 b, I32 c, I32 d) {
  return _mm_packus_epi16(_mm_packs_epi32(a, b), _mm_packs_epi32(c, d));
}
XSIMD_INLINE I16 pair_products(U8 a, I8 b) { return _mm_maddubs_epi16(a, b); }
XSIMD_INLINE I32 sum_pairs(I16 v) { return _mm_madd_epi16(v, I16(1)); }
XSIMD_INLINE U8 lookup16(const uint8_t* table, I8 index) { return _mm_shuffle_epi8(U8::load_unaligned(table), index); }
XSIMD_INLINE U8 blend_by_sign(U8 clear, U8 set, U16 signs) { return _mm_blendv_epi8(clear, set, signs); }
XSIMD_INLINE U8 load_triples(const uint8_t* p) {
  return _mm_shuffle_epi8(U8::load_unaligned(p), I32(0x03020100, 0x06050403, 0x09080706, 0x0c0b0a09));
}
XSIMD_INLINE I32 last_lane(I32 v) { return _mm_shuffle_epi32(v, 0xff); }

#endif

#if !XSIMD_WITH_NEON64
#if !FACESCAN_VNNI
XSIMD_INLINE I32 dot4(I32 sum, U8 a, I8 b) { return sum + sum_pairs(pair_products(a, b)); }
#endif
// Weights that are never negative, and below 128. Only Arm gains from knowing.
XSIMD_INLINE I32 dot4(I32 sum, U8 a, U8 b) { return dot4(sum, a, as<I8>(b)); }
#endif

#if !XSIMD_WITH_AVX512VBMI && !XSIMD_WITH_NEON64
XSIMD_INLINE U8 lookup64(const uint8_t* table, I8 index) {
  const U16 bit4 = as<U16>(index) << 3, bit5 = as<U16>(index) << 2;
  return blend_by_sign(blend_by_sign(lookup16(table, index), lookup16(table + 16, index), bit4),
                       blend_by_sign(lookup16(table + 32, index), lookup16(table + 48, index), bit4), bit5);
}
#endif

}  // namespace
}  // namespace facescan
