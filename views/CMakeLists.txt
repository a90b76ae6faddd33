find_package(GIF 5 REQUIRED)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp *.h)
add_library(axiscope_views STATIC ${sources})
set_target_properties(axiscope_views PROPERTIES AUTOMOC ON)
# Qt's macros "emit" and "signals" would clash with ordinary names.
target_compile_definitions(axiscope_views PUBLIC QT_NO_KEYWORDS)
target_link_libraries(axiscope_views PUBLIC axiscope::core Qt6::Widgets PRIVATE Qt6::Svg GIF::GIF)
axiscope_unite_folders(axiscope_views ${sources})
axiscope_precompile(axiscope_views ${AXISCOPE_STANDARD_HEADERS} ${AXISCOPE_QT_HEADERS})

# The icons are built in from the installed Adwaita theme, whose folders differ from version to version.
find_path(ADWAITA_FOLDER index.theme PATH_SUFFIXES share/icons/Adwaita REQUIRED)
file(GLOB adwaita ${ADWAITA_FOLDER}/s*/*/*-symbolic.svg)
set(icons
    accessories-dictionary dialog-error dialog-information dialog-warning document-save edit-copy edit-find edit-redo
    edit-undo folder-open go-down go-first go-last go-next go-previous media-playback-pause media-playback-start
    media-playlist-repeat media-seek-backward media-seek-forward media-skip-backward media-skip-forward
    object-flip-horizontal object-select sidebar-show sidebar-show-right view-dual view-list view-reveal window-close
    zoom-fit-best zoom-in zoom-out)
foreach(icon IN LISTS icons)
    string(REGEX MATCH "[^;]*/${icon}-symbolic.svg" file "${adwaita}")
    if(NOT file)
        message(FATAL_ERROR "${ADWAITA_FOLDER} lacks the icon ${icon}.")
    endif()
    set_source_files_properties(${file} PROPERTIES QT_RESOURCE_ALIAS ${icon})
    list(APPEND icon_files ${file})
endforeach()
qt_add_resources(axiscope_views icons PREFIX /icons FILES ${icon_files})

file(GLOB manual CONFIGURE_DEPENDS ../README.md ../CONTRIBUTING.md ../CHANGELOG.md ../docs/*.md ../docs/images/*)
qt_add_resources(axiscope_views manual PREFIX /manual BASE ${PROJECT_SOURCE_DIR} FILES ${manual})
