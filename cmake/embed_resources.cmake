# Writes OUTPUT, a source file that defines axiscope::resource() for the FILES (separated by commas) below ROOT.
string(REPLACE "," ";" files "${FILES}")
set(entries "")
foreach(path IN LISTS files)
    file(READ "${ROOT}/${path}" digits HEX)
    string(REGEX REPLACE "(..)" "\\\\x\\1" escaped "${digits}")
    string(APPEND entries "        {\"${path}\", \"${escaped}\"sv},\n")
endforeach()
file(WRITE "${OUTPUT}" "#include \"core/support/resources.h\"

#include <map>

std::string_view axiscope::resource(std::string_view path)
{
    using namespace std::literals;
    static const std::map<std::string_view, std::string_view> files{
${entries}    };
    return files.at(path);
}
")
