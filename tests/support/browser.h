#pragma once

#include "tests/support/fixtures.h"

namespace axiscope::testing {

/// Runs many exported models in one start of Chromium, which takes longer than most of them.
class Browser {
public:
    struct Result {
        std::vector<Tensor> outputs;
        /// What a script returned.
        std::string answer;
        /// What was thrown, if anything.
        std::string error;
    };

    /// Inputs for one choice of a model's open sizes.
    struct Round {
        SymbolValues sizes;
        std::vector<Tensor> inputs;
    };

    /// A page that is cross-origin isolated may have threads.
    explicit Browser(bool isIsolated = false) : isIsolated_(isIsolated) {}

    /// A new place to export to.
    Path newFolder() { return scratch_ / std::to_string(folders_++); }
    /// Plans a run of the model in `folder`, and returns the index of its result. A `script` runs instead: the body of
    /// an async function that is given the model's `load`, and `feedsFor(model)` to make the inputs.
    size_t add(const Path& folder, const std::vector<Tensor>& inputs, const std::string& script = {});
    /// Plans a run for each round, after one `load` with this backend. The result has the outputs of all, in sequence.
    size_t addRounds(const Path& folder, const std::string& backend, const std::vector<Round>& rounds);
    std::vector<Result> run() const;

private:
    struct Job {
        Path folder;
        std::vector<Round> rounds;
        std::string script;
        std::string backend;
    };

    bool isIsolated_;
    Scratch scratch_;
    size_t folders_ = 0;
    std::vector<Job> jobs_;
};

} // namespace axiscope::testing
