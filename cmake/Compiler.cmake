# Settings that the program and the verifier share.
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
if(NOT CMAKE_BUILD_TYPE)
    set(CMAKE_BUILD_TYPE Release)
endif()

add_compile_options(-Wall -Wextra -Wpedantic -Wshadow -Wconversion -Wnon-virtual-dtor -Wold-style-cast)
if(CMAKE_CXX_COMPILER_ID STREQUAL GNU)
    # GCC 12 raises these falsely inside std::string and std::optional, and 13 inside fmt.
    add_compile_options(-Wno-restrict -Wno-maybe-uninitialized -Wno-stringop-overflow -Wno-array-bounds)
    if(CMAKE_CXX_COMPILER_VERSION VERSION_GREATER_EQUAL 13)
        add_compile_options(-Wno-dangling-reference)
    endif()
endif()
if(IMAGEBAKE_WERROR)
    add_compile_options(-Werror)
endif()
add_compile_definitions(IMAGEBAKE_VERSION="${PROJECT_VERSION}" _GLIBCXX_ASSERTIONS)

find_program(CCACHE ccache)
if(CCACHE)
    # With paths that start from the checkout, another clone shares the cache.
    cmake_path(GET CMAKE_CURRENT_LIST_DIR PARENT_PATH checkout)
    set(CMAKE_CXX_COMPILER_LAUNCHER env CCACHE_BASEDIR=${checkout} CCACHE_NOHASHDIR=1 ${CCACHE})
endif()
