#pragma once

#include "core/model/analysis.h"
#include "core/model/toolbox.h"

namespace axiscope {

/// One operator on one input, as the playground's form describes it.
struct Experiment {
    struct Kind {
        std::string_view op;
        std::string_view title;
        /// In place of a window, what follows the input among the operator's arguments.
        std::string_view arguments;
        bool hasFilters = false;

        bool hasWindow() const { return arguments.empty(); }
    };
    static std::span<const Kind> kinds();

    size_t kind = 0;
    bool isChannelsLast = false;
    int64_t channels = 3;
    int64_t height = 7;
    int64_t width = 7;
    int64_t filters = 4;
    int64_t kernel = 3;
    int64_t stride = 2;
    int64_t dilation = 1;
    /// On every side. A Pad takes it too.
    int64_t padding = 1;

    /// As textual IR.
    std::string text() const;
};

/// What is wrong at one place of a text. Lines and columns count from 1, and columns count bytes.
struct TextFault {
    size_t line = 1;
    size_t column = 1;
    std::string message;
};

struct CheckedText {
    /// Null if the text can't be read. A node that doesn't fit its inputs is only a fault.
    std::shared_ptr<const Model> model;
    std::vector<TextFault> faults;
};
CheckedText checkText(const std::string& text, const Dialects& dialects, const Progress& progress = {});

} // namespace axiscope
