#include "views/work/search.h"

#include "core/diagram/scopes.h"
#include "core/ir/traversal.h"
#include "core/support/text.h"
#include "views/qt_text.h"

#include <QRegularExpression>

namespace axiscope {
namespace {

enum class SearchField : uint8_t { Name, Operator, Shape, Order, Type, Any };
constexpr std::array prefixes{"name:", "op:", "shape:", "order:", "type:"};

class Word {
public:
    explicit Word(QString text)
    {
        for (size_t i = 0; i < prefixes.size() && field_ == SearchField::Any; ++i) {
            if (text.startsWith(prefixes[i], Qt::CaseInsensitive)) {
                field_ = static_cast<SearchField>(i);
                text = text.section(':', 1);
            }
        }
        const QString literal = QRegularExpression::escape(text);
        pattern_.setPattern(QRegularExpression(text).isValid() ? literal + "|" + text : literal);
        // A list of extents means whole numbers, however it is separated: 64 is not in 640.
        static const QRegularExpression extents("^\\d+([,x×]\\d+)*$");
        shape_ = extents.match(text).hasMatch()
                     ? QRegularExpression("(?<!\\d)" + text.replace('x', ',').replace(QChar(0xd7), ',') + "(?!\\d)")
                     : pattern_;
        for (QRegularExpression* each : {&pattern_, &shape_})
            each->setPatternOptions(QRegularExpression::CaseInsensitiveOption);
    }

    bool isIn(const ModelSnapshot& snapshot, const Node& node) const
    {
        const auto namesWeight = [&](VariableId id) {
            return snapshot.weight(id) != nullptr && has(SearchField::Name, snapshot.graph().variable(id).name);
        };
        return has(SearchField::Name, node.name) || has(SearchField::Operator, node.op.name()) ||
               std::ranges::any_of(node.outputs,
                                   [&](VariableId id) { return id != VariableId::None && isIn(snapshot, id); }) ||
               std::ranges::any_of(node.inputs, namesWeight);
    }

    bool isIn(const ModelSnapshot& snapshot, VariableId id) const
    {
        const Variable& variable = snapshot.graph().variable(id);
        if (has(SearchField::Name, variable.name) || has(SearchField::Type, nameOf(variable.info.type)))
            return true;
        if (wants(SearchField::Shape) && variable.info.shape &&
            shape_.match(qt(join(*variable.info.shape, ",", std::mem_fn(&Extent::toString)))).hasMatch())
            return true;
        const auto spell = [](const std::string& name) { return name.empty() ? "_" : name; };
        return wants(SearchField::Order) && has(SearchField::Order, join(snapshot.axes().of(id).names(), "", spell));
    }

private:
    bool wants(SearchField field) const { return field_ == field || field_ == SearchField::Any; }
    bool has(SearchField field, std::string_view text) const
    {
        return wants(field) && pattern_.match(qt(text)).hasMatch();
    }

    SearchField field_ = SearchField::Any;
    QRegularExpression pattern_;
    QRegularExpression shape_;
};

} // namespace

std::vector<SearchHit> search(const ModelSnapshot& snapshot, const QString& query, const Progress& progress)
{
    std::vector<Word> words;
    for (const QString& text : query.simplified().split(' ', Qt::SkipEmptyParts))
        words.emplace_back(text);
    std::vector<SearchHit> hits;
    if (words.empty())
        return hits;
    const auto matches = [&](const auto& subject) {
        return std::ranges::all_of(words, [&](const Word& word) { return word.isIn(snapshot, subject); });
    };
    for (const VariableId input : snapshot.graph().body().inputs) {
        if (matches(input))
            hits.push_back({NodeId::None, input});
    }
    const std::vector<NodeId> nodes = scheduleAtEveryDepth(snapshot.graph());
    for (size_t i = 0; i < nodes.size(); ++i) {
        progress.report(i, nodes.size());
        const Node& node = snapshot.graph().node(nodes[i]);
        if (!isSpelledConstant(snapshot, node) && matches(node))
            hits.push_back({node.id, VariableId::None});
    }
    return hits;
}

} // namespace axiscope
