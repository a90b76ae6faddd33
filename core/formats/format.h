#pragma once

#include "core/lowering/dialect.h"
#include "core/support/checksum.h"

namespace axiscope {

/// Something wrong or suspicious in a model.
struct Finding {
    enum class Rank : uint8_t { Error, Warning, Note };
    static constexpr auto rankNames = std::to_array<std::string_view>({"error", "warning", "note"});

    Rank rank = Rank::Note;
    /// A fixed word for programs, such as "missing-weights".
    std::string kind;
    /// A node of the file, or none.
    NodeId node = NodeId::None;
    std::string message;
};

/// What a user may choose about reading a model. A format takes what applies to it.
struct ReadOptions {
    /// The tensors to start from and to end at, for a graph that doesn't declare its own.
    std::vector<std::string> inputs;
    std::vector<std::string> outputs;
    /// Which of several entry points to read.
    std::string signature;
    /// For a configuration that has its weights in another file.
    Path weights;
    /// Source operators that stay in their own form while the rest is lowered.
    std::vector<std::string> keptOperators;
};

/// A module that a node lies in, as an exporter recorded it.
struct ModuleName {
    std::string name;
    std::string type;
};

struct Model;

/// One framework's kind of model file: how to read it, and all that other code may need to know about it. No code
/// outside the format's own folder tests its name.
struct Format {
    /// For the command line: "onnx".
    std::string name;
    /// For people: "ONNX".
    std::string title;
    /// With their dots, and the usual one first. A file with such a name is probably a model.
    std::vector<std::string> extensions;
    /// Those that its files share with many others, such as ".json".
    std::vector<std::string> genericExtensions;

    /// Judges by content. A damaged file of this format still counts, so that `read` can say what is wrong with it.
    std::function<bool(const InputFile&)> recognises;
    std::function<Model(const std::shared_ptr<const InputFile>&, const ReadOptions&, const Progress&)> read;
    /// Optional, for a file that no format recognises. If it is a part of one of this format's models, such as the
    /// weights, says what to open instead.
    std::function<std::optional<Diagnostic>(const InputFile&)> explainPart;
    /// Optional: saves time later, if a program calls it before it starts a thread and then reads or writes such a
    /// file.
    std::function<void()> warmUp;
    /// Its files don't start with a mark of their own, so the other formats are asked first.
    bool isUnmarked = false;

    /// For a format whose models may be folders.
    struct Folder {
        /// The names that the file to be read may have.
        std::vector<std::string> mainFiles;
        /// What the framework needs beside the main file. These are never overwritten, even if Axiscope doesn't read
        /// them.
        std::vector<std::string> companions;
        /// Saving can write such a folder.
        bool isWritable = false;
    } folder;

    /// Which `ReadOptions` it takes. Each text names the files that the option is for, as in "a SavedModel", and is
    /// empty if there are none.
    struct OptionUses {
        std::string inputsAndOutputs;
        std::string signature;
        std::string weights;
    } optionUses;

    /// The framework in whose code its models are written: "Keras". Empty for a format that models are converted to;
    /// the property "Producer" may then name the framework.
    std::string framework;
    /// Its nodes' attributes are the very arguments of that code.
    bool holdsCodeArguments = false;
    /// Several runtimes run its files, so it matters where they disagree.
    bool hasSeveralRuntimes = false;
    /// Saving writes the window of an edited node in a form that all those runtimes accept.
    bool respellsEditedWindows = false;
    /// The framework tells several kinds of file by their extensions. Saving keeps a model's kind, but an export is
    /// always of the usual kind.
    bool hasKindsByExtension = false;

    /// Axiscope can't write it, so an edit or a repair is saved as an export.
    bool isSourceOnly = false;

    /// For a format that only one converter writes: what to change there, as sentences.
    struct ConverterAdvice {
        /// The network itself is wrong.
        std::string structure;
        /// A range doesn't fit its values.
        std::string range;
        /// Filters share a scale.
        std::string sharedScale;
        /// A tensor needs more than 8 bits.
        std::string moreBits;
    } advice;

    /// "Axiscope doesn't write PyTorch files, so…". Empty unless it is a source only.
    std::string savingCaveat() const;
    /// The usual ones, then the generic ones.
    std::vector<std::string> allExtensions() const;
};

/// A file as it was read.
struct Model {
    Path path;
    Format format;
    ReadOptions options;
    /// The entry points that `ReadOptions::signature` may name.
    std::vector<std::string> signatures;
    Graph graph;
    /// What the file says about itself, for display.
    std::vector<std::pair<std::string, std::string>> properties;
    std::vector<Finding> findings;
    /// The modules around each node, the outermost first. A node without an entry is grouped by the slashes in its
    /// name.
    std::map<NodeId, std::vector<ModuleName>> modules;
    /// Writes the model in its own format. `edited` is `graph` with the edits and with inferred shapes; all else stays
    /// as the file had it. Returns notices for the user.
    std::function<std::vector<std::string>(const Graph& edited, const Path& path, const Progress& progress)> save;
    /// The checksums that the model's files state for its weights. Opening a model doesn't verify them.
    std::vector<Checksum> checksums;
    /// The absolute paths of all files that it was read from, such as external weights.
    std::vector<Path> files;

    /// False for a model that was typed.
    bool hasFile() const { return save || format.isSourceOnly; }
    /// Throws if a file is damaged. Whatever runs, compares or writes the model calls this first, since passes and
    /// comparisons go on past a weight that can't be read.
    void verifyChecksums(const Progress& progress = {}) const;
};

} // namespace axiscope
