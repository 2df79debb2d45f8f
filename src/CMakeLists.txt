set(embedded_files
    appliance_init guest/appliance/init.sh
    appliance_helper guest/appliance/helper.sh
    firewall_service plan/units/imagebake-firewall.service
    verify_service plan/units/imagebake-verify.service
    overrides_service plan/units/imagebake-overrides.service
    overrides_path plan/units/imagebake-overrides.path)
set(embedded "#include \"host/embedded.h\"\n")
while(embedded_files)
    list(POP_FRONT embedded_files name file)
    file(READ ${file} text)
    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${file})
    string(APPEND embedded "const std::string_view imagebake::embedded::${name} = R\"embedded(${text})embedded\";\n")
endwhile()
file(CONFIGURE OUTPUT embedded.cpp CONTENT "@embedded@" @ONLY)

file(GLOB sources CONFIGURE_DEPENDS */*.cpp)
list(FILTER sources EXCLUDE REGEX "/src/verifier/")
add_library(imagebake_library STATIC ${sources} ${CMAKE_CURRENT_BINARY_DIR}/embedded.cpp)
target_include_directories(imagebake_library PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(imagebake_library
    PUBLIC fmt::fmt nlohmann_json::nlohmann_json
    PRIVATE PkgConfig::libraries spdlog::spdlog CLI11::CLI11)
group_by_directory(imagebake_library)
# CLI11 is slow to compile, and the macros of libsolv and librpm must not reach other files.
set_source_files_properties(cli/options.cpp packages/catalogue.cpp packages/librpm.cpp
    PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)

add_executable(imagebake main.cpp)
target_link_libraries(imagebake PRIVATE imagebake_library)
set_target_properties(imagebake PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)

if(IMAGEBAKE_VERIFIERS)
    include(ExternalProject)
    add_custom_target(verifiers)
    foreach(arch x86_64 aarch64)
        if(arch STREQUAL CMAKE_SYSTEM_PROCESSOR)
            set(compiler_${arch} ${CMAKE_CXX_COMPILER})
        else()
            find_program(compiler_${arch} ${arch}-linux-gnu-g++)
        endif()
        if(NOT compiler_${arch})
            message(STATUS "No ${arch}-linux-gnu-g++: ${arch} images cannot be baked")
            continue()
        endif()
        ExternalProject_Add(verifier-${arch}
            SOURCE_DIR ${CMAKE_CURRENT_SOURCE_DIR}/verifier
            BINARY_DIR ${PROJECT_BINARY_DIR}/verifier-${arch}
            CMAKE_ARGS -DCMAKE_CXX_COMPILER=${compiler_${arch}} -DIMAGEBAKE_WERROR=${IMAGEBAKE_WERROR}
                -Dversion=${PROJECT_VERSION} -Doutput=${data_directory}/verifier/${arch} --log-level=WARNING
            BUILD_ALWAYS ON
            STEP_TARGETS configure
            INSTALL_COMMAND "")
        add_dependencies(verifiers verifier-${arch})
    endforeach()
endif()
