#include "core/ir/tensor_info.h"

#include "core/ir/sequence_info.h"

#include <cmath>

namespace axiscope {

std::optional<std::vector<Extent>> TensorInfo::extents() const
{
    if (elements)
        return elements;
    if (value.isPresent() && value.count() <= largestTrackedCount && isComputable(type)) {
        if (!isFloat(type) && type != ElementType::UInt64)
            return toShape(value.integers());
        std::vector<Extent> whole;
        for (const double real : value.reals())
            whole.push_back(real == std::floor(real) && std::abs(real) < 0x1p53 ? static_cast<int64_t>(real)
                                                                                : Extent());
        return whole;
    }
    const Extent size = count();
    if (!size.isNumber() || size.number() < 0 || size.number() > largestTrackedCount)
        return std::nullopt;
    return std::vector<Extent>(static_cast<size_t>(size.number()));
}

std::optional<Dims> TensorInfo::integers() const
{
    if (value.isPresent())
        return value.integers();
    return count() == 0 ? std::optional(Dims()) : std::nullopt;
}

TensorInfo TensorInfo::withoutValues() const
{
    return items ? items->commonWith(*items).asInfo(type) : TensorInfo{type, shape};
}

TensorInfo TensorInfo::completedBy(const TensorInfo& fallback) const
{
    TensorInfo result = *this;
    if (type == ElementType::Unknown)
        result.type = fallback.type;
    if (!items && result.type == fallback.type)
        result.items = fallback.items;
    if (!result.shape) {
        result.shape = fallback.shape;
    } else if (fallback.shape && fallback.shape->size() == result.shape->size()) {
        for (size_t i = 0; i < result.shape->size(); ++i) {
            if (!(*result.shape)[i].isKnown())
                (*result.shape)[i] = (*fallback.shape)[i];
        }
    }
    return result;
}

TensorInfo TensorInfo::commonWith(const TensorInfo& other) const
{
    if (items && other.items)
        return items->commonWith(*other.items).asInfo(type);
    TensorInfo common;
    common.type = type == ElementType::Unknown ? other.type : type;
    if (shape && other.shape && shape->size() == other.shape->size()) {
        common.shape = shape;
        for (size_t i = 0; i < shape->size(); ++i) {
            if ((*shape)[i] != (*other.shape)[i])
                (*common.shape)[i] = Extent::byCases({(*shape)[i], (*other.shape)[i]}, [](auto both) {
                    return both[0] == both[1] ? both[0] : ExtentFormula::unknown();
                });
        }
    }
    return common;
}

} // namespace axiscope
