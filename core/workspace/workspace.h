#pragma once

#include "core/edits/edit.h"
#include "core/edits/shape_bindings.h"
#include "core/formats/format.h"

// What an .axiscope file holds; docs/workspaces.md has its layout. Nodes are named as work_state.h describes.
namespace axiscope {

constexpr int64_t workspaceVersion = 2;
constexpr std::string_view workspaceExtension = ".axiscope";

/// The user's work on a model at one moment.
struct WorkState {
    /// An `Edit` with a name in place of the id.
    struct NamedEdit {
        std::string node;
        EditAction action;
        /// In place of the node.
        std::string variable;
        bool operator==(const NamedEdit&) const = default;
    };
    /// A `Site`, with the title of the rewrite there.
    struct NamedSite {
        std::string first;
        std::string last;
        std::string op;
        std::string title;
        bool operator==(const NamedSite&) const = default;
    };
    struct PassChoice {
        std::string name;
        bool isEnabled = true;
        std::optional<NamedSite> only;
        std::vector<NamedSite> skipped;
        bool operator==(const PassChoice&) const = default;
    };
    struct Step {
        /// Empty for the source.
        std::string pass;
        /// How many passes of that name come before it.
        size_t repeat = 0;
        /// How far into the pass; empty for its end.
        std::optional<size_t> rewrites;
        bool operator==(const Step&) const = default;
    };
    struct View {
        std::string selected;
        /// The node in the middle of the picture.
        std::string centre;
        std::optional<double> zoom;
        bool isHorizontal = false;
        /// Those in front, by id.
        std::vector<std::string> panels;
        /// Where the selected node has become several, the operator of the one that is meant.
        std::string part;
        /// "inspect", "convert" or "learn". Without one, the mode stays as it is.
        std::string mode;
        /// "blocks", "layers" or "nodes".
        std::string level;
        bool operator==(const View&) const = default;
    };

    std::vector<NamedEdit> edits;
    /// Those after lowering. Without a list, they are the usual ones.
    std::optional<std::vector<PassChoice>> passes;
    /// The one whose passes follow them, if any.
    std::string backend;
    Step step;
    bool runs = false;
    View view;
    bool operator==(const WorkState&) const = default;
};

struct Note {
    std::string title;
    /// It and the answer may have a little markup.
    std::string text;
    /// Empty for a note on the whole model.
    std::string node;
    /// Shown on request.
    std::string answer;
    /// Until then, the shapes from the node on are hidden.
    bool hidesShape = false;
    /// What turning to the note restores.
    std::optional<WorkState> state;
    /// The predictions that are right, one on a line. Without any, a hidden shape is what is expected.
    std::string expected;

    bool asks() const { return hidesShape || !answer.empty() || !expected.empty(); }
    bool operator==(const Note&) const = default;
};

struct Workspace {
    std::string title;
    /// All paths are usable as they are here, and relative to the workspace in its file.
    Path model;
    /// From `hashOfModel`. If it is empty, any model will do that has the nodes.
    std::string hash;
    /// Textual IR in place of a model's file, as the playground has it.
    std::optional<std::string> text;
    ReadOptions reading;
    ShapeBindings shapes;
    /// What a run reads: files by input name, the name of an image scaling, and the seed for the other inputs.
    std::map<std::string, Path> inputs;
    std::string scaling;
    uint64_t seed = 0;
    WorkState state;
    std::vector<Note> notes;
    /// From `hashOfWeights`. It counts only where there is a `hash`, and older files lack it.
    std::string weightsHash;
    /// In a copy that is kept against a crash, the workspace that it would have been saved as.
    Path original;

    /// A lesson opens at its first note.
    bool isLesson() const { return !notes.empty() && (!title.empty() || notes.front().hidesShape); }
    const WorkState& firstState() const { return isLesson() && notes.front().state ? *notes.front().state : state; }
};

bool isWorkspace(const Path& path);
/// `samples` is the folder of the program's own samples, whose files are named in a way that holds on every machine.
Workspace readWorkspace(const Path& path, const Path& samples = {});
void writeWorkspace(const Workspace& workspace, const Path& path, const Path& samples = {});

} // namespace axiscope
