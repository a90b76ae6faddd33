#pragma once

#include "core/compare/repair/repair.h"
#include "core/compare/report/report.h"
#include "core/support/text.h"
#include "tests/support/onnx_fixtures.h"

namespace axiscope::testing {

/// Small ONNX models for the suites that compare them.
class ComparedModels {
protected:
    using Analysed = std::shared_ptr<const Analysis>;
    using Verdict = compare::Comparison::Verdict;

    /// `weights` are random, and the same for the same place in the list and shape. `constants` are float32.
    Analysed modelOf(const std::string& text, const std::map<std::string, Dims>& weights = {}, int opset = 17,
                     const NamedTensors& constants = {})
    {
        onnx::ModelProto model = onnxModel(text, opset);
        for (const auto& [name, dims] : weights)
            addWeights(model, name, dims);
        for (const auto& [name, value] : constants)
            addWeights(model, name, value.dims()).set_raw_data(value.bytes().data(), value.bytes().size());
        for (onnx::NodeProto& owner : *model.mutable_graph()->mutable_node()) {
            for (onnx::AttributeProto& attribute : *owner.mutable_attribute()) {
                for (int i = 0; i < attribute.g().node_size(); ++i)
                    attribute.mutable_g()->mutable_node(i)->set_name(attribute.g().node(i).output(0));
            }
        }
        return opened(model);
    }

    Analysed opened(const onnx::ModelProto& model)
    {
        return openFile(writeModel(scratch_, model, fmt::format("{}.onnx", ++files_)));
    }

    static compare::Comparison compared(const Analysed& a, const Analysed& b,
                                        const compare::ComparisonOptions& options = {})
    {
        return compareModels(a, b, toolbox().dialects, options);
    }

    /// "stride at pool, weights at head (a guess)"
    static std::string causesOf(const compare::Comparison& comparison)
    {
        return join(comparison.differences, ", ", [&](const compare::Difference& difference) {
            return describeCause(difference) + " at " + comparison.nameInB(difference.nodeB);
        });
    }

    Analysed savedRepairOf(const compare::Comparison& comparison)
    {
        const Path path = scratch_ / fmt::format("{}.onnx", ++files_);
        saveRepair(comparison.repair, toolbox(), path);
        return openFile(path);
    }

    /// Runs the saved file and A on these inputs, and on random ones for the rest.
    void verifyRepair(const compare::Comparison& comparison, const NamedTensors& inputs = {})
    {
        QVERIFY2(comparison.repair.holds, textReport(comparison).c_str());
        COMPARE_TEXT(differences(runGraph(savedRepairOf(comparison)->canonical, inputs),
                                 runGraph(comparison.a->canonical, inputs)),
                     "");
    }

    Scratch scratch_;

private:
    int files_ = 0;
};

} // namespace axiscope::testing
