#pragma once

#include "core/formats/tensorflow/read/values.h"

namespace axiscope::tensorflow_format {

/// Makes tensors that read their values when asked, and notes those that can't be read.
class TensorReader {
public:
    /// `owner` keeps alive the messages that the tensors are made of.
    TensorReader(std::shared_ptr<const InputFile> file, std::shared_ptr<const void> owner)
        : file_(std::move(file)), owner_(std::move(owner))
    {
    }

    Tensor tensorOf(const proto::TensorProto& tensor, const std::string& name);
    /// A tensor that throws `reason` when it is read.
    Tensor unreadable(ElementType type, const Dims& dims, const std::string& kind, const Diagnostic& reason);
    /// The node's operator and attributes, but for those that only repeat what its inputs are.
    SourceOperator operatorOf(const proto::NodeDef& node);

    const std::vector<Finding>& findings() const { return findings_; }

private:
    AttributeValue valueOf(const proto::AttrValue& value, const std::string& name, SourceOperator& op);

    std::shared_ptr<const InputFile> file_;
    std::shared_ptr<const void> owner_;
    std::vector<Finding> findings_;
    std::set<std::string> reported_;
};

} // namespace axiscope::tensorflow_format
