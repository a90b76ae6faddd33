#include "core/formats/format.h"

namespace axiscope {

std::string Format::savingCaveat() const
{
    return isSourceOnly
               ? "Axiscope doesn't write " + title + " files, so changes are saved in another format, such as ONNX."
               : "";
}

std::vector<std::string> Format::allExtensions() const
{
    std::vector<std::string> all = extensions;
    std::ranges::copy(genericExtensions, std::back_inserter(all));
    return all;
}

void Model::verifyChecksums(const Progress& progress) const
{
    for (size_t i = 0; i < checksums.size(); ++i) {
        progress.report(i, checksums.size());
        checksums[i].verify(progress);
    }
}

} // namespace axiscope
