#include "core/formats/nnef/read/variables.h"

#include "core/formats/nnef/read/tensor_file.h"
#include "core/support/text.h"

namespace axiscope::nnef_format {

Variables::Variables(Container& container, bool isFromTract, std::vector<Finding>& findings)
    : container_(container), isFromTract_(isFromTract), findings_(findings)
{
    if (const auto file = container.open(quantizationFileName))
        quantization_ = inFile(quantizationFileName, [&] { return parseQuantization(file->readAll()); });
}

Variables::Stored Variables::load(const std::string& name, const std::string& label, ElementType type, const Dims& dims)
{
    const std::string path = label + ".dat";
    std::string kind = "external-path";
    try {
        const std::optional<Member> file = container_.open(path);
        kind = file ? "damaged-weights" : "missing-weights";
        if (!file)
            throw Diagnostic("It is missing.", "Put it into the model's folder, and open the model again.");
        return read(*file, name, type, dims);
    } catch (const Diagnostic& diagnostic) {
        const Diagnostic refusal(fmt::format("The weights in {} can't be read. {}", quote(path), diagnostic.cause()),
                                 diagnostic.remedy().empty() ? "Export the model again." : diagnostic.remedy());
        report(Finding::Rank::Error, kind, refusal);
        decoded_.insert(name);
        return {Tensor::deferred(type, dims, [refusal](std::span<std::byte>) { throw Diagnostic(refusal); })};
    }
}

Variables::Stored Variables::read(const Member& file, const std::string& name, ElementType type, const Dims& dims)
{
    if (const auto blocks = readBlocks(file, dims))
        return {blocks->values,
                LinearQuantization{.scale = blocks->scales, .axis = 1, .block = QuantizedBlocks::length}};
    const StoredItems items = itemsOf(file, dims);
    if (isQuantized(name) && isInteger(items.type) && (isFloat(type) || items.areQuantized)) {
        decoded_.insert(name);
        return {readTensorFile(file, items.type, dims),
                LinearQuantization::of(quantization_.at(name), isFromTract_, items.type)};
    }
    // tract declares every variable as a scalar and takes its type from its file, where it calls all integers
    // quantized.
    if (items.areQuantized && !isFromTract_)
        fail("Its values are quantized, but no graph.quant says how.");
    return {readTensorFile(file, isFromTract_ ? items.type : type, dims)};
}

std::optional<LinearQuantization> Variables::roundingOf(const std::string& name)
{
    if (!isQuantized(name) || decoded_.contains(name))
        return std::nullopt;
    try {
        return LinearQuantization::of(quantization_.at(name), isFromTract_);
    } catch (const Diagnostic& diagnostic) {
        report(Finding::Rank::Warning, "quantized",
               Diagnostic(fmt::format("{} is not rounded when the model is run. {}", quote(name), diagnostic.cause()),
                          "An engine's results may differ from there on."));
        return std::nullopt;
    }
}

/// A text that is shared without its weights would otherwise get a finding for each.
void Variables::report(Finding::Rank rank, const std::string& kind, const Diagnostic& refusal)
{
    const auto [entry, isFirst] = reported_.try_emplace(kind, Reported{findings_.size(), refusal.cause()});
    if (isFirst)
        findings_.push_back({rank, kind});
    Reported& reported = entry->second;
    const std::string more =
        isFirst ? "" : fmt::format(" The same goes for {}.", counted(++reported.others, "more tensor"));
    findings_[reported.finding].message = reported.firstCause + more + " " + refusal.remedy();
}

} // namespace axiscope::nnef_format
