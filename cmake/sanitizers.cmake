# Builds under clang's sanitizers, as ./dev sanitize and ./dev fuzz do.
set(AXISCOPE_SANITIZER "" CACHE STRING "address (with undefined behaviour, and the fuzzer) or thread")

if(AXISCOPE_SANITIZER STREQUAL "address")
    set(sanitizers address,undefined)
    set(optimization -O1)
    # These see an index that is past a container's size but within its capacity.
    add_compile_definitions(_GLIBCXX_ASSERTIONS)
elseif(AXISCOPE_SANITIZER STREQUAL "thread")
    set(sanitizers thread)
    set(optimization -O0)
elseif(AXISCOPE_SANITIZER)
    message(FATAL_ERROR "AXISCOPE_SANITIZER is address or thread, not ${AXISCOPE_SANITIZER}.")
endif()

if(AXISCOPE_SANITIZER)
    set(CMAKE_CXX_FLAGS_RELEASE "${optimization} -gline-tables-only -fno-omit-frame-pointer")
    add_compile_options(-fsanitize=${sanitizers} -fno-sanitize-recover=all)
    add_link_options(-fsanitize=${sanitizers} -fuse-ld=lld)
endif()
