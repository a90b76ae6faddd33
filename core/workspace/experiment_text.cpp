#include "core/workspace/experiment_text.h"

#include "core/formats/axir/tokens.h"
#include "core/support/text.h"

namespace axiscope {

class ExperimentText::Finder {
public:
    explicit Finder(ExperimentText& found) : found_(found)
    {
        for (size_t place = 0; (place = found.text_.find('\n', place)) != std::string::npos;)
            lineStarts_.push_back(++place);
        for (axir::Tokens tokens(found.text_); tokens.peek().kind != axir::Token::Kind::End;)
            tokens_.push_back(tokens.take());
    }

    void run()
    {
        // Of each node, the token that opens its arguments.
        std::vector<size_t> calls;
        for (size_t i = 0; i < tokens_.size(); ++i) {
            if (isAt(i, "input") && isAt(i + 4, "["))
                findExtents(i + 4);
            if (isAt(i, "("))
                calls.push_back(i);
            if (isAt(i, "(") || isAt(i, "["))
                i = closing(i);
        }
        const auto window = std::ranges::find_if(calls, [&](size_t call) { return isAt(valueOf(call, "size"), "["); });
        const auto pad = std::ranges::find_if(calls, [&](size_t call) { return isAt(call - 1, "pad"); });
        if (window != calls.end())
            findWindow(*window);
        else if (pad != calls.end())
            findAmounts(*pad);
        for (size_t kind = 0; kind < Experiment::kinds().size() && calls.size() == 1; ++kind) {
            if (isAt(calls.front() - 1, Experiment::kinds()[kind].op) && found_.has(&Experiment::height))
                found_.kind_ = kind;
        }
    }

private:
    bool isAt(size_t i, std::string_view text) const
    {
        return i < tokens_.size() && tokens_[i].kind != axir::Token::Kind::Quoted && tokens_[i].text == text;
    }
    size_t offsetOf(size_t i) const { return lineStarts_.at(tokens_.at(i).line - 1) + tokens_[i].column - 1; }

    /// The bracket that matches the one at `open`.
    size_t closing(size_t open) const
    {
        for (int depth = 0; open + 1 < tokens_.size(); ++open) {
            depth += (isAt(open, "(") || isAt(open, "[") ? 1 : 0) - (isAt(open, ")") || isAt(open, "]") ? 1 : 0);
            if (depth == 0)
                break;
        }
        return open;
    }

    /// The first token of each item in a list, and last the one after the list.
    std::vector<size_t> itemsOf(size_t open) const
    {
        std::vector<size_t> items{open + 1};
        const size_t close = closing(open);
        for (size_t i = open + 1; i < close; ++i) {
            if (isAt(i, "(") || isAt(i, "["))
                i = closing(i);
            else if (isAt(i, ",") && i + 1 < close)
                items.push_back(i + 1);
        }
        items.push_back(close + 1);
        return items;
    }

    std::optional<int64_t> numberAt(size_t i) const
    {
        const bool isNegative = isAt(i, "-");
        const size_t digits = isNegative ? i + 1 : i;
        const bool isAlone = isAt(digits + 1, ",") || isAt(digits + 1, "]");
        return isAlone ? parseInteger((isNegative ? "-" : "") + tokens_[digits].text) : std::nullopt;
    }

    /// The first token of an attribute's value, or one beyond the text.
    size_t valueOf(size_t call, std::string_view attribute) const
    {
        for (const size_t item : itemsOf(call)) {
            if (isAt(item, attribute) && isAt(item + 1, "=") && item < closing(call))
                return item + 2;
        }
        return tokens_.size();
    }

    void addNumber(Field field, size_t i)
    {
        const size_t digits = isAt(i, "-") ? i + 1 : i;
        if (const auto number = numberAt(i))
            found_.places_.push_back(
                {field, offsetOf(i), offsetOf(digits) + tokens_[digits].text.size(), "{0}", {*number}});
    }

    void findExtents(size_t open)
    {
        static const std::map<std::string, Field> fields{{"H", &Experiment::height},   {"W", &Experiment::width},
                                                         {"C", &Experiment::channels}, {"I", &Experiment::channels},
                                                         {"O", &Experiment::filters},  {"KH", &Experiment::kernel},
                                                         {"KW", &Experiment::kernel}};
        const std::vector<size_t> items = itemsOf(open);
        const bool isFirst = planeAxes_.empty();
        for (size_t axis = 0; axis + 1 < items.size(); ++axis) {
            const auto field = isAt(items[axis] + 1, "=") ? fields.find(tokens_[items[axis]].text) : fields.end();
            if (field == fields.end())
                continue;
            addNumber(field->second, items[axis] + 2);
            if (isFirst && isOneOf(field->first, {"H", "W"}))
                planeAxes_.push_back(axis);
            if (isFirst && field->first == "C")
                found_.isChannelsLast_ = axis + 2 == items.size();
        }
    }

    void findWindow(size_t call)
    {
        const size_t size = valueOf(call, "size");
        const size_t rank = itemsOf(size).size() - 1;
        const size_t rule = valueOf(call, "padding");
        const bool hasRule = rule < tokens_.size() && !isAt(rule, "explicit");
        const std::string list = "[" + join(std::vector<std::string>(rank, "{0}"), ", ") + "]";
        for (const auto& [name, field] : {std::pair("size", &Experiment::kernel),
                                          {"stride", &Experiment::stride},
                                          {"dilation", &Experiment::dilation},
                                          {"before", &Experiment::padding},
                                          {"after", &Experiment::padding}}) {
            const size_t open = valueOf(call, name);
            const bool isGiven = isAt(open, "[");
            const size_t end = offsetOf(closing(isGiven ? open : size)) + 1;
            Dims values(rank, field == &Experiment::padding ? 0 : 1);
            const std::vector<size_t> items = isGiven ? itemsOf(open) : std::vector<size_t>();
            for (size_t axis = 0; axis < rank && axis + 1 < items.size(); ++axis)
                values[axis] = numberAt(items[axis]).value_or(values[axis]);
            found_.places_.push_back({field, isGiven ? offsetOf(open) : end, end,
                                      isGiven ? list : fmt::format(", {}={}", name, list),
                                      hasRule && field == &Experiment::padding ? Dims() : values});
        }
        if (hasRule)
            found_.places_.push_back({&Experiment::padding, offsetOf(rule), offsetOf(rule + 1), "explicit", {}});
    }

    /// A Pad's amounts are a constant, which lists those before each axis and then those after.
    void findAmounts(size_t call)
    {
        const std::vector<size_t> arguments = itemsOf(call);
        for (size_t i = 0; i < call && arguments.size() > 2; ++i) {
            if (!isAt(i, "const") || !isAt(i + 1, tokens_[arguments[1]].text) || !isAt(closing(i + 4) + 2, "["))
                continue;
            const std::vector<size_t> amounts = itemsOf(closing(i + 4) + 2);
            const size_t rank = (amounts.size() - 1) / 2;
            for (const size_t axis : planeAxes_) {
                for (size_t side = 0; side < 2 && axis < rank; ++side)
                    addNumber(&Experiment::padding, amounts[side * rank + axis]);
            }
        }
    }

    ExperimentText& found_;
    std::vector<size_t> lineStarts_{0};
    std::vector<axir::Token> tokens_;
    /// Where the first input has H and W.
    std::vector<size_t> planeAxes_;
};

ExperimentText::ExperimentText(std::string text) : text_(std::move(text))
{
    // Tokens' columns don't count a byte order mark.
    if (text_.starts_with("\xef\xbb\xbf"))
        text_.erase(0, 3);
    Finder(*this).run();
    std::ranges::stable_sort(places_, {}, &Place::begin);
}

bool ExperimentText::has(Field field) const
{
    return std::ranges::count(places_, field, &Place::field) > 0;
}

Dims ExperimentText::valuesOf(Field field) const
{
    Dims values;
    for (const Place& place : places_) {
        if (place.field == field)
            values.insert(values.end(), place.values.begin(), place.values.end());
    }
    return values;
}

std::string ExperimentText::with(Field field, int64_t value) const
{
    std::string changed;
    size_t copied = 0;
    for (const Place& place : places_) {
        if (place.field != field)
            continue;
        changed += text_.substr(copied, place.begin - copied) + fmt::format(fmt::runtime(place.pattern), value);
        copied = place.end;
    }
    return changed + text_.substr(copied);
}

} // namespace axiscope
