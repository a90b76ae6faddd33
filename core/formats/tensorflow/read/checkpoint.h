#pragma once

#include "core/formats/tensorflow/read/node_table.h"

namespace axiscope::tensorflow_format {

/// How a checkpoint's index ends, as do all of LevelDB's tables.
constexpr std::string_view indexEnding = "\x57\xfb\x80\x8b\x24\x75\x47\xdb";

/// The values of a graph's variables: an index, and the files of data that it points into.
class Checkpoint {
public:
    struct Place {
        /// The checkpoint's files must lie in this file's folder, or below it.
        Path beside;
        /// What their names start with, from that folder: "variables/variables".
        std::string prefix;
        /// What to do if they are missing.
        std::string remedy;
    };

    /// Never throws for files that are missing or damaged: `valuesOf` does.
    Checkpoint(Place place, NodeTables& tables, const std::string& restoringNode);

    /// For a variable's node in the main graph. The values stay in their file until they are needed.
    Tensor valuesOf(int variable);
    /// Those of the tensors that `valuesOf` has given.
    const std::vector<Checksum>& checksums() const { return checksums_; }

    /// Where a variable's values come from: a tensor, and for a partitioned variable the text that names its block.
    struct Source {
        std::string key;
        std::string block;
    };

private:
    proto::BundleEntry entryAt(const std::string& key) const;
    /// `name` is the key of the whole tensor, for messages.
    Tensor valuesAt(const proto::BundleEntry& entry, const std::string& name);
    void traceRestoring(const NodeTable& table, const std::vector<int>& variables, std::vector<int> pending, int depth);
    std::shared_ptr<const InputFile> open(const std::string& ending);

    Place place_;
    NodeTables& tables_;
    std::optional<Diagnostic> failure_;
    /// By key; the empty key has the header.
    std::map<std::string, std::string> entries_;
    std::map<int, Source> sources_;
    std::set<const NodeTable*> traced_;
    std::map<std::string, std::shared_ptr<const InputFile>> files_;
    std::vector<Checksum> checksums_;
};

} // namespace axiscope::tensorflow_format
