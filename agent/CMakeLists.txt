# A project of its own, because it is built once for each architecture, with that one's compiler.
# It is static and uses only header libraries, so it runs on any Linux.
cmake_minimum_required(VERSION 3.25)
project(imagebake-verify VERSION ${version} LANGUAGES CXX)
set(CMAKE_BUILD_TYPE MinSizeRel)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
include(../cmake/Compiler.cmake)

file(GLOB sources CONFIGURE_DEPENDS verifier/*.cpp ../src/core/*.cpp ../src/system/*.cpp ../src/manifest/*.cpp
    ../src/*/on_node/*.cpp)
add_executable(verifier ${sources})
set_target_properties(verifier PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
cmake_path(GET CMAKE_CURRENT_SOURCE_DIR PARENT_PATH top)
target_include_directories(verifier PRIVATE ${top}/src ${top}/agent)
target_compile_definitions(verifier PRIVATE FMT_HEADER_ONLY)
target_compile_options(verifier PRIVATE -ffunction-sections -fdata-sections -ffile-prefix-map=${top}=.)
target_link_options(verifier PRIVATE -static -s -Wl,--gc-sections)

cmake_path(GET output PARENT_PATH directory)
cmake_path(GET output FILENAME name)
set_target_properties(verifier PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${directory} OUTPUT_NAME ${name})
