cmake_minimum_required(VERSION 3.20)
project(driver LANGUAGES CXX)

set(PYFACESCAN_BINDINGS OFF)
set(PYFACESCAN_WERROR ON)
add_subdirectory(../.. pyfacescan)

add_executable(driver driver.cpp)
target_compile_features(driver PRIVATE cxx_std_20)
target_include_directories(driver PRIVATE ../../cpp)
target_link_libraries(driver PRIVATE engine -static)
