include(${PROJECT_SOURCE_DIR}/cmake/core_dependencies.cmake)

set(resource_root ${PROJECT_SOURCE_DIR}/resources)
file(GLOB_RECURSE resources CONFIGURE_DEPENDS RELATIVE ${resource_root} ${resource_root}/*)
list(JOIN resources "," resource_list)
list(TRANSFORM resources PREPEND ${resource_root}/)
add_custom_command(OUTPUT resources.cpp
    COMMAND ${CMAKE_COMMAND} -DROOT=${resource_root} -DFILES=${resource_list} -DOUTPUT=resources.cpp
            -P ${PROJECT_SOURCE_DIR}/cmake/embed_resources.cmake
    DEPENDS ${resources} ${PROJECT_SOURCE_DIR}/cmake/embed_resources.cmake VERBATIM)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
add_library(axiscope_core STATIC ${sources} resources.cpp)
add_library(axiscope::core ALIAS axiscope_core)
target_include_directories(axiscope_core PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}>)
target_compile_definitions(axiscope_core PUBLIC AXISCOPE_VERSION="${PROJECT_VERSION}")
target_link_libraries(axiscope_core
    PUBLIC fmt::fmt Threads::Threads
    PRIVATE onnx_proto Eigen3::Eigen HDF5::HDF5 ZLIB::ZLIB PkgConfig::Isal
            LibArchive::LibArchive nlohmann_json::nlohmann_json PkgConfig::Graphviz PkgConfig::Nettle PkgConfig::OpenBLAS)
axiscope_unite_folders(axiscope_core ${sources})
axiscope_precompile(axiscope_core ${AXISCOPE_STANDARD_HEADERS})

if(AXISCOPE_SANITIZER STREQUAL "address")
    target_compile_options(axiscope_core PRIVATE -fsanitize=fuzzer-no-link)
endif()

# The protobuf messages that the formats declare for themselves.
file(GLOB_RECURSE messages CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR} *.proto)
foreach(message IN LISTS messages)
    string(REGEX REPLACE "\\.proto$" ".pb" stem ${PROJECT_BINARY_DIR}/generated/${message})
    add_custom_command(OUTPUT ${stem}.cc ${stem}.h
        COMMAND ${CMAKE_COMMAND} -E make_directory ${PROJECT_BINARY_DIR}/generated
        COMMAND protobuf::protoc -I ${PROJECT_SOURCE_DIR} --cpp_out ${PROJECT_BINARY_DIR}/generated ${message}
        DEPENDS ${PROJECT_SOURCE_DIR}/${message} VERBATIM)
    target_sources(axiscope_core PRIVATE ${stem}.cc ${stem}.h)
endforeach()
target_include_directories(axiscope_core SYSTEM PRIVATE ${PROJECT_BINARY_DIR}/generated)

# Only FlatBuffers' headers are needed, so programs that link the library do without it.
find_path(FLATBUFFERS_INCLUDE_DIR flatbuffers/flatbuffers.h REQUIRED)
target_include_directories(axiscope_core SYSTEM PRIVATE ${FLATBUFFERS_INCLUDE_DIR})

# At -O2, g++ 12 vectorizes only loops whose length it knows.
file(GLOB_RECURSE kernels CONFIGURE_DEPENDS ops/*.cpp)
set_source_files_properties(${kernels} PROPERTIES COMPILE_OPTIONS $<$<CXX_COMPILER_ID:GNU>:-fvect-cost-model=dynamic>)
