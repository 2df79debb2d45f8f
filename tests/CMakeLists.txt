# The verifier's own sources, built for this host so that they can be tested.
file(GLOB verifier_sources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/agent/verifier/*.cpp)
list(FILTER verifier_sources EXCLUDE REGEX "/main.cpp$")
add_library(verifier STATIC ${verifier_sources})
target_include_directories(verifier PUBLIC ${PROJECT_SOURCE_DIR}/agent)
target_link_libraries(verifier PUBLIC checks)
set_target_properties(verifier PROPERTIES UNITY_BUILD ${IMAGEBAKE_UNITY} UNITY_BUILD_BATCH_SIZE 0)

add_library(test_support STATIC fuzz/targets.cpp)
target_include_directories(test_support PUBLIC .)
target_compile_definitions(test_support PUBLIC
    SHIPPED_PROFILES="${PROJECT_SOURCE_DIR}/profiles" FUZZ_SEEDS="${CMAKE_CURRENT_SOURCE_DIR}/fuzz/seeds")
target_link_libraries(test_support PUBLIC cli verifier)

# Only the fuzz preset can link it, but every build compiles it, so that it is linted.
add_library(fuzz_main OBJECT fuzz/main.cpp)
target_link_libraries(fuzz_main PUBLIC test_support)
if(IMAGEBAKE_FUZZ)
    add_executable(fuzz)
    target_link_libraries(fuzz PRIVATE fuzz_main)
    target_link_options(fuzz PRIVATE -fsanitize=fuzzer)
    return()
endif()

find_package(Catch2 REQUIRED)
file(GLOB tests CONFIGURE_DEPENDS */*_test.cpp)
pkg_check_modules(httplib REQUIRED IMPORTED_TARGET cpp-httplib)
add_executable(unit_tests ${tests} support/file_server.cpp)
set_source_files_properties(support/file_server.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
target_link_libraries(unit_tests PRIVATE test_support PkgConfig::httplib Catch2::Catch2WithMain)
target_compile_options(test_support PUBLIC -O0)
set_target_properties(unit_tests PROPERTIES UNITY_BUILD ${IMAGEBAKE_UNITY} UNITY_BUILD_BATCH_SIZE 8)
