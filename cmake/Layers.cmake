# add_layer(NAME [USES layer...] [LINKS library...])
# Makes a library of the folder NAME. Its only include path is a directory that holds a link to that folder, and the
# layers that it uses bring theirs. So an include of any other folder does not compile.
function(add_layer name)
    cmake_parse_arguments(PARSE_ARGV 1 layer "" "" "USES;LINKS")
    set(view ${CMAKE_CURRENT_BINARY_DIR}/layers/${name})
    file(MAKE_DIRECTORY ${view})
    file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/${name} ${view}/${name} SYMBOLIC)

    file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${name}/*.cpp)
    list(FILTER sources EXCLUDE REGEX "/main.cpp$")
    add_library(${name} STATIC ${sources})
    target_include_directories(${name} PUBLIC ${view})
    foreach(lower IN LISTS layer_USES)
        if(NOT TARGET ${lower})
            message(FATAL_ERROR "${name} uses ${lower}, which is not below it")
        endif()
    endforeach()
    target_link_libraries(${name} PUBLIC ${layer_USES} PRIVATE ${layer_LINKS})
    # As one unit, a folder reads the heavy headers once.
    set_target_properties(${name} PROPERTIES UNITY_BUILD ${IMAGEBAKE_UNITY} UNITY_BUILD_BATCH_SIZE 0)
endfunction()
