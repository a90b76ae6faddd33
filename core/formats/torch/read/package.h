#pragma once

#include "core/formats/torch/read/schema.h"
#include "core/support/archive.h"

namespace axiscope::torch_format {

/// The entries of a .pt2 that belong to one program, in the layout of any PyTorch from 2.6 on.
class Package {
public:
    /// `wanted` names a program, or is empty for the first.
    Package(const std::shared_ptr<const InputFile>& file, const std::string& wanted);

    /// The folder that holds everything, with its slash. Empty unless the archive is a .pt2.
    static std::optional<std::string> rootOf(const Archive& archive);

    const std::vector<std::string>& programs() const { return programs_; }
    const std::string& name() const { return name_; }
    const Checksum& checksum() const { return entries_.archive->checksum(); }

    ProgramJson program() const;
    /// Parameters, buffers and constants by their names in the module. Their values stay in the file.
    std::map<std::string, Tensor> weights() const;

private:
    /// An archive with an index of the entries in one of its folders.
    struct Entries {
        Entries(std::shared_ptr<const Archive> whole, const std::string& folder);

        const ArchiveEntry& at(const std::string& name) const;
        std::string read(const std::string& name, uint64_t limit) const;
        Tensor tensor(const std::string& name, ElementType type, const StorageLayout& placement) const;
        void requireLittleEndian() const;

        std::shared_ptr<const Archive> archive;
        std::map<std::string, const ArchiveEntry*> byName;
    };

    ProgramJson documentAt(const std::string& name) const;
    std::map<std::string, Tensor> pickledAt(const std::string& name) const;
    std::map<std::string, Tensor> weightsOfKind(const std::string& kind) const;

    Entries entries_;
    std::vector<std::string> programs_;
    std::string name_;
};

} // namespace axiscope::torch_format
