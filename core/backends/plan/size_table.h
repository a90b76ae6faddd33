#pragma once

#include "core/backends/kernels/open_sizes.h"

#include <set>

namespace axiscope::code {

/// What the exported runtime works out from a model's open sizes: the numbers that the kernels need, and whether the
/// model can take those sizes at all. It evaluates extents as they are shown, so the conditions rule out every case in
/// which that would be wrong.
class SizeTable {
public:
    /// A `Requirement`, with its formulas as text.
    struct Condition {
        std::string a;
        Requirement::Relation relation = Requirement::Relation::Equals;
        std::string b;
        /// It applies only while these symbols are all 0.
        std::set<std::string> zeros;
        /// Those that it depends on.
        std::set<std::string> symbols;
        /// The node that needs it.
        std::string place;
    };

    SizeTable() = default;
    explicit SizeTable(std::vector<std::string> symbols) : symbols_(std::move(symbols)) {}

    /// Whether the model has open sizes.
    bool isOpen() const { return !symbols_.empty(); }
    const std::vector<std::string>& symbols() const { return symbols_; }
    const Shape& entries() const { return entries_; }
    const std::vector<Condition>& conditions() const { return conditions_; }

    /// The extent's place among the entries. Asking is what adds it.
    size_t indexOf(const Extent& extent);
    /// "sizes[3]" in JavaScript and C++, or a number's digits.
    std::string spell(const Extent& extent);
    void require(const Requirement& requirement, const std::string& place);
    /// The extent as it is shown, with the conditions under which that is right. Unknown if it never is.
    Extent withoutCases(const Extent& extent, const std::string& place);

private:
    void add(Condition condition);

    std::vector<std::string> symbols_;
    Shape entries_;
    std::map<std::string, size_t> indices_;
    std::vector<Condition> conditions_;
    std::set<std::tuple<std::string, Requirement::Relation, std::string, std::set<std::string>>> known_;
};

} // namespace axiscope::code
