cmake_minimum_required(VERSION 3.20)
project(pyfacescan LANGUAGES CXX)

option(PYFACESCAN_BINDINGS "Build the Python module as well as the engine" ON)
option(PYFACESCAN_WERROR "Treat warnings as errors" OFF)
option(PYFACESCAN_SANITIZE "Build with ASan and UBSan" OFF)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
# Link-time inlining could carry one target's instructions into another's code.
set(CMAKE_INTERPROCEDURAL_OPTIMIZATION OFF)

if(CMAKE_SIZEOF_VOID_P EQUAL 4 AND CMAKE_SYSTEM_PROCESSOR MATCHES "^(arm|ARM|aarch64)")
  message(FATAL_ERROR "pyfacescan does not run on 32-bit Arm: install a 64-bit system, such as Raspberry Pi OS (64-bit).")
endif()

if(PYFACESCAN_BINDINGS)
  find_package(Python REQUIRED COMPONENTS Interpreter Development.Module)
  find_package(pybind11 CONFIG REQUIRED)
endif()
find_package(Threads REQUIRED)
find_package(xsimd 14.1 CONFIG QUIET)
if(NOT xsimd_FOUND)
  execute_process(
    COMMAND ${Python_EXECUTABLE} -c
            "import importlib.util as u; print(u.find_spec('pythran').submodule_search_locations[0])"
    OUTPUT_VARIABLE xsimd_INCLUDE_DIRS OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
endif()

include_directories(cpp)
if(MSVC)
  add_compile_options(/W3 /fp:precise)
  set(baseline_flags /D__SSE4_1__)
  set(avx2_flags /arch:AVX2)
  set(avx_vnni_flags /arch:AVX2 /D__AVXVNNI__)
  set(avx512_vnni_flags /arch:AVX512 /D__AVX512VNNI__)
  set(avx512_flags ${avx512_vnni_flags} /D__AVX512VBMI__ /D__AVX512VBMI2__ /D__AVX512IFMA__)
else()
  # Fused multiply-adds round differently, and every target must give the same bits.
  add_compile_options(-Wall -Wextra -Wshadow -ffp-contract=off -fno-math-errno)
  set(baseline_flags -msse4.1)
  set(avx2_flags -mavx2)
  set(avx_vnni_flags -mavx2 -mavxvnni)
  set(avx512_vnni_flags -mavx512f -mavx512cd -mavx512dq -mavx512bw -mavx512vl -mavx512vnni)
  if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU" AND CMAKE_CXX_COMPILER_VERSION VERSION_LESS 13)
    # GCC 12 warns about its own AVX-512 headers.
    list(APPEND avx512_vnni_flags -Wno-uninitialized -Wno-maybe-uninitialized)
  endif()
  set(avx512_flags ${avx512_vnni_flags} -mavx512ifma -mavx512vbmi -mavx512vbmi2)
  set(neon_flags -DFACESCAN_PLAIN_NEON)  # Apple's compiler has the dot product on by default
  set(neon_dot_flags -march=armv8.2-a+dotprod)
endif()
set(CMAKE_COMPILE_WARNING_AS_ERROR ${PYFACESCAN_WERROR})
if(PYFACESCAN_SANITIZE)
  add_compile_options(-fsanitize=address,undefined,float-cast-overflow -fno-sanitize-recover=all -g1 -O1)
  add_link_options(-fsanitize=address,undefined)
endif()

file(GLOB_RECURSE engine_sources CONFIGURE_DEPENDS cpp/base/*.cpp cpp/image/*.cpp cpp/nn/*.cpp cpp/stages/*.cpp
     cpp/detect/*.cpp cpp/tracking/*.cpp)
add_library(engine STATIC ${engine_sources} cpp/simd/dispatch.cpp)
target_link_libraries(engine PUBLIC Threads::Threads)

if(CMAKE_SYSTEM_PROCESSOR MATCHES "^(aarch64|arm64|ARM64)$")
  set(simd_targets neon neon_dot)
else()
  set(simd_targets baseline avx2 avx_vnni avx512_vnni avx512)
endif()
foreach(simd_target IN LISTS simd_targets)
  add_library(kernels_${simd_target} OBJECT cpp/simd/target.cpp)
  target_compile_options(kernels_${simd_target} PRIVATE ${${simd_target}_flags})
  target_compile_definitions(kernels_${simd_target} PRIVATE PYFACESCAN_KERNELS=${simd_target}_kernels)
  target_include_directories(kernels_${simd_target} SYSTEM PRIVATE ${xsimd_INCLUDE_DIRS})
  target_sources(engine PRIVATE $<TARGET_OBJECTS:kernels_${simd_target}>)
endforeach()
target_include_directories(engine SYSTEM PRIVATE ${xsimd_INCLUDE_DIRS})

if(PYFACESCAN_BINDINGS)
  file(GLOB binding_sources CONFIGURE_DEPENDS cpp/bindings/*.cpp)
  pybind11_add_module(_core ${binding_sources})
  target_link_libraries(_core PRIVATE engine)
  if(PYFACESCAN_SANITIZE)
    # pybind11 catches a daemon thread's forced unwinding by reference, and that exception has no object.
    target_compile_options(_core PRIVATE -fno-sanitize=null)
  endif()
  install(TARGETS _core DESTINATION pyfacescan)
endif()
