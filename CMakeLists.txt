cmake_minimum_required(VERSION 3.18)
project(covey LANGUAGES CXX)

option(COVEY_WERROR "Treat compiler warnings as errors" OFF)
option(COVEY_SANITIZE "Build with AddressSanitizer and UBSan" OFF)

set(CMAKE_CXX_STANDARD 17)
set(CMAKE_CXX_STANDARD_REQUIRED ON)

find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module)
find_package(nanobind CONFIG REQUIRED)
find_package(Threads REQUIRED)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS cpp/*.cpp)
# A wheel is stripped as it is installed; a build folder keeps its symbols for profilers.
nanobind_add_module(_kernel NOMINSIZE NOSTRIP NB_SUPPRESS_WARNINGS ${sources})
target_include_directories(_kernel PRIVATE cpp)
target_link_libraries(_kernel PRIVATE Threads::Threads)

if(MSVC)
  # Standard C++, which by default its lambdas are not. Some comments are not ASCII.
  target_compile_options(_kernel PRIVATE /W3 /fp:precise /permissive- /Zc:lambda /utf-8)
  # Else locking a mutex crashes if another package has loaded an older msvcp140.dll first.
  target_compile_definitions(_kernel PRIVATE _DISABLE_CONSTEXPR_MUTEX_CONSTRUCTOR)
else()
  # No fused multiply-add, so that every processor rounds alike. The other two flags change no
  # value; they let the compiler vectorise loops that hold a comparison or a square root.
  target_compile_options(_kernel PRIVATE
    -Wall -Wextra -ffp-contract=off -fno-trapping-math -fno-math-errno)
  if(COVEY_WERROR)
    target_compile_options(_kernel PRIVATE -Werror)
  endif()
  if(COVEY_SANITIZE)
    set(sanitizers -fsanitize=address,undefined,float-cast-overflow -fno-sanitize-recover=all)
    target_compile_options(_kernel PRIVATE ${sanitizers} -O1 -g1)
    target_compile_definitions(_kernel PRIVATE _GLIBCXX_ASSERTIONS)
    target_link_options(_kernel PRIVATE ${sanitizers})
  endif()
endif()

install(TARGETS _kernel LIBRARY DESTINATION covey)
