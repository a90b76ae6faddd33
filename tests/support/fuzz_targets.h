#pragma once

#include "core/support/files.h"
#include "core/support/progress.h"

#include <functional>
#include <vector>

// What the fuzzer does with an input. The suites do the same with each input that once revealed a fault.
namespace axiscope::fuzz {

enum class Syntax : uint8_t { Text, Json, Onnx, TensorFlow, Bytes, Unchanged };

/// An input holds the target's files in sequence, with this between them. All but the first may be left out.
constexpr std::string_view fileSeparator = "\n--8<--\n";

struct Effort {
    Progress progress;
    /// Optimizing and saving a model take longer than reading, lowering, drawing and running it.
    bool optimizesAndSaves = true;
};

struct Target {
    struct File {
        std::string name;
        Syntax syntax;
    };
    std::string name;
    std::vector<File> files;
    /// Is given the first file, and returns the errors that were found in a model that could be drawn.
    std::function<std::string(const Path&, const Effort&)> use;
};

const Target& targetNamed(std::string_view name);
std::vector<std::string> filesIn(std::string_view input, const Target& target);

/// Writes the input into `folder`, which it empties first, and uses it. Returns all that a user would be told is wrong.
/// Whatever it throws, but for `Cancelled`, is a fault of Axiscope.
std::string tryInput(const Target& target, std::string_view input, const Path& folder, const Effort& effort = {});

} // namespace axiscope::fuzz
