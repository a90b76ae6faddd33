find_package(CLI11 REQUIRED)
find_package(nlohmann_json REQUIRED)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp *.h)
list(FILTER sources EXCLUDE REGEX "/main\\.cpp$")
add_library(axiscope_app STATIC ${sources})
set_target_properties(axiscope_app PROPERTIES AUTOMOC ON)
target_link_libraries(axiscope_app PUBLIC axiscope_views PRIVATE CLI11::CLI11 nlohmann_json::nlohmann_json Qt6::Network)
axiscope_unite_folders(axiscope_app ${sources})
axiscope_precompile(axiscope_app ${AXISCOPE_STANDARD_HEADERS} ${AXISCOPE_QT_HEADERS})

add_executable(axiscope main.cpp)
set_target_properties(axiscope PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
target_link_libraries(axiscope PRIVATE axiscope_app)
