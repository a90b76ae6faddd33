cmake_minimum_required(VERSION 3.25)
project(Axiscope VERSION 0.1.0 LANGUAGES C CXX) # HDF5's package needs C.

option(AXISCOPE_WERROR "Treat compiler warnings as errors" OFF)
option(AXISCOPE_UNITY "Compile each folder as one unit: quicker from scratch, slower after a change" ON)
include(CTest)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
if(NOT CMAKE_BUILD_TYPE)
    set(CMAKE_BUILD_TYPE Release)
endif()
# Assertions stay on: they are cheap, and a wrong number is worse than a stop.
set(CMAKE_CXX_FLAGS_RELEASE "-O2")
# Integer tensors wrap on overflow. Designated initializers leave the other members at their defaults on purpose.
add_compile_options(-fwrapv -Wall -Wextra -Wno-missing-field-initializers $<$<BOOL:${AXISCOPE_WERROR}>:-Werror>)

# Without the checkout's path in the objects, ccache can share them between checkouts.
add_compile_options(-fmacro-prefix-map=${PROJECT_SOURCE_DIR}/=)

# g++ 12 raises these falsely inside the standard library.
add_compile_options("$<$<CXX_COMPILER_ID:GNU>:-Wno-free-nonheap-object;-Wno-restrict;-Wno-array-bounds;-Wno-stringop-overflow;-Wno-stringop-overread;-Wno-maybe-uninitialized>")
# Later ones raise this falsely for temporaries in the branches of a conditional.
add_compile_options($<$<AND:$<CXX_COMPILER_ID:GNU>,$<VERSION_GREATER_EQUAL:$<CXX_COMPILER_VERSION>,13>>:-Wno-dangling-pointer>)

include(cmake/sanitizers.cmake)

find_program(CCACHE ccache)
if(CCACHE)
    set(CMAKE_CXX_COMPILER_LAUNCHER ${CMAKE_COMMAND} -E env CCACHE_BASEDIR=${PROJECT_SOURCE_DIR}
        CCACHE_SLOPPINESS=pch_defines,time_macros,include_file_mtime,include_file_ctime CCACHE_PCH_EXTSUM=1 ${CCACHE})
endif()

# A precompiled header differs from build to build, so ccache is given the list of its contents to hash instead.
function(axiscope_precompile target)
    target_precompile_headers(${target} PRIVATE ${ARGN})
    file(CONFIGURE OUTPUT ${CMAKE_CURRENT_BINARY_DIR}/CMakeFiles/${target}.dir/cmake_pch.hxx.gch.sum CONTENT "${ARGN}")
endfunction()

# The sources of a folder instantiate much the same templates, so compiling them together halves a full build.
function(axiscope_unite_folders target)
    set_target_properties(${target} PROPERTIES UNITY_BUILD ${AXISCOPE_UNITY} UNITY_BUILD_MODE GROUP)
    foreach(source IN LISTS ARGN)
        cmake_path(RELATIVE_PATH source BASE_DIRECTORY ${PROJECT_SOURCE_DIR})
        cmake_path(GET source PARENT_PATH folder)
        string(MAKE_C_IDENTIFIER ${folder} group)
        set_source_files_properties(${PROJECT_SOURCE_DIR}/${source} PROPERTIES UNITY_GROUP ${group})
    endforeach()
    # g++ takes an included source for a header, in which a type of an unnamed namespace would be a mistake.
    target_compile_options(${target} PRIVATE $<$<CXX_COMPILER_ID:GNU>:-Wno-subobject-linkage>)
endfunction()

set(AXISCOPE_STANDARD_HEADERS <algorithm> <array> <atomic> <cmath> <deque> <filesystem> <functional> <map> <memory>
    <numeric> <optional> <set> <span> <string> <unordered_map> <unordered_set> <utility> <variant> <vector> <fmt/core.h>)

set(AXISCOPE_QT_HEADERS <QBoxLayout> <QKeyEvent> <QLabel> <QPainter> <QTreeWidget> <QWidget>)

find_package(Qt6 6.4 REQUIRED COMPONENTS Widgets Svg Network)

add_subdirectory(core)
if(AXISCOPE_SANITIZER)
    add_compile_options(-O0) # The time is spent in the core and in Qt, and the rest then compiles twice as fast.
endif()
add_subdirectory(views)
add_subdirectory(app)
add_subdirectory(packaging)
if(BUILD_TESTING)
    add_subdirectory(tests)
endif()
